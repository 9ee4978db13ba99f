//! Output that is a file's content, to a file or to stdout.

use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use onrecord_wire::text::safe_lines;

const BUFFER: usize = 256 * 1024;

/// The file appears whole or not at all. One that exists keeps its permissions, and a link stays a link.
pub(crate) fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let attempt = || {
        let (target, existing) =
            (fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), fs::metadata(path).ok());
        if existing.as_ref().is_some_and(|facts| !facts.is_file()) {
            return buffered(fs::OpenOptions::new().write(true).open(path)?, write);
        }
        let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "there is no folder {}; create it first", folder.display());
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        buffered(draft.as_file(), write)?;
        if let Some(facts) = existing {
            draft.as_file().set_permissions(facts.permissions())?;
        }
        draft.as_file().sync_all()?;
        Ok(draft.persist(target).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// A pipe gets the bytes as they are. A terminal gets no control characters.
pub(crate) fn write_data(write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    if io::stdout().is_terminal() {
        buffered(Screen(Vec::new()), write)
    } else {
        buffered(io::stdout(), write)
    }
}

fn buffered(out: impl Write + Send, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, out);
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Holds the last part of a line, which may end inside a character.
struct Screen(Vec<u8>);

impl Screen {
    fn show(&mut self, length: usize) -> io::Result<()> {
        let text = String::from_utf8_lossy(&self.0[..length]).replace("\r\n", "\n");
        self.0.drain(..length);
        io::stdout().write_all(safe_lines(&text).as_bytes())
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
        let unfinished = bytes.iter().rev().position(|byte| *byte == b'\n');
        unfinished.map_or(Ok(()), |rest| self.show(self.0.len() - rest)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.show(self.0.len()).and_then(|()| io::stdout().flush())
    }
}
