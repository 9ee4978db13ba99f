//! JSON with comments. Edits are splices of its text, so that taking one back restores every byte.

use std::ops::Range;

use anyhow::{Result, anyhow};
use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult, parse_to_ast};
use serde_json::{Value, json};

use super::edit::{Edit, Step};

type Splice = (Range<usize>, String);

pub(super) fn read(text: &str) -> Result<Value> {
    Ok(parse(text)?.value.map_or(json!({}), Value::from))
}

/// `keys` lead to a server's settings.
pub(super) fn apply(text: &str, keys: &[String], edits: &[Edit<'_>]) -> Option<String> {
    let whole = parse(text).ok()?.value?;
    let span = span_of(descend(&whole, keys.iter().map(String::as_str))?);
    let indent = indent_at(text, span.start);
    // Only this part is parsed again after each edit, since some of these files are very long.
    let mut part = format!("{indent}{}", &text[span.clone()]);
    for edit in edits {
        for (range, replacement) in splices(&part, edit)?.into_iter().rev() {
            part.replace_range(range, &replacement);
        }
    }
    Some([&text[..span.start], &part[indent.len()..], &text[span.end..]].concat())
}

fn parse(text: &str) -> Result<ParseResult<'_>> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    parse_to_ast(
        text,
        &CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true },
        &options,
    )
    .map_err(|fault| {
        anyhow!("line {}, column {}: {}", fault.line_display(), fault.column_display(), fault.kind())
    })
}

/// In the order of the text.
fn splices(text: &str, edit: &Edit<'_>) -> Option<Vec<Splice>> {
    let ParseResult { value, tokens, .. } = parse(text).ok()?;
    let (whole, tokens) = (value?, tokens?);
    let node = descend(&whole, edit.within.iter().copied())?;
    let items = match node {
        Node::Object(table) => table.properties.iter().map(span_of).collect(),
        _ => node.as_array()?.elements.iter().map(span_of).collect(),
    };
    let list = List { text, tokens, items, span: span_of(node) };
    let position = |key| position_in(node.as_object()?, key);
    let member = |key| node.as_object()?.properties.get(position(key)?);
    Some(match edit.step {
        Step::Add(key, value) => list.append(|gap| format!("{}: {}", json!(key), list.spell(value, gap)))?,
        Step::Set(key, value) => vec![(span_of(&member(key)?.value), list.spell(value, ""))],
        Step::Rename(from, to) => vec![(span_of(&member(from)?.name), json!(to).to_string())],
        Step::Remove(key) => list.remove(position(key)?)?,
        Step::InsertItem(at, value) if at == list.items.len() => list.append(|_| value.to_string())?,
        Step::InsertItem(at, value) => list.insert(at, value)?,
        Step::SetItem(at, value) => vec![(list.items.get(at)?.clone(), value.to_string())],
        Step::RemoveItem(at) => list.remove(at)?,
    })
}

/// An array's items or an object's members. Comments among them are never taken out.
struct List<'a> {
    text: &'a str,
    tokens: Vec<TokenAndRange<'a>>,
    items: Vec<Range<usize>>,
    span: Range<usize>,
}

impl List<'_> {
    fn insert(&self, index: usize, value: &Value) -> Option<Vec<Splice>> {
        let next = self.items.get(index)?.start;
        let at = if index == 0 { self.token_after(self.span.start + 1)?.start() } else { next };
        Some(vec![(at..at, format!("{value},{}", self.gap_before(next)))])
    }

    fn append(&self, item: impl Fn(&str) -> String) -> Option<Vec<Splice>> {
        let before = self.token_before(self.span.end - 1)?;
        let end = before.end()..before.end();
        let gap = match (self.items.last(), &before.token) {
            (last, Token::CommentLine(_)) => {
                format!("\n{}", indent_at(self.text, last.map_or(end.start, |last| last.start)))
            }
            (Some(last), _) => self.gap_before(last.start),
            (None, _) => String::new(),
        };
        let item = format!("{gap}{}", item(&gap));
        Some(match self.items.last() {
            Some(last) if self.comma_after(last).is_some() => vec![(end, item + ",")],
            Some(last) => vec![(last.end..last.end, ",".into()), (end, item)],
            None => vec![(end, item)],
        })
    }

    fn remove(&self, index: usize) -> Option<Vec<Splice>> {
        let item = self.items.get(index)?;
        let (comma, before) = (self.comma_after(item), self.token_before(item.start)?);
        let cuts = if index + 1 < self.items.len() {
            let comma = comma?;
            vec![item.clone(), comma.start..self.token_after(comma.end)?.start()]
        } else {
            // The line break in front has to stay if nothing else would end a comment.
            let shares_line = !self.text[item.end..self.span.end].contains('\n');
            let keeps_gap = shares_line && matches!(before.token, Token::CommentLine(_));
            let item = if keeps_gap { item.start } else { before.end() }..item.end;
            match comma {
                Some(comma) => vec![item, comma],
                None => self.items[..index]
                    .last()
                    .and_then(|last| self.comma_after(last))
                    .into_iter()
                    .chain([item])
                    .collect(),
            }
        };
        Some(cuts.into_iter().map(|cut| (cut, String::new())).collect())
    }

    /// A table takes a line for each member if its neighbours do, as `gap` tells.
    fn spell(&self, value: &Value, gap: &str) -> String {
        let step =
            gap.strip_prefix('\n').and_then(|own| own.strip_prefix(indent_at(self.text, self.span.start)));
        match value {
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Value::to_string)).join(", "))
            }
            Value::Object(table) => {
                let members =
                    Vec::from_iter(table.iter().map(|(key, value)| format!("{}: {value}", json!(key))));
                match step {
                    Some(step) => format!("{{{gap}{step}{}{gap}}}", members.join(&format!(",{gap}{step}"))),
                    None => format!("{{{}}}", members.join(", ")),
                }
            }
            _ => value.to_string(),
        }
    }

    fn gap_before(&self, at: usize) -> String {
        let indent = indent_at(self.text, at);
        let starts_line = self.text[..at].strip_suffix(indent).is_some_and(|before| before.ends_with('\n'));
        if starts_line { format!("\n{indent}") } else { " ".into() }
    }

    fn comma_after(&self, item: &Range<usize>) -> Option<Range<usize>> {
        let mut later = self.tokens.iter().filter(|token| token.start() >= item.end);
        let next =
            later.find(|token| !matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_)))?;
        (next.token == Token::Comma).then(|| span_of(next))
    }

    fn token_after(&self, at: usize) -> Option<&TokenAndRange<'_>> {
        self.tokens.iter().find(|token| token.start() >= at)
    }

    fn token_before(&self, at: usize) -> Option<&TokenAndRange<'_>> {
        self.tokens.iter().rfind(|token| token.end() <= at)
    }
}

fn descend<'a, 'b>(node: &'a Node<'b>, mut keys: impl Iterator<Item = &'a str>) -> Option<&'a Node<'b>> {
    keys.try_fold(node, |node, key| {
        let table = node.as_object()?;
        Some(&table.properties.get(position_in(table, key)?)?.value)
    })
}

/// Of two members with one name, clients read the last.
fn position_in(table: &Object<'_>, key: &str) -> Option<usize> {
    table.properties.iter().rposition(|member| member.name.as_str() == key)
}

fn span_of(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = text[..at].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
