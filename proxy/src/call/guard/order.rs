//! The queue in which calls that came as lines wait, so that they reach the upstream in the order of their coming.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Queue(Arc<Mutex<Places>>);

type Places = BTreeMap<u64, Option<Waker>>;

/// Dropping it lets the next call go.
pub(in crate::call) struct Place {
    places: Arc<Mutex<Places>>,
    number: u64,
}

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// The place is fixed here, and not when some thread first waits in it.
    pub(super) fn join(&self) -> Place {
        let mut places = self.0.lock();
        let number = places.last_key_value().map_or(0, |(last, _)| last + 1);
        places.insert(number, None);
        Place { places: Arc::clone(&self.0), number }
    }
}

impl Place {
    pub(super) async fn reach_front(&self) {
        poll_fn(|context| {
            let mut places = self.places.lock();
            if places.keys().next() == Some(&self.number) {
                return Poll::Ready(());
            }
            places.insert(self.number, Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut places = self.places.lock();
        places.remove(&self.number);
        if let Some(next) = places.values_mut().next().and_then(Option::take) {
            next.wake();
        }
    }
}
