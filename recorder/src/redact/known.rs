//! Secrets that are searched for by value: those that were declared, and those that were learned.

use std::fmt;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use super::learned::Learned;
use super::secret::{Found, MIN_DECLARED_LENGTH};
use super::spellings::{Spelled, spellings};
use super::values::guessing::is_word;

#[derive(Default)]
pub(super) struct Known {
    declared: Vec<Spelled>,
    /// Of the declared ones. They are few and seldom change, and every message is searched for them.
    searcher: Option<AhoCorasick>,
    learned: Learned,
    generation: u64,
    /// Whether JSON may spell one of them with escapes.
    has_escapable: bool,
}

impl Known {
    pub(super) fn declare(&mut self, secret: &str, mark: &str) {
        if self.declared.iter().any(|spelled| spelled.text == secret) {
            return;
        }
        self.declared.extend(spellings(secret, mark));
        let texts = self.declared.iter().map(|spelled| &spelled.text);
        // Building fails only past billions of bytes.
        if let Ok(searcher) = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts) {
            self.searcher = Some(searcher);
        }
        self.note_addition(secret);
    }

    pub(super) fn learn(&mut self, secret: &str, mark: &str) {
        if self.learned.add(secret, mark) {
            self.note_addition(secret);
        }
    }

    fn note_addition(&mut self, secret: &str) {
        self.has_escapable |= secret.bytes().any(|byte| byte < b' ' || b"\"\\".contains(&byte));
        self.generation += 1;
    }

    pub(super) fn has(&self, secret: &str) -> bool {
        self.find(secret.as_bytes()).iter().any(|found| found.span.len() == secret.len())
    }

    /// It changes whenever a secret is added.
    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    pub(super) fn may_be_in(&self, text: &[u8]) -> bool {
        self.searcher.as_ref().is_some_and(|searcher| searcher.is_match(text))
            || (self.has_escapable && text.contains(&b'\\'))
            || !self.learned.find(text).is_empty()
    }

    pub(super) fn find(&self, text: &[u8]) -> Vec<Found> {
        let mut found = self.learned.find(text);
        for hit in self.searcher.iter().flat_map(|searcher| searcher.find_iter(text)) {
            let spelled = &self.declared[hit.pattern().as_usize()];
            if !(is_word(&spelled.text) && is_inside_name(text, hit.range())) {
                found.push(Found { span: hit.range(), mark: spelled.mark.clone() });
            }
        }
        found
    }

    /// Where a secret starts that more text might complete. Its first three bytes are too common to count.
    pub(super) fn unfinished(&self, text: &[u8]) -> Option<usize> {
        let start_of = |spelled: &Spelled| {
            let spelling = spelled.text.as_bytes();
            let tail = text.len().saturating_sub(spelling.len() - 1);
            let mut starts = memchr::memchr_iter(spelling[0], &text[tail..]).map(|at| tail + at);
            starts.find(|&start| {
                text.len() - start >= MIN_DECLARED_LENGTH && spelling.starts_with(&text[start..])
            })
        };
        self.declared.iter().chain(self.learned.spellings()).filter_map(start_of).min()
    }
}

/// The word `postgres` is no secret in `postgres_execute`, even where it is a declared password.
fn is_inside_name(text: &[u8], span: Range<usize>) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let continues_name = match &text[..span.start] {
        // The end of an escape, or a short flag.
        [.., b'\\' | b'-', b'a'..=b'z'] | [.., b'%', _, _] => false,
        before => before.last().is_some_and(is_in_name),
    };
    continues_name || text.get(span.end).is_some_and(is_in_name)
}

impl fmt::Debug for Known {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Known")
    }
}
