//! A limit on the messages that are held while they wait, by their size.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const SIZE: u32 = 64 * 1024 * 1024;
/// So there are never more than 1,024.
const SMALLEST: u32 = SIZE / 1024;

pub(crate) struct Allowance(Arc<Semaphore>);

impl Default for Allowance {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(SIZE as usize)))
    }
}

impl Allowance {
    /// Waits for room, which is given back by dropping it.
    pub(crate) async fn take(&self, size: usize) -> Option<OwnedSemaphorePermit> {
        let size = u32::try_from(size).unwrap_or(SIZE).clamp(SMALLEST, SIZE);
        Arc::clone(&self.0).acquire_many_owned(size).await.ok()
    }

    /// Waits until no message is held.
    pub(crate) async fn unused(&self) {
        _ = self.0.acquire_many(SIZE).await;
    }
}
