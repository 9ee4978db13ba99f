//! What happens to every message, whichever door it came through: it is recorded and guarded, and only then passed on.

mod guard;
mod mcp;
mod metrics;
mod readable;
mod rest;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use onrecord_recorder::journal::{Entry, Journal, Party, Ticket, Unwritten};
use onrecord_recorder::redact::Redactor;
use onrecord_wire::Pairing;
use onrecord_wire::reply::{Refusal, RefusalCode, Stop};
use parking_lot::Mutex;

pub(crate) use guard::{ERRAND_TIMEOUT, Runner, is_credential};
pub use guard::{GuardSettings, Identity, LockSettings, credential_in_query};
pub(crate) use mcp::{
    Admission, Courier, Course, Listing, RpcErrands, Sighting, Stopped, Withheld, answer_in, fetch_pages,
    own_request,
};
pub use mcp::{Observer, Seen};
pub(crate) use metrics::Metrics;
pub(crate) use readable::Readable;
pub(crate) use rest::{RestCall, answer, http_request, http_response};

/// Larger bodies would gain nothing from sharing a write, and would pile up in its buffer.
const MAX_SHARING_A_WRITE: u64 = 64 * 1024;

pub struct Pipeline {
    journal: Arc<Journal>,
    guard: Option<Arc<guard::Guard>>,
    pairing: Mutex<Pairing>,
    in_flight: mcp::InFlight,
    last_exchange: AtomicU64,
    max_message: usize,
    /// Who is at the door: an agent, or the proxy's own client.
    origin: Party,
    acting_for: Mutex<Option<Arc<str>>>,
    metrics: Option<Arc<Metrics>>,
}

/// Leave to send one request upstream. Only this module can make one, for a request that is recorded and cleared.
pub(crate) struct Permit {
    _place: Option<guard::Place>,
}

impl Permit {
    fn new() -> Self {
        Self { _place: None }
    }
}

impl Pipeline {
    pub fn new(journal: Journal, max_message: usize, guard: Option<GuardSettings>, origin: Party) -> Self {
        let (pairing, in_flight, last_exchange, acting_for) = Default::default();
        let guard = guard.map(|settings| Arc::new(guard::Guard::new(settings)));
        Self {
            journal: Arc::new(journal),
            guard,
            pairing,
            in_flight,
            last_exchange,
            max_message,
            origin,
            acting_for,
            metrics: None,
        }
    }

    /// Adds `send_feedback` to the upstream's tools.
    pub fn offer_feedback(&mut self) {
        self.in_flight.feedback = Some(Default::default());
    }

    pub fn observe(&mut self, observer: Observer) {
        self.in_flight.catalog.observer = Some(observer);
    }

    /// Makes the proxy's own client act as this owner from now on.
    pub fn act_for(&self, owner: &str) {
        *self.acting_for.lock() = Some(owner.into());
    }

    /// Adds a line to the record that belongs to no call.
    pub fn note(&self, note: &str) {
        self.record_now(&Entry::note(note, &[]));
    }

    /// Ends the journal. Nothing passes afterwards.
    pub fn seal(&self, why: &str) {
        if let Err(cause) = self.journal.seal(why) {
            tracing::error!("cannot seal {}: {cause}", self.journal.path().display());
        }
    }

    /// Starts to count.
    pub(crate) fn measure(&mut self, metrics: Arc<Metrics>) {
        self.metrics = Some(metrics);
    }

    pub(crate) fn metrics(&self) -> Option<&Arc<Metrics>> {
        self.metrics.as_ref()
    }

    pub(crate) fn max_message(&self) -> usize {
        self.max_message
    }

    pub(crate) fn has_rules(&self) -> bool {
        self.guard.as_ref().is_some_and(|guard| guard.has_rules())
    }

    pub fn redactor(&self) -> &Redactor {
        self.journal.redactor()
    }

    pub(crate) fn new_exchange(&self) -> u64 {
        self.last_exchange.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) async fn record(&self, entry: &Entry<'_>) -> Result<(), Unwritten> {
        let is_small = entry.body.is_none_or(|body| body.size <= MAX_SHARING_A_WRITE);
        self.settle(self.queue(entry), entry.exchange.is_some() && is_small).await
    }

    /// For what has already happened and cannot wait, as in a destructor. Nothing is passed on after it.
    pub(crate) fn record_now(&self, entry: &Entry<'_>) {
        _ = self.commit(&self.queue(entry));
    }

    fn queue(&self, entry: &Entry<'_>) -> Ticket {
        self.metrics.iter().for_each(|metrics| metrics.count(entry));
        self.journal.queue(entry)
    }

    fn commit(&self, ticket: &Ticket) -> Result<(), Unwritten> {
        let outcome = self.journal.commit(ticket);
        self.metrics.iter().for_each(|metrics| metrics.count_write(outcome.is_ok()));
        outcome
    }

    /// Waits until an entry is in the journal. A listener lets its other exchanges queue theirs first,
    /// so that they share one write.
    async fn settle(&self, ticket: Ticket, has_company: bool) -> Result<(), Unwritten> {
        if has_company {
            tokio::task::yield_now().await;
        }
        self.commit(&ticket)?;
        if !self.journal.is_synced() {
            return Ok(());
        }
        let journal = Arc::clone(&self.journal);
        let synced = tokio::task::spawn_blocking(move || journal.sync(&ticket)).await;
        synced.unwrap_or_else(|stopped| Err(Unwritten::from(&stopped.into())))
    }

    fn acting_for(&self) -> Option<Arc<str>> {
        (self.origin == Party::Proxy).then(|| self.acting_for.lock().clone()).flatten()
    }

    /// Says on stderr what the model was told. The proxy's own client reports for itself.
    fn tell_person(&self, refusal: &Refusal, is_dropped: bool, is_audit: bool) {
        // On a full disk, stderr may be on it too.
        if self.origin == Party::Proxy || refusal.code == RefusalCode::Unrecorded {
            return;
        }
        let verb = if is_audit {
            "would refuse"
        } else if is_dropped {
            "dropped"
        } else {
            "refused"
        };
        let first_sentence = refusal.reason.split(". ").next().unwrap_or("");
        let note = refusal.note.as_ref().map(|note| format!("; {note}")).unwrap_or_default();
        self.warn(
            &format!("{verb} ({})", refusal.code.as_str()),
            &format!("{}{note}", first_sentence.trim_end_matches('.')),
        );
    }

    fn warn(&self, what: &str, why: &str) {
        tracing::warn!("{what}: {}", self.redactor().text(why));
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
