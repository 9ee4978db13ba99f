//! From a file's text to its records, past any damage.

use onrecord_wire::Json;
use serde::de::IgnoredAny;

use super::{Format, Transcript};

const KNOWN: &str = "those of Claude Code, Codex and Gemini CLI, Anthropic Messages, OpenAI chat and Responses, and the plain format in docs/judges.md";
/// How many places in a damaged line are tried as the start of a whole record.
const MAX_STARTS: usize = 1000;

impl Transcript {
    /// Takes one JSON document, or one on each line. `conceal` redacts JSON text as the journal did.
    pub fn parse(text: &str, conceal: impl Fn(&str) -> String) -> Result<Self, String> {
        let mut transcript = Self::default();
        let lines = lines_of(text)?;
        for (number, line) in &lines {
            let (records, rest) = records_in(line);
            for record in records {
                match Json::parse(&conceal(record)).and_then(|json| Json::parse(&json.shallow())?.to_value())
                {
                    Some(value) => transcript.take_in(&value),
                    None => transcript.damaged_lines.push(*number),
                }
            }
            let is_last = lines.last().is_some_and(|(last, _)| last == number);
            match rest {
                "" => {}
                _ if is_last && line.ends_with(rest) && is_unfinished(rest) => transcript.is_cut_short = true,
                _ if rest.starts_with('{') || rest.contains(r#"":"#) => {
                    transcript.damaged_lines.push(*number)
                }
                // What a program logs between its records.
                _ => transcript.skipped += 1,
            }
        }
        if transcript.turns.is_empty() && transcript.uses.is_empty() && transcript.format == Format::Messages
        {
            return Err(if lines.is_empty() {
                "it is empty".into()
            } else {
                format!("its format is unknown. Known are {KNOWN}")
            });
        }
        match transcript.unknown_call.take() {
            Some(kind) => {
                Err(format!("it has calls in blocks of the unknown type `{kind}`. Known formats are {KNOWN}"))
            }
            None => Ok(transcript),
        }
    }
}

/// Each with its number. A document is one line.
fn lines_of(text: &str) -> Result<Vec<(usize, &str)>, String> {
    let Err(fault) = serde_json::from_str::<IgnoredAny>(text) else { return Ok(vec![(1, text.trim())]) };
    // Files that were joined each bring their byte order mark, and a crash may leave zero bytes.
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\0');
    let lines = (1..).zip(text.lines().map(|line| line.trim_matches(is_padding)));
    let lines: Vec<_> = lines.filter(|(_, line)| !line.is_empty()).collect();
    let is_record = |(_, line): &(usize, &str)| line.starts_with('{') && records_in(line).1.is_empty();
    let is_document = text.trim_start().starts_with('[') && !text.contains("\n{")
        || lines.first().is_some_and(|(_, first)| *first == "{")
        || (text.trim_start().starts_with('{') && !lines.iter().any(is_record));
    match is_document {
        true if fault.is_eof() => Err("it is cut short: its JSON never ends".into()),
        true => Err(format!("it is not valid JSON: {fault}")),
        false => Ok(lines),
    }
}

/// The whole records at the start and at the end of a line, and what lies between them.
fn records_in(line: &str) -> (Vec<&str>, &str) {
    let (mut records, mut rest) = leading_records(line);
    let starts = rest.match_indices(r#"{""#).map(|(at, _)| at).filter(|at| *at > 0);
    let mut endings = starts.take(MAX_STARTS).map(|at| (at, leading_records(&rest[at..])));
    if let Some((at, (last, _))) = endings.find(|(_, (_, after))| after.is_empty()) {
        records.extend(last);
        rest = &rest[..at];
    }
    (records, rest)
}

fn leading_records(mut text: &str) -> (Vec<&str>, &str) {
    let mut records = Vec::new();
    while text.starts_with(['{', '[']) {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        let Some(Ok(_)) = values.next() else { break };
        let (record, rest) = text.split_at(values.byte_offset());
        records.push(record);
        text = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\0');
    }
    (records, text)
}

fn is_unfinished(record: &str) -> bool {
    record.starts_with('{') && serde_json::from_str::<IgnoredAny>(record).is_err_and(|fault| fault.is_eof())
}
