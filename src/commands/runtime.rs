//! Running a command that waits.

use std::pin::Pin;

use anyhow::{Context, Result};
use tokio::runtime::Builder;

use super::Exit;

pub(super) fn block_on(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    on_threads(1, work)
}

/// 0 is one for each core.
pub(super) fn on_threads(threads: u16, work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    run(threads, Box::pin(work))
}

/// Not generic, so that the scheduler is compiled once.
fn run(threads: u16, work: Pin<Box<dyn Future<Output = Result<Exit>> + '_>>) -> Result<Exit> {
    let mut builder = if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    if threads > 1 {
        builder.worker_threads(threads.into());
    }
    let runtime = builder.enable_all().build().context("cannot start")?;
    let outcome = runtime.block_on(work);
    // A thread that reads a terminal would keep an orderly shutdown waiting for a key.
    runtime.shutdown_background();
    outcome
}
