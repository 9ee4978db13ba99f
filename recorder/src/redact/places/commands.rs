//! Passwords that a command line gives to a program's short flag. Long flags are names like any other.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::candidate::Candidate;
use super::extent;
use crate::redact::formats::built_in;
use crate::redact::values::arguments::{Arguments, PROGRAMS};

static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    built_in(&format!(r"(?-u)(?:\b|\\n)((?:{})[\w.]*) ", PROGRAMS.map(|(program, _)| program).join("|")))
});
/// Spaces between words. A backslash continues the line.
static GAP: LazyLock<Regex> = LazyLock::new(|| built_in(r"(?-u)\A(?:[ \t]|\\\r?\n|\\\\\\n)+"));

pub(super) fn find(text: &[u8]) -> Vec<Candidate> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(program) = PROGRAM.captures_at(text, from).and_then(|groups| groups.get(1)) {
        let mut arguments = Arguments::default();
        arguments.read(&String::from_utf8_lossy(program.as_bytes()));
        from = program.end();
        while let Some((word, end)) = next_word(text, from) {
            from = end;
            let Ok(argument) = str::from_utf8(&text[word.clone()]) else { break };
            if let Some((start, secrecy)) = arguments.read(argument) {
                // In `-p'password'` the quote opens inside the word.
                let value =
                    extent::quoted_at(text, word.start + start).unwrap_or(word.start + start..word.end);
                found.push(Candidate::new(secrecy, value));
            }
        }
    }
    found
}

/// The word after `from`, without its quotes, and where it ends. `None` at the end of the command.
fn next_word(text: &[u8], from: usize) -> Option<(Range<usize>, usize)> {
    let start = from + GAP.find(&text[from..])?.end();
    if let Some(inside) = extent::quoted_at(text, start) {
        let end = inside.end + (inside.start - start);
        return Some((inside, end.min(text.len())));
    }
    let end = start + extent::word(&text[start..]);
    let is_operator = matches!(&text[start..end], b"|" | b"||" | b"&&" | b";");
    (!is_operator).then_some((start..end, end))
}
