//! Saying why a call has no single reading.

use std::borrow::Cow;

use onrecord_wire::reply::{Refusal, RefusalCode};

/// Why a call has no single reading. It completes "… could be read in more than one way: ".
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unclear(pub(crate) String);

impl Unclear {
    pub(crate) fn refusal(self, what: &str) -> Refusal {
        let reason =
            format!("{what} could be read in more than one way: {}. Correct that and send it again.", self.0);
        Refusal::new(RefusalCode::Ambiguous, reason)
    }
}

/// The agent's own text, short enough to quote back to it.
pub(crate) fn brief(text: &str) -> Cow<'_, str> {
    onrecord_wire::text::clipped(text, 200)
}
