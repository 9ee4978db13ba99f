//! The things that an answer shows, each as its fields.

use serde_json::{Map, Value};

use super::intent::KEYS;
use crate::Exchange;
use crate::rules::words::words_of;
use crate::traffic::text_of;

pub(super) type Fields = Map<String, Value>;

/// A longer text is a document, and not one thing's fields.
const MAX_PROSE_BYTES: usize = 16 * 1024;

/// From its JSON, or else from its lines of `Label: value`.
pub(super) fn things_in(call: &Exchange, kind: &str) -> Vec<Fields> {
    if is_prose(call) {
        return Vec::from_iter(labelled_lines(&call.text));
    }
    let data = call.structured.as_ref().filter(|data| !is_wrapped_text(data)).or(call.in_text.as_ref());
    data.into_iter().flat_map(|data| records_in(data, kind)).cloned().collect()
}

pub(super) fn is_prose(call: &Exchange) -> bool {
    call.in_text.is_none() && call.structured.as_ref().is_none_or(is_wrapped_text)
}

/// An SDK may repeat a tool's text as `{"result": …}`.
fn is_wrapped_text(structured: &Value) -> bool {
    structured.as_object().is_some_and(|members| members.len() == 1) && structured["result"].is_string()
}

/// The values by which later calls may name it.
pub(super) fn ids_of(thing: &Fields, kind: &str) -> Vec<String> {
    let ids = thing.iter().filter(|(name, _)| is_key(name, kind));
    ids.filter_map(|(_, value)| text_of(value)).collect()
}

fn is_key(name: &str, kind: &str) -> bool {
    match &words_of(name)[..] {
        [key] => KEYS.contains(&&**key),
        [noun, key] => noun == kind && KEYS.contains(&&**key),
        _ => false,
    }
}

/// The answer itself, the items of its list, or what it wraps.
fn records_in<'a>(data: &'a Value, kind: &str) -> Vec<&'a Fields> {
    match data {
        Value::Array(items) => items.iter().filter_map(Value::as_object).collect(),
        Value::Object(members) if ids_of(members, kind).is_empty() => {
            let inner: Vec<_> =
                members.values().filter(|member| member.is_object() || member.is_array()).collect();
            let with_id =
                members.get("data").and_then(Value::as_object).filter(|data| !ids_of(data, kind).is_empty());
            match (members.get(kind).and_then(Value::as_object).or(with_id), &inner[..]) {
                (Some(wrapped), _) => vec![wrapped],
                (_, [only]) if members.len() <= 3 => records_in(only, kind),
                _ => vec![members],
            }
        }
        Value::Object(members) => vec![members],
        _ => Vec::new(),
    }
}

/// A label that comes twice means several things, whose lines cannot be told apart.
fn labelled_lines(text: &str) -> Option<Fields> {
    if text.len() > MAX_PROSE_BYTES {
        return None;
    }
    let mut fields = Fields::new();
    for (label, value) in text.lines().filter_map(|line| line.split_once(':')) {
        let (words, value) = (words_of(label), value.trim_start_matches('*').trim());
        if !(1..=3).contains(&words.len()) || value.starts_with("//") {
            continue;
        }
        let is_none = ["none", "null", "undefined", "nil", "n/a", "-", ""]
            .contains(&value.trim_matches(['(', ')']).to_lowercase().as_str());
        if fields.insert(words.join("_"), if is_none { Value::Null } else { value.into() }).is_some() {
            return None;
        }
    }
    (!fields.is_empty()).then_some(fields)
}
