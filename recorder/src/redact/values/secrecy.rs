//! Which values a place makes secret.

use super::guessing::{is_generated, is_unguessable};
use super::ordinary::{is_location, is_message, is_object_name, is_stand_in};
use crate::redact::secret::{MARK_START, MIN_LEARNED_LENGTH};

/// The less a place says, the more the value itself must look like a secret. From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Secrecy {
    /// One that was drawn at random: `?key=`.
    IfGenerated,
    /// One that cannot be guessed: a `token` may also be a coin or a piece of text.
    IfUnguessable,
    /// One long word: `access_token`, but not the count in `ACCESS_TOKENS=40`.
    IfLong,
    /// Any but a stand-in, a message or a location: `password`.
    Named,
    /// Any at all, since the data says so.
    Marked,
}

impl Secrecy {
    pub(crate) fn covers(self, value: &str) -> bool {
        if value.is_empty() || value.starts_with(MARK_START) {
            return false;
        }
        let looks_secret = match self {
            Self::Marked => return true,
            Self::Named => !matches!(value.as_bytes(), [b'0'..=b'9']) && !is_message(value),
            Self::IfLong => value.len() >= MIN_LEARNED_LENGTH && !value.contains(' '),
            Self::IfUnguessable => is_unguessable(value) && !is_object_name(value),
            Self::IfGenerated => value.len() >= 16 && is_generated(value) && !is_object_name(value),
        };
        looks_secret && !is_stand_in(value) && !is_location(value)
    }
}
