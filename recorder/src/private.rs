//! Files and folders that only the user can read. On Windows the profile folder's own permissions see to that.

use std::fs::{DirBuilder, OpenOptions};
use std::io::Write;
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

/// The file appears whole or not at all, and its folder is made if need be.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(path).map(drop)?)
    };
    write().cannot("write", path)
}

/// Makes a new entry in this folder survive power loss. Windows has no such call, and needs none.
pub(crate) fn sync_folder(path: &Path) -> Result<(), Error> {
    if cfg!(unix) {
        std::fs::File::open(path).and_then(|folder| folder.sync_all()).cannot("sync", path)
    } else {
        Ok(())
    }
}
