//! Keys in text that is meant for a reader.

use std::collections::HashSet;
use std::sync::LazyLock;

use onrecord_wire::Json;
use regex::Regex;

use super::unique_ids;
use crate::words::{self, Class};

/// A word, a value, or a sign that ties one to the other.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\w(?:[\w./-]*\w)?|[:=#\n(,]").ok());

/// An object or a list of them, with words or a code fence around it.
pub(super) fn embedded_json(text: &str) -> Option<Json<'_>> {
    let json = Json::parse(text.get(text.find(['{', '['])?..=text.rfind(['}', ']'])?)?)?;
    let first = json.items().next().unwrap_or(json);
    first.members().next().map(|_| json)
}

/// What is labelled as the noun's `field`, or else as anything's that is not named, or else cannot be guessed.
pub(super) fn keys(text: &str, noun: &[String], field: &str) -> Vec<String> {
    let tokens: Vec<_> =
        TOKEN.iter().flat_map(|token| token.find_iter(text)).map(|token| token.as_str()).collect();
    if let [only] = tokens[..] {
        return Vec::from_iter(
            (only == text.trim() && only.contains(|c: char| c.is_ascii_digit())).then(|| only.to_owned()),
        );
    }
    if !words::is(Class::Key, field) {
        return Vec::new();
    }
    let is_noun = |word: &String| noun.last().is_some_and(|noun| words::are_alike(noun, word));
    let is_other_noun = |word: &String| {
        [
            Class::Container,
            Class::Parent,
            Class::Attribute,
            Class::Addition,
            Class::Document,
            Class::Incidental,
        ]
        .into_iter()
        .any(|class| words::is(class, word))
    };
    let (mut named, mut bare) = (Vec::new(), Vec::new());
    for (at, label) in tokens.iter().enumerate() {
        if is_counted(label, noun) {
            named.push(*label);
        }
        let mut rest = tokens[at + 1..].iter().copied();
        let sign = rest.clone().next().filter(|sign| matches!(*sign, ":" | "=" | "#"));
        let Some(value) = rest.find(|token| !matches!(*token, ":" | "=" | "#")) else { break };
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        if !has_digit && (sign.is_none() || !value.starts_with(char::is_alphanumeric)) {
            continue;
        }
        let mut stems = words::stems(label);
        let last = stems.pop().unwrap_or_default();
        let has_own_owner = !stems.is_empty();
        let owner = stems.pop().or_else(|| words::stems(tokens[at.checked_sub(1)?]).pop());
        if last != field {
            named.extend(
                (is_noun(&last) && !has_own_owner && is_serial(value) && sign != Some(":")).then_some(value),
            );
        } else if owner.as_ref().is_some_and(is_noun) {
            named.push(value);
        } else if !has_own_owner && !owner.as_ref().is_some_and(is_other_noun) {
            bare.push(value);
        }
    }
    let unlabelled = unique_ids(text).collect();
    let mut keys =
        [[named, bare].concat(), unlabelled].into_iter().find(|keys| !keys.is_empty()).unwrap_or_default();
    let mut known = HashSet::new();
    keys.retain(|key| known.insert(*key));
    keys.into_iter().map(str::to_owned).collect()
}

/// `17`, or `SHOP-17`.
fn is_serial(value: &str) -> bool {
    let number = value
        .split_once('-')
        .filter(|(start, _)| start.chars().all(char::is_alphabetic))
        .map_or(value, |(_, number)| number);
    number.split('.').all(|part| part.parse::<u64>().is_ok())
}

/// `TASK-3` or `doc-2`, which say of which kind they are.
fn is_counted(token: &str, noun: &[String]) -> bool {
    let is_short_for = |start: &str| {
        start.len() >= 3 && noun.last().is_some_and(|noun| noun.starts_with(&start.to_lowercase()))
    };
    is_serial(token) && token.split_once('-').is_some_and(|(start, _)| is_short_for(start))
}

/// Whether `phrase` stands in `text` as whole words, in any case.
pub(crate) fn has_phrase(text: &str, phrase: &str) -> bool {
    let (text, phrase) = (text.to_lowercase(), phrase.to_lowercase());
    text.match_indices(&phrase).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + phrase.len()..].starts_with(char::is_alphanumeric)
    })
}
