//! What happens to every message, whichever door it came through: it is recorded, and only then passed on.

mod mcp;
mod readable;
mod rest;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use onrecord_recorder::journal::{Entry, Journal, Ticket, Unwritten};
use onrecord_recorder::redact::Redactor;
use onrecord_wire::Pairing;
use onrecord_wire::reply::{RefusalCode, Stop};
use parking_lot::Mutex;

pub(crate) use mcp::{Course, Sighting, Stopped, Withheld};
pub(crate) use readable::Readable;
pub(crate) use rest::RestCall;

pub struct Pipeline {
    journal: Arc<Journal>,
    pairing: Mutex<Pairing>,
    last_exchange: AtomicU64,
    max_message: usize,
}

/// Leave to send one request upstream. Only this module can make one, and only for a recorded request.
#[derive(Debug)]
pub(crate) struct Permit(());

impl Pipeline {
    pub fn new(journal: Journal, max_message: usize) -> Self {
        let (pairing, last_exchange) = Default::default();
        Self { journal: Arc::new(journal), pairing, last_exchange, max_message }
    }

    /// Ends the journal. Nothing passes afterwards.
    pub fn seal(&self, why: &str) {
        if let Err(cause) = self.journal.seal(why) {
            tracing::error!("cannot seal {}: {cause}", self.journal.path().display());
        }
    }

    pub(crate) fn max_message(&self) -> usize {
        self.max_message
    }

    pub(crate) fn redactor(&self) -> &Redactor {
        self.journal.redactor()
    }

    pub(crate) fn new_exchange(&self) -> u64 {
        self.last_exchange.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) async fn record(&self, entry: &Entry<'_>) -> Result<(), Unwritten> {
        self.settle(self.journal.queue(entry), entry.exchange.is_some()).await
    }

    /// For what has already happened and cannot wait, as in a destructor. Nothing is passed on after it.
    pub(crate) fn record_now(&self, entry: &Entry<'_>) {
        _ = self.journal.commit(&self.journal.queue(entry));
    }

    /// Waits until an entry is in the journal. A listener lets its other exchanges queue theirs first,
    /// so that they share one write.
    async fn settle(&self, ticket: Ticket, has_company: bool) -> Result<(), Unwritten> {
        if has_company {
            tokio::task::yield_now().await;
        }
        self.journal.commit(&ticket)?;
        if !self.journal.is_synced() {
            return Ok(());
        }
        let journal = Arc::clone(&self.journal);
        let synced = tokio::task::spawn_blocking(move || journal.sync(&ticket)).await;
        synced.unwrap_or_else(|stopped| Err(Unwritten::from(&stopped.into())))
    }

    fn too_large(&self) -> Stop {
        let reason = format!(
            "the request is larger than the limit of {} bytes (--max-message). Send less in each call.",
            self.max_message
        );
        Stop::refused(RefusalCode::TooLarge, reason)
    }
}

fn unrecorded(cause: &Unwritten) -> Stop {
    let reason = format!(
        "the call could not be written to the record ({cause}). This is no fault of the call or the upstream. \
         Tell the user, and try again once that is mended."
    );
    Stop::refused(RefusalCode::Unrecorded, reason)
}

pub(crate) fn unrecorded_answer(cause: &Unwritten) -> Stop {
    Stop::Unknown(format!("its answer could not be written to the record ({cause})"))
}
