//! The secrets that traffic has shown. Each message may bring a new one, so adding one must cost little.
//!
//! An automaton would have to be built anew each time. This is an index of short pieces, which takes one more secret
//! in constant time. A search looks up every `STRIDE`th piece of the text, so each secret is filed under `STRIDE`
//! neighbouring pieces.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::secret::{Found, MIN_LEARNED_LENGTH};
use super::spellings::{Spelled, spellings};

/// Older secrets make way for newer ones. In its own place an old one is still redacted.
const MAX_SECRETS: usize = 256;
const MAX_LENGTH: usize = 4096;

const PIECE: usize = 4;
const STRIDE: usize = MIN_LEARNED_LENGTH - PIECE + 1;

/// A spelling, and where in it a piece is.
type Entry = (Arc<Spelled>, usize);

#[derive(Default)]
pub(super) struct Learned {
    /// The oldest first, each with its spellings.
    secrets: VecDeque<Vec<Arc<Spelled>>>,
    index: HashMap<[u8; PIECE], Vec<Entry>>,
}

impl Learned {
    /// Returns whether it was taken.
    pub(super) fn add(&mut self, secret: &str, mark: &str) -> bool {
        if !(MIN_LEARNED_LENGTH..=MAX_LENGTH).contains(&secret.len()) {
            return false;
        }
        if self.secrets.len() == MAX_SECRETS {
            self.forget_oldest();
        }
        let spellings: Vec<_> = spellings(secret, mark).into_iter().map(Arc::new).collect();
        for spelled in &spellings {
            for (piece, offset) in pieces(spelled) {
                self.index.entry(piece).or_default().push((Arc::clone(spelled), offset));
            }
        }
        self.secrets.push_back(spellings);
        true
    }

    fn forget_oldest(&mut self) {
        for spelled in self.secrets.pop_front().unwrap_or_default() {
            for (piece, _) in pieces(&spelled) {
                let Some(entries) = self.index.get_mut(&piece) else { continue };
                entries.retain(|(other, _)| !Arc::ptr_eq(other, &spelled));
                if entries.is_empty() {
                    self.index.remove(&piece);
                }
            }
        }
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &Spelled> {
        self.secrets.iter().flatten().map(Arc::as_ref)
    }

    pub(super) fn find(&self, text: &[u8]) -> Vec<Found> {
        let mut found = Vec::new();
        if self.index.is_empty() {
            return found;
        }
        for (step, chunk) in text.chunks(STRIDE).enumerate() {
            let Some(entries) = chunk.first_chunk().and_then(|piece| self.index.get(piece)) else { continue };
            for (spelled, offset) in entries {
                if let Some(start) = (step * STRIDE).checked_sub(*offset)
                    && text[start..].starts_with(spelled.text.as_bytes())
                {
                    found.push(Found { span: start..start + spelled.text.len(), mark: spelled.mark.clone() });
                }
            }
        }
        found
    }
}

/// From its end, since the secrets of one service often start alike.
fn pieces(spelled: &Spelled) -> impl Iterator<Item = ([u8; PIECE], usize)> {
    let windows = spelled.text.as_bytes().windows(PIECE).enumerate().rev().take(STRIDE);
    windows.filter_map(|(offset, piece)| Some((*piece.first_chunk()?, offset)))
}
