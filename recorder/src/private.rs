//! Files and folders that only the user can read. On Windows the profile folder's own permissions see to that.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;

use crate::error::{Context, Error};

pub fn create_folder(path: &Path) -> Result<(), Error> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).cannot("create the folder", path)
}

/// Options for a file to write, which is private if they create it.
pub fn file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// Makes a new entry in this folder survive power loss. Windows has no such call, and needs none.
pub(crate) fn sync_folder(path: &Path) -> Result<(), Error> {
    if cfg!(unix) {
        std::fs::File::open(path).and_then(|folder| folder.sync_all()).cannot("sync", path)
    } else {
        Ok(())
    }
}
