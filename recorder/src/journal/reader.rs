//! A journal's bytes, line by line.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error};

/// Reads whole lines. A last line with no line end is left for later, since it may still be being written.
pub(crate) struct LineReader {
    path: PathBuf,
    file: BufReader<File>,
    offset: u64,
    line: Vec<u8>,
}

impl LineReader {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let file = BufReader::with_capacity(64 * 1024, File::open(path).cannot("read", path)?);
        Ok(Self { path: path.to_owned(), file, offset: 0, line: Vec::new() })
    }

    /// Where the next line starts.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Keeps what it has read ahead, if the line is in that.
    pub(crate) fn seek(&mut self, offset: u64) -> Result<(), Error> {
        self.file.seek_relative(offset.wrapping_sub(self.offset).cast_signed()).cannot("read", &self.path)?;
        self.offset = offset;
        Ok(())
    }

    /// Goes to the first line that starts within `span`, and looks no further than that.
    pub(super) fn find_line_in(&mut self, span: &Range<u64>) -> Result<Option<u64>, Error> {
        if let Some(before) = span.start.checked_sub(1) {
            self.seek(before)?;
            let skipped = (&mut self.file).take(span.end - before).skip_until(b'\n');
            self.offset += skipped.cannot("read", &self.path)? as u64;
        }
        Ok(Some(self.offset).filter(|offset| span.contains(offset)))
    }

    /// Up to `count` bytes that end where the next line starts.
    pub(super) fn bytes_before(&mut self, count: usize) -> Result<Vec<u8>, Error> {
        let end = self.offset;
        let mut bytes = vec![0; usize::try_from(end).map_or(count, |end| end.min(count))];
        self.seek(end - bytes.len() as u64)?;
        self.file.read_exact(&mut bytes).cannot("read", &self.path)?;
        self.offset = end;
        Ok(bytes)
    }

    pub(crate) fn next_line(&mut self) -> Result<Option<&[u8]>, Error> {
        self.line.clear();
        self.file.read_until(b'\n', &mut self.line).cannot("read", &self.path)?;
        if !self.line.ends_with(b"\n") {
            return self.file.seek(SeekFrom::Start(self.offset)).cannot("read", &self.path).map(|_| None);
        }
        self.offset += self.line.len() as u64;
        Ok(Some(&self.line))
    }
}
