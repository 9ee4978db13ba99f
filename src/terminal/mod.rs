//! Output for people and for programs. Recorded text is never trusted to be only text.

mod data;
pub(crate) mod junit;
pub(crate) mod log;
pub(crate) mod status;
pub(crate) mod style;
mod table;
pub(crate) mod units;

use std::io::{self, BufWriter, IsTerminal, Write};

use clap::ValueEnum;
use onrecord_wire::text::safe_json;
pub(crate) use onrecord_wire::text::{safe, safe_lines};
use serde::Serialize;

pub(crate) use data::{write_data, write_whole};
pub(crate) use table::{Cell, Column, Table};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

/// Standard output for text. Colours are taken out unless it is a terminal.
pub(crate) fn text_output() -> impl Write {
    BufWriter::new(anstream::stdout().lock())
}

pub(crate) fn width() -> usize {
    terminal_size::terminal_size_of(io::stdout()).map_or(140, |(width, _)| width.0.into())
}

/// Standard output for JSON.
pub(crate) struct JsonOutput {
    out: BufWriter<io::StdoutLock<'static>>,
    is_terminal: bool,
}

impl JsonOutput {
    pub(crate) fn new() -> Self {
        Self {
            out: BufWriter::with_capacity(64 * 1024, io::stdout().lock()),
            is_terminal: io::stdout().is_terminal(),
        }
    }

    pub(crate) fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.value(value)?;
        self.out.write_all(b"\n")
    }

    /// An array with one item on each line, written as the items come.
    pub(crate) fn array<T: Serialize>(
        mut self,
        items: impl Iterator<Item = anyhow::Result<T>>,
    ) -> anyhow::Result<()> {
        self.out.write_all(b"[")?;
        for (index, item) in items.enumerate() {
            self.out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            self.value(&item?)?;
        }
        self.out.write_all(b"\n]\n")?;
        Ok(self.flush()?)
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn value(&mut self, value: &impl Serialize) -> io::Result<()> {
        if self.is_terminal {
            self.out.write_all(safe_json(&serde_json::to_string(value)?).as_bytes())
        } else {
            Ok(serde_json::to_writer(&mut self.out, value)?)
        }
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = JsonOutput::new();
    out.line(value).and_then(|()| out.flush())
}

/// Whether the reader has gone, as `head` does once it has enough.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// For a command whose exit code is its verdict, which a reader that leaves early must not change.
pub(crate) fn unless_closed(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
