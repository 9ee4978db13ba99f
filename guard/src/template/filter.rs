//! Values, and the filters that bring their many spellings down to one.

use onrecord_wire::Json;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::things::{Sought, unique_ids};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    /// A string, number or boolean. `3` and `"3"` are one id to most servers.
    Text(String),
    /// The only value that fills more than one segment.
    Segments(Vec<String>),
    /// An object or a list.
    Container,
}

#[derive(Clone, Debug)]
pub(super) enum Filter {
    Lower,
    Number,
    Path,
    Segments,
    Split(String),
    Match(Regex),
    Key(Sought),
    Unique,
}

impl Value {
    pub(super) fn of(json: Json<'_>) -> Self {
        if json.is_object() || json.is_array() {
            return Self::Container;
        }
        // Some clients write every number as a float. Past 15 digits a float is no longer the same id.
        let whole = json
            .raw()
            .split_once('.')
            .filter(|(whole, zeros)| whole.len() <= 15 && zeros.bytes().all(|digit| digit == b'0'));
        Self::Text(json.string().unwrap_or(whole.map_or(json.raw(), |(whole, _)| whole).into()).into_owned())
    }

    /// `None` for what cannot name one thing. U+FFFD stands for any broken character.
    pub(super) fn encoded(&self, encode: &dyn Fn(&str) -> String) -> Option<String> {
        let segments = match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::Segments(segments) => segments,
            Self::Container => &[],
        };
        let is_plain = !segments.is_empty()
            && segments.iter().all(|segment| !segment.is_empty() && !segment.contains('\u{fffd}'));
        is_plain.then(|| segments.iter().map(|segment| encode(segment)).collect::<Vec<_>>().join("/"))
    }
}

impl Filter {
    pub(super) const NAMES: [&str; 8] =
        ["lower", "number", "path", "segments", "split", "match", "key", "unique"];

    /// An error completes a sentence about the value.
    pub(super) fn apply_all(filters: &[Self], json: Json<'_>) -> Result<Vec<Value>, &'static str> {
        let (values, filters) = match filters.split_first() {
            Some((Self::Key(sought), rest)) if json.is_object() => {
                (sought.keys_of(json).into_iter().map(Value::Text).collect(), rest)
            }
            Some((Self::Key(sought), rest)) => {
                (sought.keys(json).into_iter().map(Value::Text).collect(), rest)
            }
            Some((Self::Unique, _)) if json.string().is_none() => {
                (vec![Value::Text(json.raw().into())], filters)
            }
            _ => (vec![Value::of(json)], filters),
        };
        filters.iter().try_fold(values, |values, filter| {
            values
                .into_iter()
                .map(|value| filter.apply(value))
                .collect::<Result<Vec<_>, _>>()
                .map(|values| values.concat())
        })
    }

    fn apply(&self, value: Value) -> Result<Vec<Value>, &'static str> {
        let text = match value {
            Value::Text(text) => text,
            Value::Segments(segments) => segments.join("/"),
            Value::Container => return Err("is not a plain name or number"),
        };
        Ok(match self {
            Self::Lower => vec![Value::Text(text.to_lowercase())],
            Self::Number if is_plain_number(&text) => vec![Value::Text(text)],
            Self::Number => return Err("is not a number in plain digits"),
            Self::Path => vec![Value::Segments(file_path(&text).ok_or("is not an absolute path")?)],
            Self::Segments => {
                let parts = text.strip_suffix('/').unwrap_or(&text).split('/');
                vec![Value::Segments(parts.map(str::to_owned).collect())]
            }
            Self::Key(_) => return Err("goes through another filter before `key`"),
            Self::Unique => unique_ids(&text).map(|id| Value::Text(id.to_owned())).collect(),
            Self::Split(separator) => {
                text.split(separator).map(|part| Value::Text(part.trim().to_owned())).collect()
            }
            Self::Match(pattern) => {
                let found = pattern
                    .captures(&text)
                    .and_then(|groups| groups.iter().skip(1).flatten().next().or(groups.get(0)));
                found.map(|found| Value::Text(found.as_str().to_owned())).into_iter().collect()
            }
        })
    }
}

fn is_plain_number(text: &str) -> bool {
    text == "0"
        || (!text.is_empty() && !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// An absolute path with `.` and `..` resolved, in NFC. Where a relative one leads, only the server knows.
fn file_path(text: &str) -> Option<Vec<String>> {
    let (mut segments, rest, separators) = match text.as_bytes() {
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => {
            (vec![text[..2].to_uppercase()], &text[2..], &['/', '\\'][..])
        }
        [b'/', ..] => (Vec::new(), text, &['/'][..]),
        _ => return None,
    };
    let root = segments.len();
    for segment in rest.split(separators) {
        match segment {
            "" | "." => {}
            ".." => segments.truncate(root.max(segments.len().saturating_sub(1))),
            name => segments.push(name.nfc().collect()),
        }
    }
    Some(segments)
}
