//! Output for people and for programs. Recorded text is never trusted to be only text.

pub(crate) mod log;
pub(crate) mod style;
mod table;
pub(crate) mod units;

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};

use clap::ValueEnum;
use serde::Serialize;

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
            self.out.write_all(escape(&serde_json::to_string(value)?, |c| c > '\u{7e}').as_bytes())
        } else {
            Ok(serde_json::to_writer(&mut self.out, value)?)
        }
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = JsonOutput::new();
    out.line(value).and_then(|()| out.flush())
}

/// Text on one line, in which nothing can move the cursor, recolour the screen or reorder what is shown.
pub(crate) fn safe(text: &str) -> Cow<'_, str> {
    escape(text, |_| true)
}

/// The same, for text that may have several lines.
pub(crate) fn safe_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| !matches!(c, '\n' | '\t'))
}

fn escape(text: &str, applies_to: impl Fn(char) -> bool) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        let reorders = matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        (c.is_control() || reorders) && applies_to(c)
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) => escaped.push(c),
            '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            _ => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    escaped.into()
}

/// Whether the reader has gone, as `head` does once it has enough.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// For a command whose exit code is its verdict, which a reader that leaves early must not change.
pub(crate) fn unless_closed(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_recorded_can_drive_the_terminal() {
        assert_eq!(safe("é\u{1b}[2J\u{9b}\u{202e}\r\n"), r"é\u001b[2J\u009b\u202e\r\n");
        assert_eq!(safe_lines("a\n\tb\r"), "a\n\tb\\r");
    }
}
