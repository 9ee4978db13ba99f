//! Secrets that follow their name in plain text: query strings, forms, logs, configuration, and pieces of JSON.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::bytes::Regex;

use super::formats;
use super::names::{Place, STEMS, Secrecy};
use super::secret::{Found, MARK_START, is_distinctive, scheme_length};

const MAX_NAME: usize = 64;
const MAX_VALUE: usize = 16 * 1024;

/// The end of a name that may be a secret's, up to the start of its value.
static NAME_END: LazyLock<Regex> = LazyLock::new(|| {
    let stems = STEMS.map(|stem| stem.trim_end_matches('=')).join("|");
    let assigned = r#"(?:\]|%5D)?\\*["']?[ \t]*[:=][ \t]*"#;
    let in_multipart = r#""(?:\r\n|\\r\\n){2}|\\"(?:\\r\\n){2}"#;
    formats::built_in(&format!(r"(?i-u)(?:{stems})\w{{0,12}}(?:{assigned}|{in_multipart}|>|[ ])"))
});

#[derive(Debug)]
pub(super) struct Assignment {
    secrecy: Secrecy,
    pub(super) value: Range<usize>,
    style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    Quoted,
    /// `?name=value`, `--name=value` or `NAME=value`.
    Setting,
    /// `"name": 1234`.
    Number,
    /// `<name>value<`, a part of a multipart body, or `--name value`.
    Delimited,
    /// `name: value`, which is prose or source code as often as not.
    Loose,
}

pub(super) fn find(text: &[u8]) -> impl Iterator<Item = Assignment> {
    let mut searched = 0;
    NAME_END.find_iter(text).flat_map(move |hit| {
        // A name inside the last value needs no second look, and giving it one would take quadratic time.
        let assignments =
            (hit.start() >= searched).then(|| read(text, hit.range())).flatten().unwrap_or_default();
        searched = assignments.last().map_or(searched, |last| last.value.end);
        assignments
    })
}

fn read(text: &[u8], hit: Range<usize>) -> Option<Vec<Assignment>> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let start = hit.start - text[..hit.start].iter().rev().take(MAX_NAME).take_while(is_in_name).count();
    // In `user%5Bpassword%5D` the name starts after the escape.
    let start = if text[..start].ends_with(b"%") { (start + 2).min(hit.start) } else { start };
    let end = hit.start + text[hit.start..].iter().take_while(is_in_name).count();
    let (name, separator) = (str::from_utf8(&text[start..end]).ok()?, &text[end..hit.end]);
    let before = text[..start].last().copied();
    let is_setting = match separator {
        b"=" => {
            before.is_none_or(|byte| b"?&;".contains(&byte))
                || name.starts_with('-')
                || !name.contains(char::is_lowercase)
        }
        b" " => name.starts_with("--"),
        _ => separator == b"]=" || separator.eq_ignore_ascii_case(b"%5D="),
    };
    let secrecy = Secrecy::of(name, if is_setting { Place::Setting } else { Place::Field })?;

    let rest = &text[hit.end..text.len().min(hit.end + MAX_VALUE)];
    let until = |ends: &[u8]| start_of(rest, |byte| !ends.contains(byte));
    let (values, style) = match (separator, quoted_at(rest, 0)) {
        (b" ", _) if !is_setting || rest.starts_with(b"-") => return None,
        (b">", _)
            if !matches!(before, Some(b'<' | b':')) || !rest[until(b"<\n").end..].starts_with(b"</") =>
        {
            return None;
        }
        (b">", _) => (vec![until(b"<")], Style::Delimited),
        ([.., b'\n'], _) => (vec![until(b"\r")], Style::Delimited),
        ([.., b'n'], _) => (vec![until(b"\\")], Style::Delimited),
        (_, Some(value)) => (vec![value], Style::Quoted),
        (b" ", _) => (vec![bare(rest)], Style::Delimited),
        _ if rest.starts_with(b"[") && !rest.starts_with(MARK_START.as_bytes()) => {
            (listed(rest), Style::Quoted)
        }
        _ if is_setting => (vec![bare(rest)], Style::Setting),
        ([b'"', ..], _) => (vec![start_of(rest, u8::is_ascii_digit)], Style::Number),
        _ => {
            let scheme = scheme_length(rest);
            let end = scheme + bare(&rest[scheme..]).end;
            // In source code, a call or an index is no value.
            (
                Vec::from_iter((!matches!(rest.get(end), Some(b'(' | b'['))).then_some(scheme..end)),
                Style::Loose,
            )
        }
    };
    let assignment = |value: Range<usize>| Assignment {
        secrecy,
        value: hit.end + value.start..hit.end + value.end,
        style,
    };
    Some(values.into_iter().map(assignment).collect())
}

/// The inside of the quoted value that starts at `at`.
fn quoted_at(text: &[u8], at: usize) -> Option<Range<usize>> {
    let rest = text.get(at..)?;
    let escapes = rest.iter().take_while(|byte| **byte == b'\\').count();
    let quote = *rest.get(escapes).filter(|quote| matches!(quote, b'"' | b'\''))?;
    Some(at + escapes + 1..at + quoted_end(rest, escapes, quote))
}

/// The quoted values with which a list starts.
fn listed(list: &[u8]) -> Vec<Range<usize>> {
    let next = |from: usize| {
        let gap =
            list.get(from..)?.iter().take_while(|byte| byte.is_ascii_whitespace() || **byte == b',').count();
        quoted_at(list, from + gap)
    };
    let after = |value: &Range<usize>| {
        value.end + list[value.end..].iter().take_while(|byte| **byte == b'\\').count() + 1
    };
    std::iter::successors(next(1), |value| next(after(value))).collect()
}

/// Where a quoted value ends. In JSON that is itself inside a string, both quotes have `escapes` backslashes.
fn quoted_end(rest: &[u8], escapes: usize, quote: u8) -> usize {
    let start = escapes + 1;
    let ending = memchr::memchr2_iter(quote, b'\n', &rest[start..]).map(|at| start + at).find_map(|at| {
        let backslashes = rest[start..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        if rest[at] == b'\n' {
            Some(at)
        } else {
            (backslashes % (2 * escapes + 2) == escapes).then(|| at - escapes)
        }
    });
    ending.unwrap_or(rest.len())
}

fn bare(rest: &[u8]) -> Range<usize> {
    start_of(rest, |byte| byte.is_ascii_graphic() && !b"&;,#\"'`<>()[]{}\\".contains(byte))
}

fn start_of(rest: &[u8], is_taken: impl Fn(&u8) -> bool) -> Range<usize> {
    0..rest.iter().take_while(|byte| is_taken(byte)).count()
}

impl Assignment {
    /// `mark` gives the stand-in for a value, if it can be a secret.
    pub(super) fn marked(
        &self,
        text: &[u8],
        mark: impl FnOnce(Secrecy, &str) -> Option<String>,
    ) -> Option<Found> {
        let Self { secrecy, value, style } = self;
        let raw = String::from_utf8_lossy(&text[value.clone()]);
        let secret = match style {
            Style::Setting | Style::Delimited if raw.starts_with('$') => return None,
            Style::Setting => percent_decode_str(&raw).decode_utf8_lossy(),
            Style::Loose if !is_distinctive(&raw) => return None,
            _ => Cow::Borrowed(&*raw),
        };
        let mark = mark(*secrecy, &secret)?;
        let mark = match style {
            Style::Number if *secrecy != Secrecy::Certain => return None,
            Style::Number => format!("\"{mark}\""),
            _ => mark,
        };
        Some(Found { span: value.clone(), mark })
    }
}
