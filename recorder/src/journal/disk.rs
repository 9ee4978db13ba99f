//! The file below a journal, and whether what is written to it can still be found.

use std::io::{self, Seek, SeekFrom, Write};
use std::time::{Duration, Instant};

use crate::placed::PlacedFile;

/// How long a check counts. One for each write would add a system call to every message.
const CHECK_INTERVAL: Duration = Duration::from_millis(10);

/// Where lines go. Tests put a failing one in the file's place.
pub(super) trait Disk: Write + Send {
    fn cut_to(&mut self, length: u64) -> io::Result<()>;

    /// Fails unless readers would find the `length` bytes that were written, and no others.
    fn check(&mut self, length: u64) -> io::Result<()>;
}

/// The journal is not where, or as, it was written. It says how.
#[derive(Debug, thiserror::Error)]
#[error("the journal was {0} while it was being written; put it back as it was, or restart the proxy")]
pub(super) struct Displaced(String);

pub(super) struct JournalFile {
    placed: PlacedFile,
    last_found_at: Option<Instant>,
}

impl JournalFile {
    pub(super) fn new(placed: PlacedFile) -> Self {
        Self { placed, last_found_at: None }
    }
}

impl Write for JournalFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.placed.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Disk for JournalFile {
    fn cut_to(&mut self, length: u64) -> io::Result<()> {
        self.placed.file.set_len(length)?;
        self.placed.file.seek(SeekFrom::Start(length)).map(drop)
    }

    fn check(&mut self, length: u64) -> io::Result<()> {
        let now = Instant::now();
        if self.last_found_at.is_some_and(|at| now - at < CHECK_INTERVAL) {
            return Ok(());
        }
        let how = match self.placed.length_in_place() {
            Ok(found) if found == length => {
                self.last_found_at = Some(now);
                return Ok(());
            }
            Ok(found) if found < length => "cut short".into(),
            Ok(_) => "added to".into(),
            Err(how) => how,
        };
        Err(io::Error::other(Displaced(how)))
    }
}
