//! Secrets that follow their name in plain text: query strings, forms, logs, configuration, and pieces of JSON.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::bytes::Regex;

use super::names::{Place, STEMS, Secrecy};
use super::{Found, Redactor, formats, is_distinctive};

const MAX_NAME: usize = 64;
const MAX_VALUE: usize = 16 * 1024;

/// The end of a name that may be a secret's, up to the start of its value.
static NAME_END: LazyLock<Regex> = LazyLock::new(|| {
    let stems = STEMS.map(|stem| stem.trim_end_matches('=')).join("|");
    formats::built_in(&format!(r#"(?i-u)(?:{stems})\w{{0,12}}\\*["']?[ \t]*[:=][ \t]*"#))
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
    /// `name: value`, which is prose or source code as often as not.
    Loose,
}

pub(super) fn find(text: &[u8]) -> impl Iterator<Item = Assignment> {
    let mut searched = 0;
    NAME_END.find_iter(text).filter_map(move |hit| {
        // A name inside the last value needs no second look, and giving it one would take quadratic time.
        let assignment = (hit.start() >= searched).then(|| read(text, hit.range()))??;
        searched = assignment.value.end;
        Some(assignment)
    })
}

fn read(text: &[u8], hit: Range<usize>) -> Option<Assignment> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let start = hit.start - text[..hit.start].iter().rev().take(MAX_NAME).take_while(is_in_name).count();
    let end = hit.start + text[hit.start..].iter().take_while(is_in_name).count();
    let (name, separator) = (str::from_utf8(&text[start..end]).ok()?, &text[end..hit.end]);
    let is_in_query = start == 0 || b"?&;".contains(&text[start - 1]);
    let is_setting =
        separator == b"=" && (is_in_query || name.starts_with('-') || !name.contains(char::is_lowercase));
    let secrecy = Secrecy::of(name, if is_setting { Place::Setting } else { Place::Field })?;

    let rest = &text[hit.end..text.len().min(hit.end + MAX_VALUE)];
    let escapes = rest.iter().take_while(|byte| **byte == b'\\').count();
    let (value, style) = match rest.get(escapes) {
        Some(&quote @ (b'"' | b'\'')) => (escapes + 1..quoted_end(rest, escapes, quote), Style::Quoted),
        _ if is_setting => (0..bare_end(rest), Style::Setting),
        _ if separator.starts_with(b"\"") => {
            (0..rest.iter().take_while(|byte| byte.is_ascii_digit()).count(), Style::Number)
        }
        _ => {
            let scheme = super::headers::scheme_length(rest);
            (scheme..scheme + bare_end(&rest[scheme..]), Style::Loose)
        }
    };
    Some(Assignment { secrecy, value: hit.end + value.start..hit.end + value.end, style })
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

fn bare_end(rest: &[u8]) -> usize {
    rest.iter().take_while(|byte| byte.is_ascii_graphic() && !b"&;,#\"'`<>()[]{}\\".contains(byte)).count()
}

impl Redactor {
    pub(super) fn assigned(&self, text: &[u8], assignment: &Assignment) -> Option<Found> {
        let Assignment { secrecy, value, style } = assignment;
        let raw = String::from_utf8_lossy(&text[value.clone()]);
        let secret = match style {
            Style::Setting if raw.starts_with('$') => return None,
            Style::Setting => percent_decode_str(&raw).decode_utf8_lossy(),
            Style::Loose if !is_distinctive(&raw) => return None,
            _ => Cow::Borrowed(&*raw),
        };
        let mark = self.named_value(*secrecy, &secret)?;
        let mark = match style {
            Style::Number if *secrecy != Secrecy::Certain => return None,
            Style::Number => format!("\"{mark}\""),
            _ => mark,
        };
        Some(Found { span: value.clone(), mark })
    }
}
