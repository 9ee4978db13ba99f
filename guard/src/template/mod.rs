//! Text with `{expressions}` in it, such as `repo/{path.owner|lower}/issue/{result.number}`.

mod filter;
mod parse;
mod select;

use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(crate) use filter::Value;
pub(crate) use select::{Expression, Root, Scope};

use crate::action::Unclear;
use crate::resource::{Resource, escape_segment};

/// How many resources one template may name in one call.
const MAX_EXPANSIONS: usize = 10_000;

pub(crate) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

#[derive(Clone, Debug)]
pub(crate) struct Template(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Literal(String),
    Slot(Expression),
}

/// What to do where an expression finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gaps {
    /// Unless it is marked with `?`.
    Refuse,
    Skip,
}

/// One expansion so far, with the array items that it has chosen.
#[derive(Clone, Default)]
struct Row {
    text: String,
    chosen: Vec<(String, usize)>,
}

impl Template {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.0.iter().filter_map(|part| if let Part::Slot(slot) = part { Some(slot) } else { None })
    }

    pub(crate) fn reads_answer(&self) -> bool {
        self.expressions().any(|expression| expression.roots().any(Root::is_of_answer))
    }

    /// The expression, if the template is nothing else.
    pub(crate) fn as_expression(&self) -> Option<&Expression> {
        if let [Part::Slot(only)] = &self.0[..] { Some(only) } else { None }
    }

    /// The first segment, as far as it is literal.
    pub(crate) fn kind(&self) -> &str {
        match self.0.first() {
            Some(Part::Literal(start)) => start.split('/').next().unwrap_or(""),
            _ => "",
        }
    }

    /// The container of what it names, as far as the call alone tells it.
    pub(crate) fn container(&self) -> Self {
        let is_of_call =
            |part: &&Part| !matches!(part, Part::Slot(slot) if slot.roots().any(Root::is_of_answer));
        let mut parts: Vec<_> = self.0.iter().take_while(is_of_call).cloned().collect();
        while let Some(last) = parts.pop() {
            if let Part::Literal(text) = last
                && let Some((start, _)) = text.rsplit_once('/')
            {
                parts.push(Part::Literal(start.to_owned()));
                break;
            }
        }
        Self(parts)
    }

    /// Each value is escaped for a URL. In its path, those from a path keep their slashes.
    pub(crate) fn targets(&self, scope: &Scope<'_>) -> Result<Vec<String>, Unclear> {
        let (mut rows, mut is_in_query) = (vec![Row::default()], false);
        for part in &self.0 {
            match part {
                Part::Literal(text) => {
                    is_in_query |= text.contains('?');
                    rows.iter_mut().for_each(|row| row.text.push_str(text));
                }
                Part::Slot(slot) => {
                    let keeps_slashes = !is_in_query && slot.roots().all(|root| root == Root::Path);
                    let escaped = if keeps_slashes { RESERVED_IN_PATH } else { RESERVED };
                    let encode = |value: &str| utf8_percent_encode(value, escaped).to_string();
                    rows = fill(rows, slot, scope, Gaps::Refuse, &encode)?;
                }
            }
        }
        Ok(rows.into_iter().map(|row| row.text).collect())
    }

    pub(crate) fn resources(&self, scope: &Scope<'_>, gaps: Gaps) -> Result<Vec<Resource>, Unclear> {
        let names = self.expand(scope, gaps, &|part| escape_segment(&(scope.conceal)(part)))?;
        Ok(names.into_iter().map(Resource).collect())
    }

    /// Those that can be told, up to the limit.
    pub(crate) fn found(&self, scope: &Scope<'_>) -> Vec<Resource> {
        self.resources(scope, Gaps::Skip).unwrap_or_default()
    }

    /// Each resource with what `name` says of the same item.
    pub(crate) fn named_resources(&self, name: &Self, scope: &Scope<'_>) -> Vec<(Resource, String)> {
        // No escaped value holds a line break, so one can stand between the two.
        let both = Self([&self.0[..], &[Part::Literal("\n".into())], &name.0].concat());
        let rows = both
            .expand(scope, Gaps::Skip, &|part| escape_segment(&(scope.conceal)(part)))
            .unwrap_or_default();
        let split = rows.iter().filter_map(|row| row.split_once('\n'));
        split
            .map(|(resource, name)| {
                (Resource(resource.into()), percent_decode_str(name).decode_utf8_lossy().into())
            })
            .collect()
    }

    pub(crate) fn texts(&self, scope: &Scope<'_>, gaps: Gaps) -> Result<Vec<String>, Unclear> {
        self.expand(scope, gaps, &str::to_owned)
    }

    /// One text for each combination of values. Expressions that walk the same array keep to the same item.
    pub(crate) fn expand(
        &self,
        scope: &Scope<'_>,
        gaps: Gaps,
        encode: &dyn Fn(&str) -> String,
    ) -> Result<Vec<String>, Unclear> {
        let mut rows = vec![Row::default()];
        for part in &self.0 {
            match part {
                Part::Literal(text) => rows.iter_mut().for_each(|row| row.text.push_str(text)),
                Part::Slot(slot) => rows = fill(rows, slot, scope, gaps, encode)?,
            }
        }
        Ok(rows.into_iter().map(|row| row.text).collect())
    }
}

fn fill(
    rows: Vec<Row>,
    slot: &Expression,
    scope: &Scope<'_>,
    gaps: Gaps,
    encode: &dyn Fn(&str) -> String,
) -> Result<Vec<Row>, Unclear> {
    let Some(first) = rows.first() else { return Ok(rows) };
    let mut selection = slot.select(scope)?;
    if gaps == Gaps::Skip {
        selection.values.truncate(MAX_EXPANSIONS);
    }
    let may_skip = gaps == Gaps::Skip || slot.is_optional;
    let missing = || Unclear(format!("the guard needs a value for `{slot}`, and finds none"));
    if selection.has_gaps && !may_skip {
        return Err(missing());
    }
    let choice_in = |row: &Row, array: &String| {
        row.chosen.iter().find(|(known, _)| known == array).map(|(_, item)| *item)
    };
    let shared = selection.arrays.iter().take_while(|array| choice_in(first, array).is_some()).count();
    let mut by_choice = HashMap::<_, Vec<_>>::new();
    for (items, value) in &selection.values {
        by_choice.entry(&items[..shared]).or_default().push((items, value));
    }
    let mut filled = Vec::new();
    for row in rows {
        let choice: Vec<_> =
            selection.arrays[..shared].iter().filter_map(|array| choice_in(&row, array)).collect();
        let values = by_choice.get(&choice[..]).map_or(&[][..], Vec::as_slice);
        if values.is_empty() && !may_skip {
            return Err(missing());
        }
        for (items, value) in values {
            let text = match (value.encoded(encode), gaps) {
                (Some(text), _) => format!("{}{text}", row.text),
                (None, Gaps::Skip) => continue,
                (None, Gaps::Refuse) => {
                    return Err(Unclear(format!("`{slot}` is not a plain name or number")));
                }
            };
            let chosen = selection.arrays.iter().cloned().zip(items.iter().copied()).skip(shared);
            filled.push(Row { text, chosen: row.chosen.iter().cloned().chain(chosen).collect() });
        }
        if filled.len() > MAX_EXPANSIONS {
            return Err(Unclear(format!(
                "it names more than {MAX_EXPANSIONS} things, which is the limit for one call"
            )));
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use onrecord_wire::Json;

    use super::*;
    use crate::Action;

    fn names(template: &str, arguments: &str) -> Result<Vec<String>, String> {
        let action = Action::of_tool("t", Json::parse(arguments));
        let resources = Template::parse(template).unwrap().resources(&Scope::of(&action), Gaps::Refuse);
        resources
            .map(|found| found.into_iter().map(|resource| resource.0).collect())
            .map_err(|unclear| unclear.0)
    }

    #[test]
    fn values_fill_their_segments() {
        for (template, arguments, expected) in [
            ("a/{args.id}", r#"{"id":"x/../%"}"#, &["a/x%2F..%2F%25"][..]),
            (
                "a/{args.ids[*]}",
                r#"{"ids":[3,"3",3.0,9007199254740993]}"#,
                &["a/3", "a/3", "a/3", "a/9007199254740993"],
            ),
            (
                "{args.r[*].from}/{args.o|lower}/{args.r[*].to}",
                r#"{"o":"É","r":[{"from":1,"to":2},{"from":3,"to":4}]}"#,
                &["1/é/2", "3/é/4"],
            ),
            ("a/{args.keys|split(',')}", r#"{"keys":"x,y"}"#, &["a/x", "a/y"]),
            (r"a/{args.url|match('/issues/(\d{1,9})$')}", r#"{"url":"https://h/issues/7"}"#, &["a/7"]),
            ("a/{args.x or args['odd key'][1] or 'none'}", r#"{"odd key":[0,5]}"#, &["a/5"]),
            ("a/{args.x or 'none'}/{args.y?}", r#"{"y":null}"#, &[]),
            ("f/{args.p|path}", r#"{"p":"/a//b/../e\u0301/./"}"#, &["f/a/é"]),
            ("f/{args.p|path}", r#"{"p":"c:\\a/b"}"#, &["f/C:/a/b"]),
        ] {
            assert_eq!(names(template, arguments).unwrap(), expected, "{template}");
        }
    }

    #[test]
    fn what_has_no_single_value_is_unclear() {
        for (template, arguments, words) in [
            ("a/{args.id}", "{}", "finds none"),
            ("a/{args.ids[*]}", r#"{"ids":[]}"#, "finds none"),
            ("a/{args.t[*].id}", r#"{"t":[{"id":1},{}]}"#, "finds none"),
            ("a/{args.ids[*]?}", r#"{"ids":"1,2"}"#, "not a list"),
            ("a/{args.o.id?}", r#"{"o":"{\"id\":1}"}"#, "not an object"),
            ("a/{args.id}", r#"{"id":{"$ne":0}}"#, "not a plain"),
            ("a/{args.id}", r#"{"id":""}"#, "not a plain"),
            ("a/{args.task_id?}", r#"{"tasKId":1}"#, "may take for"),
            ("a/{args.id|number}", r#"{"id":"01"}"#, "plain digits"),
            ("f/{args.p|path}", r#"{"p":"~/a"}"#, "absolute"),
        ] {
            assert!(names(template, arguments).unwrap_err().contains(words), "{template} on {arguments}");
        }
    }
}
