//! What an older server makes of `server/discover`, which some clients send before each call.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use onrecord_wire::{DISCOVER, Json, Message, declines_discovery};

/// On stdio a client takes silence or an exit for "no". Over HTTP it needs to be told.
pub(super) const DISCOVERY_WAIT: Duration = Duration::from_secs(3);
const NOT_KNOWN: &str = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}"#;

#[derive(Default)]
pub(super) struct Discovery {
    refusal: OnceLock<String>,
    was_silent: AtomicBool,
}

impl Discovery {
    /// The answer to repeat, once the server is known to be an older one.
    pub(super) fn refusal(&self) -> Option<&String> {
        self.refusal.get()
    }

    pub(super) fn note_answer(&self, answer: &str) {
        if Message::parse(answer).error_code().is_some_and(|code| declines_discovery(Some(code), None)) {
            _ = self.refusal.set(answer.to_owned());
        }
    }

    /// Returns the answer to give in its place. The first time, it may only have been slow to start.
    pub(super) fn note_silence(&self) -> &'static str {
        if self.was_silent.swap(true, Ordering::Relaxed) {
            self.note_answer(NOT_KNOWN);
        }
        NOT_KNOWN
    }
}

/// A well-formed probe, whose failure therefore says that the server is from before 2026-07-28.
pub(super) fn is_discovery(request: &Message<'_>) -> bool {
    let capabilities = request.meta.and_then(|meta| meta.get("io.modelcontextprotocol/clientCapabilities"));
    request.method.as_deref() == Some(DISCOVER) && capabilities.is_some_and(Json::is_object)
}
