//! The values in a request or an answer, each with the expression by which a policy selects it.

use std::collections::HashSet;

use onrecord_guard::auto::draft::step;
use regex::Regex;
use serde_json::Value;

/// A longer value is content, and names nothing.
const LONGEST_KEY: usize = 300;

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// Such as `args.items[*].id`.
    pub(super) selector: String,
    /// The last key in it, or in prose the word before the value.
    pub(super) name: String,
    pub(super) text: String,
}

impl Field {
    /// Without slashes at its ends, so that `/a/b/` and `a/b` are one value.
    pub(super) fn value(&self) -> &str {
        self.text.trim_matches('/')
    }

    pub(super) fn is_in_list(&self) -> bool {
        self.selector.contains("[*]") || self.selector.starts_with("text|split")
    }

    pub(super) fn template(&self) -> String {
        format!("{{{}}}", self.selector)
    }

    pub(super) fn new(selector: &str, name: &str, text: &str) -> Option<Self> {
        let field = Self { selector: selector.into(), name: name.into(), text: text.into() };
        let may_be_key = (1..=LONGEST_KEY).contains(&field.value().len())
            && !text.contains('\n')
            && !text.contains("[redacted:");
        may_be_key.then_some(field)
    }
}

/// Numbers this small are handed out for many kinds of things, and are also counts.
pub(super) fn is_small_number(value: &str) -> bool {
    value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// The folders above a path, the nearest first.
pub(super) fn above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

pub(super) fn of_json(selector: &str, name: &str, json: &Value) -> Vec<Field> {
    match json {
        Value::String(text) => Field::new(selector, name, text).into_iter().collect(),
        Value::Number(number) => Field::new(selector, name, &number.to_string()).into_iter().collect(),
        Value::Array(items) => {
            items.iter().flat_map(|item| of_json(&format!("{selector}[*]"), name, item)).collect()
        }
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, value)| of_json(&format!("{selector}{}", step(key)), key, value))
            .collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

/// The last segment of a URL.
pub(super) fn of_url(selector: &str, url: &str) -> Option<Field> {
    let path = url.split(['?', '#']).next()?.trim_end_matches('/');
    let selector = format!("{selector}|match('^[^?#]*/([^/?#%]+)/?(?:[?#]|$)')");
    Field::new(&selector, "", path.rsplit_once('/')?.1)
}

/// The words of a text that are `wanted`, each selected by what stands before it. `echoed` is what the call sent,
/// which will be something else in the next call.
pub(super) fn of_prose(selector: &str, text: &str, wanted: &HashSet<String>, echoed: &[Field]) -> Vec<Field> {
    let is_echoed = |word: &str| echoed.iter().any(|field| tokens(&field.text).any(|(_, own)| own == word));
    let mut fields = Vec::new();
    for line in text.lines() {
        let mut previous = None::<(usize, &str)>;
        for (start, token) in tokens(line) {
            let label =
                previous.filter(|(_, word)| word.chars().all(char::is_alphabetic) && !is_echoed(word));
            let gap_start = previous.map(|(at, word)| at + word.len());
            previous = Some((start, token));
            if !wanted.contains(token) {
                continue;
            }
            let before = match (label, gap_start) {
                (Some((at, _)), _) => format!(r"\b{}", literal(&line[at..start])),
                (None, Some(at)) => literal(&line[at..start]),
                (None, None) => format!("(?m)^{}", literal(&line[..start])),
            };
            let selector = format!("{selector}|match('{before}({})')", shape(token));
            fields.extend(Field::new(&selector, label.map_or("", |(_, word)| word), token));
        }
    }
    fields
}

/// Whether the selector of a field from [`of_prose`] finds that field first.
pub(super) fn is_first_match(field: &Field, text: &str) -> bool {
    let pattern = field.selector.rsplit('\'').nth(1).and_then(|pattern| Regex::new(pattern).ok());
    pattern
        .and_then(|pattern| pattern.captures(text)?.get(1))
        .is_some_and(|first| first.as_str() == field.text)
}

/// A regular expression for this text, which can stand between single quotes.
pub(super) fn literal(text: &str) -> String {
    regex::escape(text).replace('\'', r"\x27")
}

fn shape(token: &str) -> String {
    let prefix = token.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match prefix.strip_suffix(['-', '_']) {
        _ if prefix.is_empty() => r"\d+".to_owned(),
        Some(word) if word.chars().all(char::is_alphabetic) && token.len() - prefix.len() <= 5 => {
            format!(r"{}\d+(?:\.\d+)*", literal(prefix))
        }
        _ => r"\w(?:[\w./-]*\w)?".to_owned(),
    }
}

fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let parts = text.split(move |c: char| !is_word(c) && !"./-".contains(c));
    let words = parts.map(move |part| part.trim_matches(|c| !is_word(c))).filter(|word| !word.is_empty());
    words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}
