//! Work on other cores that is handed over in order, and never gets far ahead of whoever takes it.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, LazyLock};
use std::thread;

/// Past this, the one thread that takes the results is the limit.
const MAX_THREADS: usize = 4;

pub(crate) fn threads() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    MAX_THREADS.min(*CORES)
}

/// `work(0)`, `work(1)` and so on, up to `count`. Each thread holds one result, and ends with the iterator.
pub(crate) fn map<T: Send + 'static>(
    count: usize,
    threads: usize,
    work: impl Fn(usize) -> T + Send + Sync + 'static,
) -> impl Iterator<Item = T> {
    let (work, threads) = (Arc::new(work), if count > 1 { threads.min(count) } else { 0 });
    let start = |first: usize| {
        let ((sender, receiver), work) = (sync_channel(0), Arc::clone(&work));
        let take_turns = move || (first..count).step_by(threads).try_for_each(|job| sender.send(work(job)));
        // If no thread can be had, its channel is closed, and its jobs are done when they are asked for.
        _ = thread::Builder::new().spawn(take_turns);
        receiver
    };
    let workers: Vec<Receiver<T>> = (0..threads).map(start).collect();
    (0..count).map(move |job| {
        let done = job.checked_rem(threads).and_then(|turn| workers[turn].recv().ok());
        done.unwrap_or_else(|| work(job))
    })
}
