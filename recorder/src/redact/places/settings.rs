//! The value of `name=value` with no quotes. Where it ends depends on what kind of text it is in.

use super::assignment::Assignment;
use super::candidate::{Candidate, Spelling};
use super::code::is_code;
use super::extent::{self, count_while};
use crate::redact::values::secrecy::Secrecy;

pub(super) fn value(assignment: &Assignment<'_>, secrecy: Secrecy) -> Candidate {
    let Assignment { lead, rest, quote, .. } = *assignment;
    let line = &rest[..extent::line(rest, quote)];
    let word = &line[..extent::word(line)];
    let is_variable = assignment.is_variable();
    let up_to = |end: usize, read: &[u8]| Candidate { reach: read.len(), ..Candidate::new(secrecy, 0..end) };

    if assignment.is_parameter() {
        let end = end_of_parameter(word, assignment.separator.ends_with(b"="));
        let read = if end < word.len() { &word[..end] } else { word };
        return Candidate {
            spelling: Spelling::PercentEncoded,
            ..up_to(extent::without_trailing(read), read)
        };
    }
    let next = extent::before_next_setting(line);
    let in_connection_string = lead.trim_ascii_end().ends_with(b";")
        || (line.get(next) == Some(&b';') && !(is_variable && assignment.name.contains('_')));
    if in_connection_string && rest.starts_with(b"{") {
        // A second brace may follow the last.
        let inside = extent::braced(rest);
        return Candidate { reach: rest.len().min(inside.end + 1), ..Candidate::new(secrecy, inside) };
    }
    if in_connection_string {
        return up_to(memchr::memchr(b';', line).unwrap_or_else(|| extent::without_trailing(word)), line);
    }
    if is_variable && assignment.starts_line() {
        let has_spaces = !is_command(&line[word.len()..]);
        return up_to(if has_spaces { line.trim_ascii_end().len() } else { word.len() }, line);
    }
    if !is_variable && !assignment.is_flag() && is_code(line, true) {
        return up_to(0, word);
    }
    let end = if next < word.len() {
        next
    } else if assignment.starts_line() && word == line && !word.ends_with(b";") {
        word.len()
    } else {
        extent::without_trailing(word)
    };
    // It may be the first field of a form.
    let spelling = if lead.is_empty() { Spelling::PercentEncoded } else { Spelling::Literal };
    Candidate { spelling, ..up_to(end, word) }
}

/// In an address that is itself a parameter, `&` is escaped as `=` is.
fn end_of_parameter(word: &[u8], is_outermost: bool) -> usize {
    let end = count_while(word, |byte| !b"&#<>".contains(byte));
    if is_outermost { end } else { memchr::memmem::find(&word[..end], b"%26").unwrap_or(end) }
}

/// Whether what follows the first word of `NAME=value …` is a command or more variables, and not more of the value.
fn is_command(after: &[u8]) -> bool {
    after.iter().any(|byte| b"=/#-\\\"'".contains(byte)) || after.len() > 40
}
