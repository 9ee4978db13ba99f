//! Splitting prose or Markdown into sentences.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Heading,
    Item,
    Prose,
}

pub(crate) struct Sentence<'a> {
    pub(crate) text: &'a str,
    /// The offset just past it.
    pub(crate) end: usize,
    pub(super) role: Role,
}

const ENDS: [char; 8] = ['.', '!', '?', '。', '！', '？', '।', '؟'];

pub(super) fn sentences(text: &str) -> Vec<Sentence<'_>> {
    let mut sentences = Vec::new();
    for (range, role) in blocks(text) {
        let (block, mut start) = (&text[range.clone()], 0);
        let ends = block.match_indices(ENDS).map(|(at, mark)| at + mark.len());
        for end in ends.filter(|end| is_end(block, *end)).chain([block.len()]) {
            let sentence = block[start..end].trim_end();
            let text = sentence.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '*');
            if !text.is_empty() {
                sentences.push(Sentence { text, end: range.start + start + sentence.len(), role });
            }
            start = end;
        }
    }
    sentences
}

fn is_end(block: &str, end: usize) -> bool {
    let (before, after) = block.split_at(end);
    let is_abbreviation = ["e.g.", "i.e.", "etc.", "vs."].iter().any(|short| before.ends_with(short));
    !before.ends_with(['.', '!', '?']) || (after.starts_with(char::is_whitespace) && !is_abbreviation)
}

/// Each line without its marker, joined with those that it wraps into. Fenced code is left out.
fn blocks(text: &str) -> Vec<(Range<usize>, Role)> {
    let mut blocks: Vec<(Range<usize>, Role)> = Vec::new();
    let (mut end, mut is_code, mut is_open) = (0, false, false);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let is_fence = line.trim_start().starts_with("```") && line.matches("```").count() == 1;
        is_code ^= is_fence;
        let (content, role) = without_marker(line);
        let is_prose = !is_code && !is_fence && !content.is_empty();
        let continues = is_open && role == Role::Prose && content.starts_with(char::is_lowercase);
        match blocks.last_mut() {
            _ if !is_prose => {}
            Some((last, _)) if continues => last.end = end,
            _ => blocks.push((end - content.len()..end, role)),
        }
        is_open = is_prose && role != Role::Heading;
    }
    blocks
}

fn without_marker(line: &str) -> (&str, Role) {
    let line = line.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '>');
    let Some((marker, content)) = line.split_once(' ') else { return (line, Role::Prose) };
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u16>().is_ok());
    match marker {
        "-" | "*" | "+" | "•" => (content.trim_start(), Role::Item),
        _ if is_number => (content.trim_start(), Role::Item),
        _ if marker.bytes().all(|byte| byte == b'#') => (content.trim_start(), Role::Heading),
        _ => (line, Role::Prose),
    }
}
