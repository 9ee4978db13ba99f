//! Finds a field that an expression reads and no bundle has. To jq that is null, which passes for "nothing wrong".
//!
//! It follows the bundle through paths, pipes, variables and the usual filters. Where it loses track it checks nothing.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Def, Pattern, Term};
use jaq_core::path::Part;

use super::shape::{BUNDLE, Shape};

type Checked = Result<Shape, String>;

/// What is bound and defined, the innermost last.
#[derive(Clone, Default)]
struct Scope<'a> {
    variables: Vec<(&'a str, Shape)>,
    filters: Vec<&'a Def<&'a str>>,
}

pub(super) fn check(code: &str) -> Result<(), String> {
    match jaq_core::load::parse(code, |parser| parser.term()) {
        Some(term) => Scope::default().shape(&term, &Shape::Record(&BUNDLE)).map(drop),
        None => Ok(()),
    }
}

impl<'a> Scope<'a> {
    /// Of the term's outputs, for an input of this shape.
    fn shape(&self, term: &'a Term<&'a str>, input: &Shape) -> Checked {
        match term {
            Term::Id => Ok(input.clone()),
            Term::Var(name) => {
                let bound = self.variables.iter().rfind(|(known, _)| known == name);
                Ok(bound.map_or(Shape::Unknown, |(_, shape)| shape.clone()))
            }
            Term::Path(start, path) => path
                .0
                .iter()
                .try_fold(self.shape(start, input)?, |outer, (part, _)| self.step(&outer, part, input)),
            Term::BinOp(left, operator, right) => self.operation(left, operator, right, input),
            Term::Call(name, arguments) => self.call(name, arguments, input),
            Term::Arr(Some(items)) => self.shape(items, input).map(Shape::list_of),
            Term::Obj(members) => {
                for (key, value) in members {
                    match (value, constant(key)) {
                        (Some(value), _) => self.shape(value, input)?,
                        (None, Some(field)) => input.field(field)?,
                        (None, None) => continue,
                    };
                }
                Ok(Shape::Unknown)
            }
            Term::Str(_, parts) => {
                let terms = parts
                    .iter()
                    .filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None });
                self.all(terms, input)
            }
            Term::IfThenElse(branches, otherwise) => self.all(
                branches.iter().flat_map(|(test, then)| [test, then]).chain(otherwise.as_deref()),
                input,
            ),
            Term::Fold(_, source, pattern, steps) => {
                self.binding(pattern, self.shape(source, input)?)?.all(steps, &Shape::Unknown)
            }
            Term::Neg(inner) | Term::Label(_, inner) | Term::TryCatch(inner, None) => {
                self.shape(inner, input)
            }
            Term::Def(filters, inner) => {
                Self { filters: self.filters.iter().copied().chain(filters).collect(), ..self.clone() }
                    .shape(inner, input)
            }
            Term::TryCatch(inner, Some(_)) => self.all([&**inner], input),
            Term::Recurse | Term::Num(_) | Term::Arr(None) | Term::Break(_) => Ok(Shape::Unknown),
        }
    }

    fn all(&self, terms: impl IntoIterator<Item = &'a Term<&'a str>>, input: &Shape) -> Checked {
        terms.into_iter().try_for_each(|term| self.shape(term, input).map(drop)).map(|()| Shape::Unknown)
    }

    fn step(&self, outer: &Shape, part: &'a Part<Term<&'a str>>, input: &Shape) -> Checked {
        match part {
            Part::Index(index) => match constant(index) {
                Some(field) => outer.field(field),
                None => self.shape(index, input).map(|_| outer.item()),
            },
            Part::Range(None, None) => Ok(outer.item()),
            Part::Range(..) => Ok(outer.clone()),
        }
    }

    fn operation(
        &self,
        left: &'a Term<&'a str>,
        operator: &BinaryOp<&'a str>,
        right: &'a Term<&'a str>,
        input: &Shape,
    ) -> Checked {
        match operator {
            BinaryOp::Pipe(None) => self.shape(right, &self.shape(left, input)?),
            BinaryOp::Pipe(Some(pattern)) => {
                self.binding(pattern, self.shape(left, input)?)?.shape(right, input)
            }
            BinaryOp::Alt if matches!(right, Term::Arr(None)) => self.shape(left, input),
            BinaryOp::Comma | BinaryOp::Alt => {
                let (left, right) = (self.shape(left, input)?, self.shape(right, input)?);
                Ok(if left == right { left } else { Shape::Unknown })
            }
            BinaryOp::Or | BinaryOp::And | BinaryOp::Math(_) | BinaryOp::Cmp(_) => {
                self.all([left, right], input)
            }
            // An assignment may add the field that it names.
            _ => Ok(Shape::Unknown),
        }
    }

    fn call(&self, name: &str, arguments: &'a [Term<&'a str>], input: &Shape) -> Checked {
        let own = self
            .filters
            .iter()
            .rposition(|filter| filter.name == name && filter.args.len() == arguments.len());
        if let Some(at) = own {
            // Its body sees only what was defined before it, so this ends where it calls itself.
            let inside = Self { variables: Vec::new(), filters: self.filters[..at].to_vec() };
            return if arguments.is_empty() {
                inside.shape(&self.filters[at].body, input)
            } else {
                Ok(Shape::Unknown)
            };
        }
        let of_items = |term| self.shape(term, &input.item());
        match (name, arguments) {
            ("select", [test]) => self.shape(test, input).map(|_| input.clone()),
            ("map", [each]) => of_items(each).map(Shape::list_of),
            ("any" | "all", [test]) => of_items(test).map(|_| Shape::Unknown),
            ("any" | "all" | "INDEX", [source, test]) => self.all([test], &self.shape(source, input)?),
            ("sort_by" | "unique_by", [key]) => of_items(key).map(|_| input.clone()),
            ("group_by", [key]) => of_items(key).map(|_| Shape::list_of(input.clone())),
            ("min_by" | "max_by", [key]) => of_items(key).map(|_| input.item()),
            ("first" | "last" | "min" | "max", []) => Ok(input.item()),
            ("reverse" | "sort" | "unique" | "values" | "objects", []) => Ok(input.clone()),
            ("first" | "last", [source]) | ("limit" | "nth" | "skip", [_, source]) => {
                self.shape(source, input)
            }
            ("isempty" | "add" | "IN" | "contains" | "inside" | "index" | "test", _) => {
                self.all(arguments, input)
            }
            _ => self.all(arguments, &Shape::Unknown),
        }
    }

    fn binding(&self, pattern: &'a Pattern<&'a str>, value: Shape) -> Result<Self, String> {
        match pattern {
            Pattern::Var(name) => {
                Ok(Self { variables: [&self.variables[..], &[(*name, value)]].concat(), ..self.clone() })
            }
            Pattern::Arr(items) => {
                items.iter().try_fold(self.clone(), |scope, item| scope.binding(item, value.item()))
            }
            Pattern::Obj(members) => members.iter().try_fold(self.clone(), |scope, (key, member)| {
                scope.binding(member, constant(key).map_or(Ok(Shape::Unknown), |field| value.field(field))?)
            }),
        }
    }
}

fn constant<'a>(term: &'a Term<&'a str>) -> Option<&'a str> {
    match term {
        Term::Str(None, parts) => match parts[..] {
            [StrPart::Str(text)] => Some(text),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn a_field_is_followed_through_pipes_variables_and_filters() {
        for code in [
            ".cals | length > 0",
            ".calls[0].nmae",
            r#".calls[] | select(.status == "ok") | .["nmae"]?"#,
            "[.calls[] | select(.refusal.cdoe)] | length",
            ".calls | group_by(.name) | map(last.nmae)",
            ".calls[] as $call | any(.claims[]; .call == $call.nmae)",
            ".calls[] as {$nmae} | 1",
            "reduce .calls[] as $call (0; . + $call.bytes)",
            r#".calls[1:] | any("\(.nmae)" | test("a"))"#,
            ".turns[] | {txt}",
            "(.calls // [])[].nmae",
            "def failed: .calls[] | select(.stauts); any(failed; true)",
            r#"if .state then .servers[].tool else false end"#,
        ] {
            assert!(check(code).is_err_and(|fault| fault.contains("has no field")), "{code}");
        }
    }

    #[test]
    fn what_a_tool_or_the_expression_made_may_have_any_field() {
        for code in [
            "any(.calls[]; .arguments.force or .result.content[0].nmae or .tags.suite)",
            ".calls[] | {tool: .name} | .tool",
            ".calls[] | .seen = true | .seen",
            ".calls[] | . + {seen: 1} | .seen",
            ".calls[] | to_entries[] | .key",
            ".calls[] | with_entries(select(.key))",
            "def tool: .tool; .state.rows[] | tool",
            "(.calls[], .claims[]) | .verdict",
            ".. | .password?",
            "def values: .arguments; any(.calls[]; values | .force)",
            "def last(f): .calls[] | select(f); def deep: .[]? | deep; last(.name) | deep",
            ".servers[].tools[].inputSchema",
        ] {
            assert_eq!(check(code), Ok(()), "{code}");
        }
    }
}
