//! The values of a Kubernetes Secret in YAML.

use std::ops::Range;

use super::candidate::Candidate;
use super::extent::{self, count_while};
use crate::redact::values::secrecy::Secrecy;
use crate::redact::values::siblings::{is_data, marks_data};

/// A mapping whose end has not yet come. Its `kind` may follow its `data`.
#[derive(Default)]
struct Mapping {
    indent: usize,
    is_secret: bool,
    is_in_data: bool,
    data: Vec<Range<usize>>,
}

pub(super) fn find(text: &[u8]) -> Vec<Candidate> {
    if memchr::memmem::find(text, b"kind: Secret").is_none() {
        return Vec::new();
    }
    let (mut open, mut closed) = (Vec::<Mapping>::new(), Vec::new());
    let mut start = 0;
    while start < text.len() {
        let mut end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at);
        let line = &text[start..end];
        let indent = count_while(line, |byte| b" -".contains(byte));
        let member = str::from_utf8(&line[indent..]).ok().and_then(|line| line.split_once(':'));
        // A dash starts the next item, or the next document.
        let starts_next = line[..indent].contains(&b'-');
        if member.is_some() || starts_next {
            let has_ended = |last: &mut Mapping| {
                last.indent > indent || (starts_next && last.indent == indent) || line.starts_with(b"---")
            };
            closed.extend(std::iter::from_fn(|| open.pop_if(has_ended)));
        }
        match (member, open.last_mut()) {
            (None, _) => {}
            (Some((_, after)), Some(parent)) if parent.is_in_data && parent.indent < indent => {
                let value = scalar(text, end - after.trim_start().len()..end, indent);
                end = end.max(value.end);
                parent.data.push(value);
            }
            (Some((key, after)), last) => {
                if last.is_none_or(|last| last.indent < indent) {
                    open.push(Mapping { indent, ..Mapping::default() });
                }
                if let Some(mapping) = open.last_mut() {
                    mapping.is_secret |= marks_data(key, after.trim());
                    mapping.is_in_data = is_data(key);
                }
            }
        }
        start = end + 1;
    }
    let secrets = closed.into_iter().chain(open).filter(|mapping| mapping.is_secret);
    secrets.flat_map(|mapping| mapping.data).map(|value| Candidate::new(Secrecy::Marked, value)).collect()
}

/// The value that starts in this rest of a line.
fn scalar(text: &[u8], rest: Range<usize>, indent: usize) -> Range<usize> {
    if matches!(text.get(rest.start), Some(b'|' | b'>')) {
        let (block, _) = extent::block(&text[rest.start..], indent);
        return rest.start + block.start..rest.start + block.end;
    }
    extent::quoted_at(text, rest.start).unwrap_or(rest.start..rest.start + text[rest].trim_ascii_end().len())
}
