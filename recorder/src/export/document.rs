//! Long JSON documents.

use std::io::{self, Write};

use serde::Serialize;

/// A JSON document on one line, whose one long list is written as its items come.
pub(super) struct Document<'a> {
    out: &'a mut dyn Write,
    pub(super) items: usize,
}

impl<'a> Document<'a> {
    /// `opening` is the document's text up to and with the list's `[`.
    pub(super) fn open(out: &'a mut dyn Write, opening: &str) -> io::Result<Self> {
        out.write_all(opening.as_bytes()).map(|()| Self { out, items: 0 })
    }

    pub(super) fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        self.out.write_all(if self.items == 0 { b"" } else { b"," })?;
        self.items += 1;
        Ok(serde_json::to_writer(&mut *self.out, item)?)
    }

    pub(super) fn close(self, closing: &str) -> io::Result<()> {
        writeln!(self.out, "{closing}")
    }
}
