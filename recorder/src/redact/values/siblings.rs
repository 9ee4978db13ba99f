//! Records in which one member holds a value, and the others say what it is: `{"name": "DB_PASSWORD", "value": …}`.

use super::names::{Place, secrecy_of, words};
use super::secrecy::Secrecy;

/// Every mark contains one of these, or the stem of a secret's name.
pub(crate) const STEMS: [&str; 5] = ["sensitive", "secure", "masked", "concealed", "encrypted"];

pub(crate) const VALUE_KEYS: [&str; 6] = ["value", "values", "val", "default", "input", "text"];
const NAME_KEYS: [&str; 13] = [
    "name",
    "key",
    "field",
    "label",
    "variable",
    "header",
    "param",
    "parameter",
    "property",
    "path",
    "id",
    "element",
    "selector",
];
/// Longer text is a description, and no name.
const MAX_NAME: usize = 80;

/// What a member is to its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Value,
    Name,
    Type,
    /// It may say that the value is secret.
    Flag,
}

impl Role {
    pub(crate) fn of(key: &str) -> Option<Self> {
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| ends_in_word(key, ending));
        if ends_in(&VALUE_KEYS) {
            Some(Self::Value)
        } else if ends_in(&NAME_KEYS) {
            Some(Self::Name)
        } else if ends_in(&["type", "kind"]) {
            Some(Self::Type)
        } else if ends_in(&STEMS) || ends_in(&["secret", "secured"]) {
            Some(Self::Flag)
        } else {
            None
        }
    }

    /// What a member with this role and text says about its record's value.
    pub(crate) fn says(self, text: &str) -> Option<Secrecy> {
        if text.len() > MAX_NAME {
            return None;
        }
        match self {
            Self::Value => None,
            // A bare `key` or `auth` names too much.
            Self::Name if words(text).len() < 2 => secrecy_of(text, Place::Field),
            Self::Name => secrecy_of(text, Place::Setting),
            Self::Type => {
                let is_mark = |word: &str| word == "secret" || STEMS.contains(&word);
                if words(text).first().is_some_and(|word| is_mark(word)) {
                    Some(Secrecy::Named)
                } else {
                    secrecy_of(text, Place::Field)
                }
            }
            Self::Flag => (text == "1" || text.eq_ignore_ascii_case("true")).then_some(Secrecy::Marked),
        }
    }
}

/// Whether this member makes its record a Kubernetes Secret. In a list they have a `type` and no `kind`.
pub(crate) fn marks_data(key: &str, text: &str) -> bool {
    match key {
        "kind" => text == "Secret",
        "type" => text == "Opaque" || text.starts_with("kubernetes.io/"),
        _ => false,
    }
}

/// Whether all values under this key of a Kubernetes Secret are secret.
pub(crate) fn is_data(key: &str) -> bool {
    matches!(key, "data" | "stringData" | "string_data")
}

/// It runs for each key of a suspect document, and so does not allocate.
fn ends_in_word(key: &str, word: &str) -> bool {
    let Some((before, end)) = key.len().checked_sub(word.len()).map(|at| key.as_bytes().split_at(at)) else {
        return false;
    };
    end.eq_ignore_ascii_case(word.as_bytes())
        && before.last().zip(end.first()).is_none_or(|(before, first)| {
            !before.is_ascii_alphabetic() || (before.is_ascii_lowercase() && first.is_ascii_uppercase())
        })
}
