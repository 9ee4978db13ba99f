//! A limit on the messages that are held while they wait, by their size.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const SIZE: u32 = 64 * 1024 * 1024;
const MAX_COUNT: u32 = 1024;

#[derive(Clone)]
pub(crate) struct Allowance(Arc<Semaphore>);

impl Default for Allowance {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(SIZE as usize)))
    }
}

impl Allowance {
    /// Waits for room, which is given back by dropping it.
    pub(crate) async fn take(&self, size: usize) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.0).acquire_many_owned(counted(size)).await.ok()
    }

    pub(crate) fn try_take(&self, size: usize) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.0).try_acquire_many_owned(counted(size)).ok()
    }

    /// Waits until no message is held.
    pub(crate) async fn unused(&self) {
        _ = self.0.acquire_many(SIZE).await;
    }
}

fn counted(size: usize) -> u32 {
    u32::try_from(size).unwrap_or(SIZE).clamp(SIZE / MAX_COUNT, SIZE)
}
