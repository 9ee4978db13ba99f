//! The calls table in other tools' formats. Each is written as the calls come, in memory that does not grow with them.

mod atif;
mod columns;
mod csv;
mod har;
mod openai;
mod otlp;
mod parquet;

use std::io::{self, Write};

use serde::Serialize;

pub use self::csv::csv;
pub use self::parquet::parquet;
pub use atif::atif;
pub use har::har;
pub use openai::{Naming, openai};
pub use otlp::otlp;

use crate::calls::Call;

pub type Rows<'a> = &'a mut dyn Iterator<Item = io::Result<Call>>;

pub fn jsonl(out: &mut dyn Write, calls: Rows<'_>) -> io::Result<()> {
    for call in calls {
        serde_json::to_writer(&mut *out, &call?)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}

/// A JSON document on one line, whose one long list is written as its items come.
struct Document<'a> {
    out: &'a mut dyn Write,
    items: usize,
}

impl<'a> Document<'a> {
    /// `opening` is the document's text up to and with the list's `[`.
    fn open(out: &'a mut dyn Write, opening: &str) -> io::Result<Self> {
        out.write_all(opening.as_bytes()).map(|()| Self { out, items: 0 })
    }

    fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        self.out.write_all(if self.items == 0 { b"" } else { b"," })?;
        self.items += 1;
        Ok(serde_json::to_writer(&mut *self.out, item)?)
    }

    fn close(self, closing: &str) -> io::Result<()> {
        writeln!(self.out, "{closing}")
    }
}
