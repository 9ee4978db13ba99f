//! Values that follow their name: queries, variables, configuration, logs, source code, and pieces of JSON.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::candidate::{Candidate, Spelling};
use super::code::is_code;
use super::extent::{self, count_while};
use super::records;
use crate::redact::formats::built_in;
use crate::redact::secret::{MARK_START, scheme_length};
use crate::redact::values::arguments::is_prose;
use crate::redact::values::names::{Place, STEMS, secrecy_of};
use crate::redact::values::secrecy::Secrecy;
use crate::redact::values::siblings::{Role, VALUE_KEYS};

const MAX_NAME: usize = 64;
const MAX_VALUE: usize = 16 * 1024;
/// Names inside a longer value get no second look, which would take quadratic time.
const MAX_REVISITED: usize = 512;

/// A part of each name that may count.
static STEM: LazyLock<Regex> = LazyLock::new(|| {
    built_in(&format!("(?i-u){}|{}", STEMS.join("|").replace('=', ""), VALUE_KEYS.join("|")))
});

/// What stands between a name and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Separator {
    /// `name=value`
    Equals,
    /// `name: value`, `name = value`, `'name' => value`
    Spaced,
    /// `<name>value</name>`
    Tag,
    /// The blank line in a part of a multipart body.
    Part,
    /// `("name", "value")`, `name("value")`, `name is value`, `| name | value |`, `name value`
    Weak,
}

static SEPARATORS: LazyLock<[(Separator, Regex); 5]> = LazyLock::new(|| {
    [
        (Separator::Equals, r"(?:\]|%5[Dd])?=(?:(?P<next>[^=>\s])|\z)"),
        (Separator::Spaced, r#"\\*["'`]?\]?\**[ \t]*(?:: ?&?\w+ = |:=|=>|[:=])\**[ \t]*"#),
        (Separator::Tag, r">"),
        (Separator::Part, r#"\\?"(?:\r\n|\\r\\n){2}"#),
        (Separator::Weak, r#"\\*["']\]?(?:, ?|[ })]+\.fill\()|\(|`?(?: is:?| \||\t)?[ \t]+"#),
    ]
    .map(|(separator, pattern)| (separator, built_in(&format!(r"(?-u)\A(?:{pattern})"))))
});

/// A name, with what stands around it.
struct Assignment<'a> {
    name: &'a str,
    /// Up to the name, from the start of its line or of the quotes that it stands in.
    lead: &'a [u8],
    /// The quote that will close after the value, as in `-H "Name: value"`.
    quote: Option<u8>,
    separator: &'a [u8],
    /// From the start of the value.
    rest: &'a [u8],
}

pub(super) fn find(text: &[u8]) -> Vec<Candidate> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(stem) = STEM.find_at(text, from) {
        let name = name_around(text, stem.range());
        from = name.end;
        for candidate in read(text, name).unwrap_or_default() {
            if candidate.reach - candidate.value.start > MAX_REVISITED {
                from = from.max(candidate.reach);
            }
            found.push(candidate);
        }
    }
    found
}

fn name_around(text: &[u8], stem: Range<usize>) -> Range<usize> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let start = stem.start
        - text[..stem.start].iter().rev().take(MAX_NAME).take_while(|byte| is_in_name(byte)).count();
    // In `user%5Bpassword%5D` and `\npassword` the name starts after the escape.
    let escape = match text[..start].last() {
        Some(b'%') => 2,
        Some(b'\\') => 1,
        _ => 0,
    };
    let after = &text[stem.end..text.len().min(stem.end + MAX_NAME)];
    (start + escape).min(stem.start)..stem.end + count_while(after, is_in_name)
}

fn read(text: &[u8], name: Range<usize>) -> Option<Vec<Candidate>> {
    let after = &text[name.end..text.len().min(name.end + MAX_VALUE)];
    let (kind, length) = SEPARATORS.iter().find_map(|(kind, pattern)| {
        let end = pattern.find(after)?.end();
        // Its pattern looks at the value's first byte.
        Some((*kind, end - usize::from(*kind == Separator::Equals && after[end - 1] != b'=')))
    })?;
    let (separator, rest) = after.split_at(length);
    // `==` compares, `::` is a path, and a full stop ends a sentence.
    if (separator.ends_with(b"=") || separator.ends_with(b":")) && rest.first() == separator.last()
        || text[name.end - 1] == b'.'
    {
        return None;
    }
    let (lead, quote) = lead_of(&text[name.start.saturating_sub(2 * MAX_NAME)..name.start]);
    let quote = quote.filter(|quote| !separator.contains(quote));
    let assignment =
        Assignment { name: str::from_utf8(&text[name.clone()]).ok()?, lead, quote, separator, rest };
    let beside = match Role::of(assignment.name) {
        Some(Role::Value) if kind != Separator::Weak => records::secrecy_at(text, name.clone()),
        _ => None,
    };
    let mut candidates = assignment.values(kind, assignment.secrecy(kind).max(beside)?);
    let start = name.end + length;
    for Candidate { value, reach, .. } in &mut candidates {
        (*value, *reach) = (start + value.start..start + value.end, start + *reach);
    }
    Some(candidates)
}

fn lead_of(before: &[u8]) -> (&[u8], Option<u8>) {
    if let [.., quote @ (b'"' | b'\'' | b'`')] = before {
        return (&[], Some(*quote));
    }
    let starts_line = |at: &usize| matches!(before[..*at], [.., b'\n'] | [.., b'\\', b'n']);
    (&before[(0..=before.len()).rfind(starts_line).unwrap_or(0)..], None)
}

impl Assignment<'_> {
    fn secrecy(&self, kind: Separator) -> Option<Secrecy> {
        let is_setting = self.name.starts_with('-')
            || (kind == Separator::Equals
                && (self.lead.is_empty() || self.is_parameter() || self.is_variable()));
        // A test's verdict.
        if self.name == "PASS" && kind != Separator::Equals {
            return None;
        }
        // In a label such as `API key` or `Next page token`, the word before belongs to the name.
        let earlier =
            self.lead.strip_suffix(b" ").filter(|_| !is_setting && self.is_one_word()).unwrap_or(b"");
        let word = earlier.rsplit(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or(b"");
        let label = format!("{} {}", String::from_utf8_lossy(word), self.name);
        secrecy_of(&label, if is_setting { Place::Setting } else { Place::Field })
    }

    fn is_one_word(&self) -> bool {
        self.name.bytes().all(|byte| byte.is_ascii_alphabetic())
    }

    fn is_variable(&self) -> bool {
        !self.name.contains(char::is_lowercase)
    }

    /// Of a query or a form.
    fn is_parameter(&self) -> bool {
        matches!(self.lead, [.., b'?' | b'&' | b'#'] | [.., b'?' | b'&', b'$'])
            || self.lead.ends_with(b"&amp;")
            || self.separator.len() > 1
    }

    /// Whether only an indent, a bullet or a line's number stands before it.
    fn starts_line(&self) -> bool {
        let lead = self.lead.strip_suffix(b"export ").unwrap_or(self.lead);
        !lead.iter().any(|byte| byte.is_ascii_alphabetic() || b"{(;".contains(byte))
    }

    fn values(&self, kind: Separator, secrecy: Secrecy) -> Vec<Candidate> {
        let (rest, one) = (self.rest, |value| vec![Candidate::new(secrecy, value)]);
        let quoted = extent::quoted_at(rest, 0);
        match (kind, quoted) {
            (Separator::Tag, _) => {
                let end = count_while(rest, |byte| !b"<\n".contains(byte));
                let is_element =
                    matches!(self.lead.last(), Some(b'<' | b':')) && rest[end..].starts_with(b"</");
                if is_element { one(0..end) } else { Vec::new() }
            }
            (Separator::Part, _) => one(0..extent::line(rest, None)),
            (Separator::Weak, quoted) => Vec::from_iter(self.after_weak_separator(secrecy, quoted)),
            // The quote that ends `"Password: "` opens no value.
            (_, Some(value)) if self.quote == Some(rest[value.start - 1]) && !rest.starts_with(b"\\") => {
                Vec::new()
            }
            _ if rest.starts_with(MARK_START.as_bytes()) => Vec::new(),
            (_, Some(value)) => one(value),
            (Separator::Equals, None) => vec![self.setting(secrecy)],
            (Separator::Spaced, None) => self.after_spaced_separator(secrecy),
        }
    }

    fn after_weak_separator(&self, secrecy: Secrecy, quoted: Option<Range<usize>>) -> Option<Candidate> {
        let is_spaces = self.separator.trim_ascii().is_empty();
        if self.name.starts_with('-') && self.name.len() > 2 && is_spaces {
            let candidate = quoted.map_or_else(|| self.word(secrecy), |value| Candidate::new(secrecy, value));
            let value = String::from_utf8_lossy(&self.rest[candidate.value.clone()]);
            let is_whole = candidate.reach < self.rest.len();
            return (!value.starts_with('-') && !(is_whole && is_prose(&value))).then_some(candidate);
        }
        let is_password = ["pass", "pwd"].iter().any(|stem| self.name.to_ascii_lowercase().contains(stem));
        match quoted {
            // `Created secret 7f3a…` gives an id.
            _ if is_spaces && !is_password && self.is_one_word() => None,
            Some(value) if is_password => Some(Candidate::new(secrecy.min(Secrecy::IfUnguessable), value)),
            Some(value) => Some(Candidate::new(Secrecy::IfGenerated, value)),
            None if self.separator.contains(&b'(') || self.separator.contains(&b',') => None,
            None if is_password => Some(self.word(secrecy.min(Secrecy::IfUnguessable))),
            None => Some(self.word(Secrecy::IfGenerated)),
        }
    }

    /// The value of `name=value`, with no quotes.
    fn setting(&self, secrecy: Secrecy) -> Candidate {
        let rest = self.rest;
        let line = &rest[..extent::line(rest, self.quote)];
        let word = &line[..extent::word(line)];
        let in_connection_string = self.lead.trim_ascii_end().ends_with(b";");
        let (end, reach) = if self.is_parameter() && !self.lead.ends_with(b"#") {
            let end = count_while(word, |byte| !b"&#<>".contains(byte));
            (if end < word.len() { end } else { extent::without_trailing(word) }, end)
        } else if rest.starts_with(b"{")
            && (in_connection_string || !self.is_variable())
            && !rest.starts_with(b"{{")
        {
            let inside = extent::braced(rest);
            let is_template = !in_connection_string && inside.len() < 16;
            return Candidate::new(
                secrecy,
                if is_template { 0..rest.len().min(inside.end + 1) } else { inside },
            );
        } else if in_connection_string {
            let end = memchr::memchr(b';', line).unwrap_or_else(|| extent::without_trailing(word));
            (end, line.len())
        } else if self.is_variable() && self.starts_line() && !is_connection_string(line) {
            (
                if is_command(&line[word.len()..]) { word.len() } else { line.trim_ascii_end().len() },
                line.len(),
            )
        } else if !self.is_variable() && !self.name.starts_with('-') && is_code(line, true) {
            (0, word.len())
        } else {
            let end = extent::before_next_setting(line).min(word.len());
            let is_exact =
                end < word.len() || (self.starts_line() && end == line.len() && !word.ends_with(b";"));
            (if is_exact { end } else { extent::without_trailing(word) }, word.len())
        };
        let is_encoded = self.is_parameter() || (self.lead.is_empty() && !self.is_variable());
        let spelling = if is_encoded { Spelling::PercentEncoded } else { Spelling::Literal };
        Candidate { secrecy, value: 0..end, reach, spelling }
    }

    /// The value of `name: value`, with no quotes. That is prose or source code as often as not.
    fn after_spaced_separator(&self, secrecy: Secrecy) -> Vec<Candidate> {
        let rest = self.rest;
        let line = &rest[..extent::line(rest, self.quote)];
        let digits = count_while(rest, u8::is_ascii_digit);
        if rest.starts_with(b"[") {
            return extent::listed(rest).into_iter().map(|value| Candidate::new(secrecy, value)).collect();
        }
        if self.separator.contains(&b'"') && secrecy >= Secrecy::Named && digits > 0 {
            return vec![Candidate { spelling: Spelling::Number, ..Candidate::new(secrecy, 0..digits) }];
        }
        if matches!(line.trim_ascii_end(), [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+' | b'1'..=b'9']) {
            let (value, reach) = extent::block(rest, self.lead.len());
            return vec![Candidate { reach, ..Candidate::new(secrecy, value) }];
        }
        if self.separator.contains(&b'"') || is_code(line, self.separator.contains(&b'=')) {
            return vec![Candidate { reach: extent::word(line), ..Candidate::new(secrecy, 0..0) }];
        }
        let comment = memchr::memmem::find(line, b" #").unwrap_or(line.len());
        let whole = Candidate {
            reach: line.len(),
            ..Candidate::new(secrecy, 0..line[..comment].trim_ascii_end().len())
        };
        let first = self.word(secrecy.min(Secrecy::IfUnguessable));
        let is_one_word = extent::word(line) >= whole.value.end;
        match self.starts_line() {
            true if is_one_word && (secrecy >= Secrecy::IfLong || first.value.end == whole.value.end) => {
                vec![whole]
            }
            true if secrecy >= Secrecy::Named => vec![whole, first],
            _ => vec![first],
        }
    }

    /// The first word, after any scheme.
    fn word(&self, secrecy: Secrecy) -> Candidate {
        let start = scheme_length(self.rest);
        let word = &self.rest[start..start + extent::word(&self.rest[start..])];
        let end = extent::without_trailing(&word[..extent::before_next_setting(word)]);
        Candidate { reach: start + word.len(), ..Candidate::new(secrecy, start..start + end) }
    }
}

/// Whether what follows the first word of `NAME=value …` is a command or more variables, and not more of the value.
fn is_command(after: &[u8]) -> bool {
    after.iter().any(|byte| b"=/#-\\\"'".contains(byte)) || after.len() > 40
}

fn is_connection_string(line: &[u8]) -> bool {
    line.get(extent::before_next_setting(line)) == Some(&b';')
}
