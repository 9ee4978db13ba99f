//! The word classes of `grammar.toml`.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;

/// The most words in one phrase.
const LONGEST_PHRASE: usize = 3;

pub(super) static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| toml::from_str(include_str!("../../grammar.toml")).unwrap_or_default());

#[derive(Default, Deserialize)]
pub(super) struct Grammar {
    pub(super) anywhere: Class,
    pub(super) within_words: Class,
    pub(super) opening: Class,
    pub(super) headings: Class,
    pub(super) english: English,
}

#[derive(Default, Deserialize)]
pub(super) struct English {
    pub(super) determiners: Class,
    pub(super) pronouns: Class,
    pub(super) prepositions: Class,
    pub(super) subordinators: Class,
    pub(super) connectives: Class,
    pub(super) auxiliaries: Class,
}

#[derive(Default, Deserialize)]
#[serde(from = "Lists")]
pub(super) struct Class(HashSet<String>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Lists {
    One(String),
    Named(BTreeMap<String, String>),
}

impl From<Lists> for Class {
    fn from(lists: Lists) -> Self {
        let lists = match lists {
            Lists::One(list) => vec![list],
            Lists::Named(lists) => lists.into_values().collect(),
        };
        Self(lists.iter().flat_map(|list| list.split(',')).map(|phrase| phrase.trim().to_owned()).collect())
    }
}

impl Class {
    pub(super) fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }

    /// Whether these words start with one of its phrases.
    pub(super) fn begins(&self, words: &[String]) -> bool {
        (1..=words.len().min(LONGEST_PHRASE)).any(|length| self.has(&words[..length].join(" ")))
    }

    pub(super) fn is_within(&self, text: &str) -> bool {
        !text.is_ascii() && self.0.iter().any(|phrase| text.contains(phrase))
    }
}

/// In lower case. `read_only`, `non-empty` and `don't` are one word each.
pub(super) fn words_in(text: &str) -> Vec<String> {
    text.replace('’', "'")
        .split(|letter: char| !letter.is_alphanumeric() && !"_-'".contains(letter))
        .map(|word| word.trim_matches(['_', '-', '\'']).to_lowercase())
        .filter(|word| !word.is_empty())
        .collect()
}
