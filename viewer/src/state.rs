//! What every route reads from.

use onrecord_guard::Ledger;
use onrecord_guard::locks::Locks;
use onrecord_recorder::Home;
use onrecord_recorder::redact::Redactor;

use crate::cache::Caches;

/// All that the page shows.
pub struct Viewer {
    pub(crate) home: Home,
    pub(crate) ledger: Ledger,
    pub(crate) locks: Locks,
    pub(crate) redactor: Redactor,
    pub(crate) caches: Caches,
}

impl Viewer {
    pub fn new(home: Home, ledger: Ledger, locks: Locks, redactor: Redactor) -> Self {
        Self { home, ledger, locks, redactor, caches: Caches::default() }
    }
}
