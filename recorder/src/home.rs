//! The folder that holds all of onrecord's state.

use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use crate::error::{Context, Error};
use crate::private;
use crate::redact::FingerprintKey;
use crate::run::{Run, RunId};

#[derive(Clone)]
pub struct Home {
    folder: PathBuf,
    store: Option<String>,
}

/// Leaves out the store, whose URL may hold a password.
impl fmt::Debug for Home {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Home").field("folder", &self.folder).finish_non_exhaustive()
    }
}

impl Home {
    /// `chosen`, or else the platform's data folder. Nothing is created until something is stored.
    pub fn locate(chosen: Option<PathBuf>) -> Result<Self, Error> {
        let path = chosen.or_else(|| Some(dirs::data_local_dir()?.join("onrecord"))).ok_or(Error::NoHome)?;
        path::absolute(&path).cannot("find", &path).map(|folder| Self { folder, store: None })
    }

    /// With the URL of a database that has the ledger, locks, seats and fingerprint key in place of the folder.
    pub fn with_store(self, store: Option<String>) -> Self {
        Self { store, ..self }
    }

    /// It may hold a password, and is not for showing.
    pub fn store(&self) -> Option<&str> {
        self.store.as_deref()
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn run(&self, id: &RunId) -> Run {
        Run::at(self.runs_folder().join(id.as_str()))
    }

    /// The recorded run with this id or, if `name` has a path separator, in this folder.
    pub fn find_run(&self, name: &str) -> Result<Run, Error> {
        let run =
            if name.contains(path::is_separator) { Run::at(name.into()) } else { self.run(&name.parse()?) };
        if !run.folder().is_dir() || run.journals()?.is_empty() {
            return Err(Error::NoSuchRun(run.folder().to_owned()));
        }
        Ok(run)
    }

    /// Every run with its footprint, the last written first.
    pub fn runs(&self) -> Result<Vec<(Run, crate::Footprint)>, Error> {
        Run::all_in(&self.runs_folder())
    }

    /// The run with the latest tool call or REST request, else the last written.
    ///
    /// Clients start servers that they never use, so the newest run is often an empty one.
    pub fn latest_run(&self) -> Result<Run, Error> {
        // File times are coarser than the clock.
        const SLACK: jiff::SignedDuration = jiff::SignedDuration::from_secs(2);
        let runs = self.runs()?;
        let mut best = None;
        for (run, footprint) in &runs {
            if best.is_some_and(|(acted_at, _)| footprint.written_at.duration_until(acted_at) > SLACK) {
                break;
            }
            let acted_at = run.survey().ok().and_then(|survey| survey.last_action_at());
            if let Some(acted_at) = acted_at.filter(|at| best.is_none_or(|(best_at, _)| *at > best_at)) {
                best = Some((acted_at, run));
            }
        }
        let run = best.map(|(_, run)| run).or(runs.first().map(|(run, _)| run));
        run.cloned().ok_or_else(|| Error::NoRuns(self.folder.clone()))
    }

    /// The ledger's file, created if need be so that it is private.
    pub fn ledger_file(&self) -> Result<PathBuf, Error> {
        let path = self.folder.join("ledger.sqlite");
        private::create_folder(&self.folder)?;
        // Closing a file drops this process's SQLite locks on it, so one that exists is left alone.
        match private::file().create_new(true).open(&path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error).cannot("create", &path),
            _ => Ok(path),
        }
    }

    pub fn rounds_folder(&self) -> PathBuf {
        self.path().join("rounds")
    }

    pub fn seats_file(&self) -> Result<PathBuf, Error> {
        private::create_folder(&self.folder).map(|()| self.folder.join("seats.json"))
    }

    pub fn locks_folder(&self) -> Result<PathBuf, Error> {
        let path = self.folder.join("locks");
        private::create_folder(&path).map(|()| path)
    }

    /// The first login creates it.
    pub fn logins_folder(&self) -> PathBuf {
        self.folder.join("logins")
    }

    /// The key behind the fingerprints of a home with no store, made on first use.
    pub fn fingerprint_key(&self) -> Result<FingerprintKey, Error> {
        let path = self.folder.join("fingerprint.key");
        if !path.exists() {
            private::create_folder(&self.folder)?;
            let key = hex::encode(crate::random::<32>()?);
            self.create_whole(&path, key.as_bytes()).cannot("write", &path)?;
        }
        let text = fs::read_to_string(&path).cannot("read", &path)?;
        let key = hex::decode(text.trim()).ok().and_then(|bytes| <[u8; 32]>::try_from(bytes).ok());
        key.map(FingerprintKey::new).ok_or(Error::BadKey(path))
    }

    /// Where two processes race, the first file stays and neither sees half of it.
    fn create_whole(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    }

    fn runs_folder(&self) -> PathBuf {
        self.folder.join("runs")
    }
}
