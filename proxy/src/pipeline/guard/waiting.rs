//! Waiting for the ledger and the locks, without holding up other traffic.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use onrecord_guard::Ledger;
use onrecord_guard::locks::Locks;
use onrecord_guard::postgres::TIMEOUT;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

/// A database that hangs gets only these of the runtime's threads, since name lookups and `--sync` need some too.
static DATABASE_THREADS: Semaphore = Semaphore::const_new(128);

pub(super) async fn ask_ledger<T: Send + 'static, E: Display + Send + 'static>(
    ledger: Arc<Ledger>,
    work: impl FnOnce(&Ledger) -> Result<T, E> + Send + 'static,
) -> Result<T, String> {
    off_thread(ledger.is_remote(), move || work(&ledger)).await
}

/// A file lock answers at once, and needs no thread.
pub(super) async fn ask_locks<T: Send + 'static>(
    locks: &Locks,
    work: impl FnOnce(&Locks) -> std::io::Result<T> + Send + 'static,
) -> Result<T, String> {
    if !locks.is_remote() {
        return work(locks).map_err(|cause| cause.to_string());
    }
    let locks = locks.clone();
    off_thread(true, move || work(&locks)).await
}

/// A lock that is taken cannot be awaited, so it is tried this often.
pub(super) fn retry_interval(locks: &Locks) -> Duration {
    Duration::from_millis(if locks.is_remote() { 50 } else { 15 })
}

async fn off_thread<T: Send + 'static, E: Display + Send + 'static>(
    is_remote: bool,
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, String> {
    let mut thread = None;
    if is_remote {
        let free = tokio::time::timeout(TIMEOUT, DATABASE_THREADS.acquire()).await;
        thread = Some(free.map_err(|_| "too many calls are waiting for the store")?);
    }
    let outcome = spawn_blocking(move || {
        let _thread = thread;
        work()
    });
    outcome.await.map_err(|stopped| stopped.to_string())?.map_err(|cause| cause.to_string())
}
