//! Named tokens that each let one agent in. Only a token's hash is kept: it is random, so nothing slower is needed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Lets redaction and secret scanners know a token wherever it turns up.
pub const TOKEN_PREFIX: &str = "onseat_";
const FORMAT: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the seats cannot be used: {0}")]
    Store(String),
    #[error("the seats have format {0}, which is newer than this onrecord reads; upgrade onrecord")]
    NewerFormat(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    pub name: String,
    pub created_at: Timestamp,
    pub(crate) sha256: String,
}

#[derive(Clone)]
pub struct Seats(pub(crate) Arc<dyn Store>);

pub(crate) trait Store: Send + Sync {
    /// The oldest first.
    fn list(&self) -> Result<Vec<Seat>, Error>;
    /// These two say whether they changed anything.
    fn add(&self, seat: Seat) -> Result<bool, Error>;
    fn remove(&self, name: &str) -> Result<bool, Error>;
}

impl Seats {
    /// The file's folder must exist before a seat is added.
    pub fn in_file(path: PathBuf) -> Self {
        Self(Arc::new(SeatFile(path)))
    }

    pub fn list(&self) -> Result<Vec<Seat>, Error> {
        self.0.list()
    }

    /// The new seat's token, made of `random`. `None` if the name is taken.
    pub fn add(&self, name: &str, random: [u8; 24]) -> Result<Option<String>, Error> {
        let token = format!("{TOKEN_PREFIX}{}", hex::encode(random));
        let seat = Seat { name: name.to_owned(), created_at: Timestamp::now(), sha256: hash(&token) };
        Ok(self.0.add(seat)?.then_some(token))
    }

    pub fn remove(&self, name: &str) -> Result<bool, Error> {
        self.0.remove(name)
    }

    /// Reads the store each time, so a removal counts at once. It compares with every seat, in constant time.
    pub fn find(&self, token: &str) -> Result<Option<Seat>, Error> {
        let shown = hash(token);
        let is_theirs = |seat: &Seat| bool::from(seat.sha256.as_bytes().ct_eq(shown.as_bytes()));
        Ok(self.list()?.into_iter().filter(is_theirs).reduce(|first, _| first))
    }
}

fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

struct SeatFile(PathBuf);

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    format: u64,
    seats: S,
}

impl SeatFile {
    fn change(&self, change: impl FnOnce(&mut Vec<Seat>) -> bool) -> Result<bool, Error> {
        let lock = File::create(self.0.with_extension("lock")).and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(|cause| self.failed(cause))?;
        let mut seats = self.list()?;
        let is_changed = change(&mut seats);
        if is_changed {
            self.write(seats).map_err(|cause| self.failed(cause))?;
        }
        Ok(is_changed)
    }

    /// A reader sees the old file or the new one, and only the user can read either.
    fn write(&self, seats: Vec<Seat>) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.0.parent().unwrap_or(&self.0))?;
        writeln!(draft, "{}", serde_json::to_string_pretty(&Stored { format: FORMAT, seats })?)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(&self.0).map(drop)?)
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::Store(format!("{}: {cause}", self.0.display()))
    }
}

impl Store for SeatFile {
    fn list(&self) -> Result<Vec<Seat>, Error> {
        let text = match fs::read_to_string(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            text => text.map_err(|cause| self.failed(cause))?,
        };
        let damaged =
            |cause| self.failed(format!("{cause}; mend the file, or delete it and add the seats again"));
        let stored: Stored<Option<serde_json::Value>> =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(damaged)?;
        if stored.format > FORMAT {
            return Err(Error::NewerFormat(stored.format));
        }
        serde_json::from_value(stored.seats.unwrap_or_default()).map_err(damaged)
    }

    fn add(&self, seat: Seat) -> Result<bool, Error> {
        self.change(|seats| {
            let is_free = seats.iter().all(|other| other.name != seat.name);
            seats.extend(is_free.then_some(seat));
            is_free
        })
    }

    fn remove(&self, name: &str) -> Result<bool, Error> {
        self.change(|seats| seats.extract_if(.., |seat| seat.name == name).count() > 0)
    }
}
