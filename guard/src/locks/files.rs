//! Locks in a folder, for the processes of one machine.
//!
//! A lock is three files. Its holders share a lock on `KEY.lock`; `KEY.holder` says who they are; and whoever reads
//! or changes either has `KEY.gate` to itself for that moment.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use super::Holder;

#[derive(Clone, Debug)]
pub(super) struct FileLocks {
    folder: PathBuf,
}

/// Frees the lock when it is dropped.
#[derive(Debug)]
pub(super) struct FileLock(File);

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the descriptor.
        _ = self.0.unlock();
    }
}

impl FileLocks {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub(super) fn share(&self, key: &str, us: &Holder) -> io::Result<Result<FileLock, Option<Holder>>> {
        let Some(_gate) = self.try_exclusive(key, "gate")? else { return Ok(Err(None)) };
        match self.holder(key)? {
            Some(holder) if holder.owner != us.owner => return Ok(Err(Some(holder))),
            Some(_) => {}
            None => fs::write(self.path(key, "holder"), serde_json::to_vec(us)?)?,
        }
        let file = self.open(key, "lock")?;
        file.try_lock_shared().map_err(io::Error::from)?;
        Ok(Ok(FileLock(file)))
    }

    pub(super) fn exclusive(&self, key: &str) -> io::Result<Option<FileLock>> {
        self.try_exclusive(key, "turn")
    }

    pub(super) fn list(&self) -> io::Result<Vec<Holder>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut holders = Vec::new();
        for entry in entries {
            if let Some(key) = entry?.file_name().to_string_lossy().strip_suffix(".holder") {
                let gate = FileLock(self.open(key, "gate")?);
                gate.0.lock()?;
                holders.extend(self.holder(key)?);
            }
        }
        Ok(holders)
    }

    fn holder(&self, key: &str) -> io::Result<Option<Holder>> {
        if self.try_exclusive(key, "lock")?.is_some() {
            return Ok(None);
        }
        Ok(Some(serde_json::from_slice(&fs::read(self.path(key, "holder"))?)?))
    }

    fn try_exclusive(&self, key: &str, extension: &str) -> io::Result<Option<FileLock>> {
        let file = self.open(key, extension)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(FileLock(file))),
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
        let locks = FileLocks::new(folder.path().to_owned());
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
