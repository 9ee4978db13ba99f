//! Locks between processes. The system frees a file lock when its process dies, so none is ever stale.
//!
//! A lock is three files. Its holders share a lock on `KEY.lock`; `KEY.holder` says who they are; and whoever reads
//! or changes either has `KEY.gate` to itself for that moment.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Locks {
    folder: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Holder {
    /// What is locked, in words that hold no secret.
    pub lock: String,
    pub owner: String,
    /// The run and process that took it first.
    pub run: String,
    pub pid: u32,
    pub since: Timestamp,
}

/// Frees the lock when it is dropped.
#[derive(Debug)]
pub struct Held(File);

impl Drop for Held {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the descriptor.
        _ = self.0.unlock();
    }
}

impl Locks {
    /// `folder` must exist before a lock is taken.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Takes the lock, or joins its holder if that is the same owner. Else says who holds it, if that can be told now.
    pub fn share(&self, key: &str, us: &Holder) -> io::Result<Result<Held, Option<Holder>>> {
        let Some(_gate) = self.try_exclusive(key, "gate")? else { return Ok(Err(None)) };
        match self.holder(key)? {
            Some(holder) if holder.owner != us.owner => return Ok(Err(Some(holder))),
            Some(_) => {}
            None => fs::write(self.path(key, "holder"), serde_json::to_vec(us)?)?,
        }
        let file = self.open(key, "lock")?;
        file.try_lock_shared().map_err(io::Error::from)?;
        Ok(Ok(Held(file)))
    }

    /// Takes a lock that nobody shares and nobody lists.
    pub fn exclusive(&self, key: &str) -> io::Result<Option<Held>> {
        self.try_exclusive(key, "turn")
    }

    pub fn list(&self) -> io::Result<Vec<Holder>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut holders = Vec::new();
        for entry in entries {
            if let Some(key) = entry?.file_name().to_string_lossy().strip_suffix(".holder") {
                let gate = Held(self.open(key, "gate")?);
                gate.0.lock()?;
                holders.extend(self.holder(key)?);
            }
        }
        holders.sort_by_key(|holder| holder.since);
        Ok(holders)
    }

    fn holder(&self, key: &str) -> io::Result<Option<Holder>> {
        if self.try_exclusive(key, "lock")?.is_some() {
            return Ok(None);
        }
        Ok(Some(serde_json::from_slice(&fs::read(self.path(key, "holder"))?)?))
    }

    fn try_exclusive(&self, key: &str, extension: &str) -> io::Result<Option<Held>> {
        let file = self.open(key, extension)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Held(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn open(&self, key: &str, extension: &str) -> io::Result<File> {
        File::options().read(true).write(true).create(true).truncate(false).open(self.path(key, extension))
    }

    fn path(&self, key: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{key}.{extension}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_owner_shares_a_lock_until_its_last_holder_lets_go() {
        let folder = tempfile::tempdir().unwrap();
        let locks = Locks::new(folder.path().to_owned());
        let take =
            |owner: &str| locks.share("key", &Holder { owner: owner.into(), ..Holder::default() }).unwrap();
        let (first, second) = (take("a").unwrap(), take("a").unwrap());
        drop(first);
        assert_eq!(take("b").unwrap_err().unwrap().owner, "a");
        assert_eq!(locks.list().unwrap().len(), 1);
        drop(second);
        assert!(locks.list().unwrap().is_empty());
        assert!(take("b").is_ok());
    }
}
