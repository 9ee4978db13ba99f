//! The password of a database's user: `IDENTIFIED BY …`.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::candidate::Candidate;
use super::extent;
use crate::redact::formats::built_in;
use crate::redact::values::secrecy::Secrecy;

static CLAUSE: LazyLock<Regex> = LazyLock::new(|| built_in(r"(?i-u)identified (?:with \w+ )?by "));

pub(super) fn find(text: &[u8]) -> impl Iterator<Item = Candidate> {
    CLAUSE.find_iter(text).filter_map(|clause| {
        // Prose has these words too, but no user just before them.
        let before = text[clause.start().saturating_sub(96)..clause.start()].to_ascii_lowercase();
        let is_statement = ["create user ", "alter user ", "grant "]
            .iter()
            .any(|start| memchr::memmem::find(&before, start.as_bytes()).is_some());
        if !is_statement {
            return None;
        }
        let start = clause.end();
        let bare =
            || start..start + extent::without_trailing(&text[start..start + extent::word(&text[start..])]);
        Some(Candidate::new(Secrecy::Named, extent::quoted_at(text, start).unwrap_or_else(bare)))
    })
}
