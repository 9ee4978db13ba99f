//! Whether an open file is still the one at its path. Writing to a file that has lost its path succeeds, unseen.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::PathBuf;

#[derive(Debug)]
pub(crate) struct PlacedFile {
    pub(crate) file: File,
    path: PathBuf,
    opened: Metadata,
}

impl PlacedFile {
    pub(crate) fn new(file: File, path: PathBuf) -> io::Result<Self> {
        Ok(Self { opened: file.metadata()?, file, path })
    }

    /// Its length. The error completes "it was …".
    pub(crate) fn length_in_place(&self) -> Result<u64, String> {
        match fs::metadata(&self.path) {
            Ok(found) if is_same_file(&found, &self.opened) => Ok(found.len()),
            Ok(_) => Err("replaced".into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err("removed or moved".into()),
            Err(error) => Err(format!("put out of reach ({error})")),
        }
    }
}

#[cfg(unix)]
fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

/// Stable Rust gives no file id on Windows.
#[cfg(not(unix))]
fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    one.created().ok() == other.created().ok()
}
