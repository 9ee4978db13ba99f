//! Where a value in plain text ends. Each function takes text that starts with the value.
//!
//! The text may be a piece of JSON, in which a line ends with `\n` and a quote has backslashes before it.

use std::ops::Range;

/// Brackets and quotes that a value may stand in.
const PAIRS: [(u8, u8); 4] = [(b'(', b')'), (b'[', b']'), (b'{', b'}'), (b'<', b'>')];

pub(super) fn count_while(text: &[u8], is_taken: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| is_taken(byte)).count()
}

/// The inside of the quoted value that starts at `at`.
pub(super) fn quoted_at(text: &[u8], at: usize) -> Option<Range<usize>> {
    let rest = text.get(at..)?;
    let escapes = count_while(rest, |byte| *byte == b'\\');
    let quote = *rest.get(escapes).filter(|quote| matches!(quote, b'"' | b'\'' | b'`'))?;
    Some(at + escapes + 1..at + quoted_end(rest, escapes, quote))
}

/// In JSON that is itself inside a string, both quotes have `escapes` backslashes.
fn quoted_end(rest: &[u8], escapes: usize, quote: u8) -> usize {
    let mut start = escapes + 1;
    while let Some(at) = memchr::memchr2(quote, b'\n', &rest[start..]).map(|at| start + at) {
        if rest[at] == b'\n' {
            return at;
        }
        let backslashes = rest[start..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        // YAML, SQL and connection strings write a quote twice.
        let is_doubled = rest.get(at + 1) == Some(&quote) && at > escapes + 1;
        if backslashes % (2 * escapes + 2) == escapes && !is_doubled {
            return at - escapes;
        }
        start = at + 1 + usize::from(is_doubled && backslashes == 0);
    }
    rest.len()
}

/// The quoted values with which a list starts.
pub(super) fn listed(list: &[u8]) -> Vec<Range<usize>> {
    let next = |from: usize| {
        quoted_at(
            list,
            from + count_while(list.get(from..)?, |byte| byte.is_ascii_whitespace() || *byte == b','),
        )
    };
    let after = |value: &Range<usize>| value.end + count_while(&list[value.end..], |byte| *byte == b'\\') + 1;
    std::iter::successors(next(1), |value| next(after(value))).collect()
}

/// The inside of ODBC's `{…}`, in which `}}` stands for a brace.
pub(super) fn braced(rest: &[u8]) -> Range<usize> {
    let mut end = 1;
    loop {
        match &rest[end.min(rest.len())..] {
            [b'}', b'}', ..] => end += 2,
            [] | [b'}' | b'\n', ..] => return 1..end,
            _ => end += 1,
        }
    }
}

/// Up to the end of the line, or of the quotes that the line stands in.
pub(super) fn line(rest: &[u8], quote: Option<u8>) -> usize {
    (0..rest.len()).find(|at| ends_line(&rest[*at..], quote)).unwrap_or(rest.len())
}

/// Up to a space or a closing quote.
pub(super) fn word(rest: &[u8]) -> usize {
    let ends = |at: &usize| match &rest[*at..] {
        [b'"' | b'\'' | b'`', after @ ..] => !after.first().is_some_and(u8::is_ascii_alphanumeric),
        [b'<', b'/', ..] => true,
        text => text.first().is_some_and(u8::is_ascii_whitespace) || ends_line(text, None),
    };
    (0..rest.len()).find(ends).unwrap_or(rest.len())
}

fn ends_line(text: &[u8], quote: Option<u8>) -> bool {
    match text {
        [b'\n' | b'\r', ..] | [b'\\'] | [b'\\', b'n' | b'r' | b'"' | b'\\', ..] => true,
        // The string that the text is in may have started on an earlier line.
        [b'"', b',' | b'}' | b']', ..] => true,
        _ => text.first().copied() == quote,
    }
}

/// Up to the next `&name=`, `;name=` or `,name=`.
pub(super) fn before_next_setting(value: &[u8]) -> usize {
    let starts_setting = |at: &usize| {
        let name = &value[at + 1..];
        let length = count_while(name, |byte| byte.is_ascii_alphanumeric() || b"_-.[]% ".contains(byte));
        // Base64 ends in `=` too.
        length > 0 && name.get(length) == Some(&b'=') && (length < 20 || name.len() > length + 2)
    };
    memchr::memchr3_iter(b'&', b';', b',', value).find(starts_setting).unwrap_or(value.len())
}

/// Without the punctuation of the sentence or the brackets around it.
pub(super) fn without_trailing(mut value: &[u8]) -> usize {
    while let [before @ .., last] = value {
        let is_unopened = PAIRS.iter().any(|(open, close)| last == close && !before.contains(open));
        if !is_unopened && !b".,;:".contains(last) {
            break;
        }
        value = before;
    }
    value.len()
}

/// The lines after the first that are indented by more than `indent`, and how far the text was read.
pub(super) fn block(rest: &[u8], indent: usize) -> (Range<usize>, usize) {
    let mut lines = rest.split_inclusive(|byte| *byte == b'\n');
    let start = lines.next().map_or(0, <[u8]>::len);
    let is_inside = |line: &&[u8]| line.trim_ascii().is_empty() || indent_of(line) > indent;
    let reach = start + lines.take_while(is_inside).map(<[u8]>::len).sum::<usize>();
    let end = start + rest[start..reach].trim_ascii_end().len();
    (end - rest[start..end].trim_ascii_start().len()..end, reach)
}

/// The lines after the first that hold one word each, as a value or a list does in YAML.
pub(super) fn words_below(rest: &[u8]) -> Vec<Range<usize>> {
    let mut lines = rest.split_inclusive(|byte| *byte == b'\n');
    let mut start = lines.next().map_or(0, <[u8]>::len);
    let mut words = Vec::new();
    for line in lines {
        let indent = count_while(line, |byte| b" -\"'".contains(byte));
        let end = indent + word(&line[indent..]);
        let is_alone =
            line[end..].trim_ascii().len() <= 1 && !line[..end].iter().any(|byte| b":(".contains(byte));
        if indent == 0 || !is_alone {
            break;
        }
        words.push(start + indent..start + end);
        start += line.len();
    }
    words
}

fn indent_of(line: &[u8]) -> usize {
    count_while(line, |byte| matches!(byte, b' ' | b'\t'))
}
