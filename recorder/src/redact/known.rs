//! Secrets that are known by value, in each spelling that they travel in.

use std::collections::VecDeque;
use std::fmt;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use onrecord_wire::json::quote;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::secret::{Found, MIN_DECLARED_LENGTH};

/// Secrets learned from traffic make way for newer ones. Under its own name an old one is still redacted.
const MAX_LEARNED: usize = 256;
const MAX_LEARNED_LENGTH: usize = 4096;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

struct Secret {
    /// The secret itself comes first.
    spellings: Vec<String>,
    mark: String,
}

#[derive(Default)]
pub(super) struct Known {
    declared: Vec<Secret>,
    learned: VecDeque<Secret>,
    /// All spellings, and the mark for each. Built once for a message, however many secrets it teaches.
    searcher: Option<(AhoCorasick, Vec<String>)>,
    is_stale: bool,
    generation: u64,
    /// Whether JSON may spell one of them with escapes.
    has_escapable: bool,
}

impl Known {
    pub(super) fn declare(&mut self, secret: &str, mark: String) {
        self.declared.push(Secret::new(secret, mark));
        self.is_stale = true;
        self.settle();
    }

    pub(super) fn learn(&mut self, secret: &str, mark: String) {
        if secret.len() <= MAX_LEARNED_LENGTH {
            self.learned.truncate(MAX_LEARNED - 1);
            self.learned.push_front(Secret::new(secret, mark));
            self.is_stale = true;
        }
    }

    pub(super) fn has(&self, secret: &str) -> bool {
        self.all().any(|known| known.spellings[0] == secret)
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    /// Takes what was learned into the search, and returns the generation that the search is now at.
    pub(super) fn settle(&mut self) -> u64 {
        if std::mem::take(&mut self.is_stale) {
            let spellings = self.all().flat_map(|secret| &secret.spellings);
            let marks =
                self.all().flat_map(|secret| secret.spellings.iter().map(|_| secret.mark.clone())).collect();
            // Building fails only past billions of bytes, far beyond the limits above.
            if let Ok(searcher) =
                AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings)
            {
                self.searcher = Some((searcher, marks));
            }
            let is_escapable = |byte: u8| byte < b' ' || b"\"\\".contains(&byte);
            let has_escapable = self.all().any(|secret| secret.spellings[0].bytes().any(is_escapable));
            self.has_escapable = has_escapable;
            self.generation += 1;
        }
        self.generation
    }

    pub(super) fn may_be_in(&self, text: &[u8]) -> bool {
        self.searcher.as_ref().is_some_and(|(searcher, _)| searcher.is_match(text))
            || (self.has_escapable && text.contains(&b'\\'))
    }

    pub(super) fn find(&self, text: &[u8]) -> Vec<Found> {
        let Some((searcher, marks)) = &self.searcher else { return Vec::new() };
        searcher
            .find_iter(text)
            .map(|hit| Found { span: hit.range(), mark: marks[hit.pattern().as_usize()].clone() })
            .collect()
    }

    /// Where a secret starts that more text might complete. Its first three bytes are too common to count.
    pub(super) fn unfinished(&self, text: &[u8]) -> Option<usize> {
        let start_of = |spelling: &String| {
            let (spelling, tail) = (spelling.as_bytes(), text.len().saturating_sub(spelling.len() - 1));
            let mut starts = memchr::memchr_iter(spelling[0], &text[tail..]).map(|at| tail + at);
            starts.find(|&start| {
                text.len() - start >= MIN_DECLARED_LENGTH && spelling.starts_with(&text[start..])
            })
        };
        self.all().flat_map(|secret| &secret.spellings).filter_map(start_of).min()
    }

    fn all(&self) -> impl Iterator<Item = &Secret> {
        self.declared.iter().chain(&self.learned)
    }
}

impl Secret {
    fn new(secret: &str, mark: String) -> Self {
        let quoted = quote(secret);
        let escaped = &quoted[1..quoted.len() - 1];
        let encoded = utf8_percent_encode(secret, RESERVED).to_string();
        let mut spellings = vec![secret.to_owned()];
        for spelling in [
            escaped.to_owned(),
            escaped.replace('/', "\\/"),
            encoded.replace("%20", "+"),
            encoded.replace("%2F", "/"),
            encoded,
            STANDARD_NO_PAD.encode(secret),
        ] {
            if !spellings.contains(&spelling) {
                spellings.push(spelling);
            }
        }
        Self { spellings, mark }
    }
}

impl fmt::Debug for Known {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Known({} secrets)", self.all().count())
    }
}
