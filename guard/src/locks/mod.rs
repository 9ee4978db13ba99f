//! Locks between processes, in files or in a database. Either frees a lock when its process dies, so none is ever stale.

mod files;
mod holder;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::postgres::{AdvisoryLocks, Lease};
use files::{FileLock, FileLocks};
pub use holder::Holder;

#[derive(Clone)]
pub struct Locks(Backend);

#[derive(Clone)]
enum Backend {
    Files(FileLocks),
    Database(Arc<AdvisoryLocks>),
}

/// Frees the lock when it is dropped.
#[derive(Debug)]
pub struct Held(Lock);

#[derive(Debug)]
enum Lock {
    File { _lock: FileLock },
    Lease(Arc<Lease>),
}

impl Held {
    /// False once a database's lock may have gone with its connection. This never waits.
    pub fn is_held(&self) -> bool {
        match &self.0 {
            Lock::File { .. } => true,
            Lock::Lease(lease) => lease.is_held(),
        }
    }

    fn file(_lock: FileLock) -> Self {
        Self(Lock::File { _lock })
    }

    fn lease(lease: Arc<Lease>) -> Self {
        Self(Lock::Lease(lease))
    }
}

impl Locks {
    /// `folder` must exist before a lock is taken.
    pub fn new(folder: PathBuf) -> Self {
        Self(Backend::Files(FileLocks::new(folder)))
    }

    pub(crate) fn advisory(locks: Arc<AdvisoryLocks>) -> Self {
        Self(Backend::Database(locks))
    }

    /// Whether taking and listing wait for a network.
    pub fn is_remote(&self) -> bool {
        matches!(self.0, Backend::Database(_))
    }

    /// Takes the lock, or joins its holder if that is the same owner. Else says who holds it, if that can be told now.
    pub fn share(&self, key: &str, us: &Holder) -> io::Result<Result<Held, Option<Holder>>> {
        Ok(match &self.0 {
            Backend::Files(files) => files.share(key, us)?.map(Held::file),
            Backend::Database(locks) => locks.share(key, us).map_err(io::Error::other)?.map(Held::lease),
        })
    }

    /// Takes a lock that nobody shares and nobody lists.
    pub fn exclusive(&self, key: &str) -> io::Result<Option<Held>> {
        Ok(match &self.0 {
            Backend::Files(files) => files.exclusive(key)?.map(Held::file),
            Backend::Database(locks) => locks.exclusive(key).map_err(io::Error::other)?.map(Held::lease),
        })
    }

    /// The oldest first.
    pub fn list(&self) -> io::Result<Vec<Holder>> {
        let mut holders = match &self.0 {
            Backend::Files(files) => files.list()?,
            Backend::Database(locks) => locks.list().map_err(io::Error::other)?,
        };
        holders.sort_by_key(|holder| holder.since);
        Ok(holders)
    }
}
