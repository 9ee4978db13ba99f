//! What has been worked out about runs, for as long as they stay the same.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::SystemTime;

use onrecord_recorder::Run;
use parking_lot::Mutex;
use serde_json::Value;

use crate::Fault;
use crate::timeline::{Aside, Reading};

#[derive(Default)]
pub(crate) struct Caches {
    pub(crate) summaries: Cache<Value, 2000>,
    pub(crate) lint: Cache<Value, 4>,
    pub(crate) asides: Cache<Vec<Aside>, 4>,
    pub(crate) readings: Cache<Mutex<Reading>, 4>,
}

/// The size and time of each file.
type Stamp = Vec<(u64, Option<SystemTime>)>;

/// Keeps the `N` runs that were last asked for.
pub(crate) struct Cache<T, const N: usize>(Mutex<VecDeque<(String, Stamp, Arc<T>)>>);

impl<T, const N: usize> Default for Cache<T, N> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T, const N: usize> Cache<T, N> {
    /// Made again once any of the run's files has changed.
    pub(crate) fn get(&self, run: &Run, make: impl FnOnce() -> Result<T, Fault>) -> Result<Arc<T>, Fault> {
        let files = std::fs::read_dir(run.folder())?.flatten().filter_map(|file| file.metadata().ok());
        self.stamped(run, files.map(|facts| (facts.len(), facts.modified().ok())).collect(), make)
    }

    /// For what follows the run as it grows. It is made again only for a new run of the same name.
    pub(crate) fn lasting(&self, run: &Run, make: impl FnOnce() -> T) -> Result<Arc<T>, Fault> {
        self.stamped(run, vec![(0, std::fs::metadata(run.folder())?.created().ok())], || Ok(make()))
    }

    fn stamped(
        &self,
        run: &Run,
        stamp: Stamp,
        make: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<Arc<T>, Fault> {
        let name = run.name();
        let known = self
            .0
            .lock()
            .iter()
            .find(|(key, then, _)| *key == name && *then == stamp)
            .map(|(.., value)| Arc::clone(value));
        let value = known.map_or_else(|| make().map(Arc::new), Ok)?;
        let mut entries = self.0.lock();
        entries.retain(|(key, ..)| *key != name);
        entries.truncate(N - 1);
        entries.push_front((name, stamp, Arc::clone(&value)));
        Ok(value)
    }
}
