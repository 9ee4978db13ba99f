//! The syntax of templates and expressions. An error is a sentence for the policy's author.

use super::filter::Filter;
use super::select::{Alternative, Expression, Root, Step};
use super::{Part, Template};
use crate::policy::{did_you_mean, pattern};
use crate::things::Sought;

struct Cursor<'a>(&'a str);

impl Template {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (mut cursor, mut parts) = (Cursor(text), Vec::new());
        while !cursor.0.is_empty() {
            let literal = cursor.take_while(|c| c != '{');
            if literal.contains('}') {
                return Err("there is a `}` with no `{` before it".into());
            }
            parts.extend((!literal.is_empty()).then(|| Part::Literal(literal.to_owned())));
            if cursor.eat("{") {
                parts.push(Part::Slot(cursor.expression()?));
                cursor.expect("}")?;
            }
        }
        Ok(Self(parts))
    }
}

impl Expression {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut cursor = Cursor(text);
        let expression = cursor.expression()?;
        if cursor.0.trim().is_empty() {
            Ok(expression)
        } else {
            Err(format!("`{}` is not understood", cursor.0))
        }
    }
}

impl<'a> Cursor<'a> {
    fn expression(&mut self) -> Result<Expression, String> {
        let start = self.0;
        let mut alternatives = vec![self.alternative()?];
        let mut may_be_none = false;
        while !may_be_none && self.eat("or ") {
            may_be_none = self.eat("none");
            alternatives.extend((!may_be_none).then(|| self.alternative()).transpose()?);
        }
        let source = start[..start.len() - self.0.len()].trim().to_owned();
        Ok(Expression { source, alternatives, is_optional: self.eat("?") || may_be_none, may_be_none })
    }

    fn alternative(&mut self) -> Result<Alternative, String> {
        if self.0.trim_start().starts_with('\'') {
            return Ok(Alternative::Literal(self.quoted()?.to_owned()));
        }
        let word = self.word();
        let root = Root::ALL.into_iter().find(|root| root.as_str() == word).ok_or_else(|| {
            format!(
                "a value cannot start with `{word}`; {}",
                did_you_mean(word, &Root::ALL.map(Root::as_str))
            )
        })?;
        let (mut steps, mut filters) = (Vec::new(), Vec::new());
        while let Some(step) = self.step()? {
            steps.push(step);
        }
        while self.eat("|") {
            filters.push(self.filter()?);
        }
        Ok(Alternative::Selector { root, steps, filters })
    }

    fn step(&mut self) -> Result<Option<Step>, String> {
        if self.eat(".") {
            let key = self.word();
            return if key.is_empty() {
                Err("a key must follow `.`".into())
            } else {
                Ok(Some(Step::Key(key.to_owned())))
            };
        }
        if !self.eat("[") {
            return Ok(None);
        }
        let step = match self.0.chars().next() {
            Some('\'') => Step::Key(self.quoted()?.to_owned()),
            _ if self.eat("*") => Step::Each,
            _ => Step::Index(
                self.word().parse().map_err(|_| "write [*], [0] or ['key'] to look inside a value")?,
            ),
        };
        self.expect("]").map(|()| Some(step))
    }

    fn filter(&mut self) -> Result<Filter, String> {
        Ok(match self.word() {
            "lower" => Filter::Lower,
            "number" => Filter::Number,
            "path" => Filter::Path,
            "segments" => Filter::Segments,
            "unique" => Filter::Unique,
            "key" => Filter::Key(Sought::new(self.argument()?)),
            "split" => Filter::Split(self.argument()?.to_owned()),
            "match" => Filter::Match(pattern(self.argument()?)?),
            other => {
                return Err(format!("there is no filter `{other}`; {}", did_you_mean(other, &Filter::NAMES)));
            }
        })
    }

    fn argument(&mut self) -> Result<&'a str, String> {
        self.expect("(")?;
        let argument = self.quoted()?;
        self.expect(")").map(|()| argument)
    }

    fn quoted(&mut self) -> Result<&'a str, String> {
        self.expect("'")?;
        let text = self.take_while(|c| c != '\'');
        self.expect("'").map(|()| text)
    }

    fn word(&mut self) -> &'a str {
        self.0 = self.0.trim_start();
        self.take_while(|c| c.is_alphanumeric() || "_-$@".contains(c))
    }

    fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(|c| !is_taken(c)).unwrap_or(self.0.len()));
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        match self.eat(token) {
            true => Ok(()),
            false if self.0.is_empty() => Err(format!("a `{token}` is missing at the end")),
            false => Err(format!("a `{token}` is missing before `{}`", self.0)),
        }
    }
}
