//! The upstream's instructions and tool list, as they were last seen going by.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use http::HeaderValue;
use onrecord_wire::{Link, Listing, Pages, Payload, Role, TOOLS_LIST, cursor_in};
use parking_lot::Mutex;

/// A modern server tells of changes only those who subscribe.
const MAX_AGE: Duration = Duration::from_secs(300);

/// Is told what a server says of itself. It runs on the request path, so it must only hand that on.
pub type Observer = Box<dyn Fn(Seen) + Send + Sync>;

/// As JSON text.
#[derive(Hash)]
pub enum Seen {
    /// The result of `initialize` or `server/discover`.
    Hello(String),
    /// The result of each page of `tools/list`.
    Tools(Vec<String>),
}

#[derive(Default)]
pub(super) struct Catalog {
    pub(super) observer: OnceLock<Observer>,
    /// The latest call that asked for the instructions, and for the next page. 0 is none.
    hello_call: AtomicU64,
    page_call: AtomicU64,
    pub(super) revision: Mutex<Option<HeaderValue>>,
    pages: Mutex<Pages>,
    current: Mutex<Option<(Arc<Listing>, Instant)>>,
}

impl Catalog {
    pub(super) fn listing(&self) -> Option<Arc<Listing>> {
        let (listing, taken_at) = self.current.lock().clone()?;
        (taken_at.elapsed() < MAX_AGE).then_some(listing)
    }

    pub(super) fn keep(&self, listing: Listing) -> Arc<Listing> {
        Arc::clone(&self.current.lock().insert((listing.into(), Instant::now())).0)
    }

    pub(super) fn note_requests(&self, payload: &Payload<'_>, links: &[Link<'_>]) {
        for link in links {
            match link.method {
                Some("initialize" | "server/discover") => self.hello_call.store(link.call, Relaxed),
                Some(TOOLS_LIST) => {
                    let cursor =
                        payload.at(link.item).and_then(|request| cursor_in(request.params?, "cursor"));
                    let mut pages = self.pages.lock();
                    if cursor.is_none() {
                        *pages = Pages::default();
                    }
                    self.page_call
                        .store(if cursor.as_deref() == pages.cursor() { link.call } else { 0 }, Relaxed);
                }
                _ => {}
            }
        }
    }

    pub(super) fn note_answers(&self, payload: &Payload<'_>, links: &[Link<'_>]) {
        let is_change = |method: &str| method == "notifications/tools/list_changed";
        if payload.messages.iter().any(|message| message.method.as_deref().is_some_and(is_change)) {
            self.page_call.store(0, Relaxed);
            (*self.pages.lock(), *self.current.lock()) = Default::default();
        }
        let answer_to = |call: &AtomicU64| {
            let link =
                links.iter().find(|link| link.role == Role::Answer && link.call == call.load(Relaxed))?;
            payload.at(link.item)
        };
        if let Some(result) = answer_to(&self.hello_call).and_then(|answer| answer.result) {
            if let Some(revision) = result.get("protocolVersion") {
                *self.revision.lock() = revision.string().and_then(|revision| revision.parse().ok());
            }
            self.observer.get().inspect(|observer| observer(Seen::Hello(result.raw().to_owned())));
        }
        if let Some(Ok(Some(listing))) =
            answer_to(&self.page_call).map(|answer| self.pages.lock().add(answer))
        {
            self.observer.get().inspect(|observer| observer(Seen::Tools(listing.pages().to_vec())));
            self.keep(listing);
        }
    }
}
