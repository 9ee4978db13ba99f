//! The local web page: the files in `page/`, built into the binary, and the JSON that they ask for.
//!
//! This crate is a part of the `onrecord` binary. Neither it nor its routes are a stable interface.

mod cache;
mod call;
mod fault;
mod labelling;
mod overview;
mod query;
mod routes;
mod server;
mod timeline;

use onrecord_guard::Ledger;
use onrecord_guard::locks::Locks;
use onrecord_recorder::Home;
use onrecord_recorder::redact::Redactor;

pub use server::Server;

/// All that the page shows.
pub struct Viewer {
    home: Home,
    ledger: Ledger,
    locks: Locks,
    redactor: Redactor,
    caches: cache::Caches,
}

impl Viewer {
    pub fn new(home: Home, ledger: Ledger, locks: Locks, redactor: Redactor) -> Self {
        Self { home, ledger, locks, redactor, caches: cache::Caches::default() }
    }
}
