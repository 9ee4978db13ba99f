//! What `wrap` and `unwrap` say that they did.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use crate::commands::clients::Client;
use crate::terminal::{self, safe, style};

#[derive(Serialize)]
pub(super) struct Report {
    pub(super) client: Client,
    pub(super) dry_run: bool,
    pub(super) files: Vec<FileReport>,
}

#[derive(Serialize)]
pub(super) struct FileReport {
    pub(super) path: PathBuf,
    pub(super) backup: Option<PathBuf>,
    pub(super) servers: Vec<ServerReport>,
}

#[derive(Serialize)]
pub(super) struct ServerReport {
    pub(super) name: String,
    pub(super) project: Option<PathBuf>,
    #[serde(skip)]
    pub(super) label: String,
    pub(super) outcome: Outcome,
    /// Why it was skipped, or what is left to do.
    pub(super) notes: Vec<String>,
    pub(super) diff: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome {
    Wrapped,
    Updated,
    Unwrapped,
    Unchanged,
    Skipped,
}

impl Report {
    pub(super) fn has(&self, outcome: Outcome) -> bool {
        self.files.iter().flat_map(|file| &file.servers).any(|server| server.outcome == outcome)
    }

    pub(super) fn print(&self) -> io::Result<()> {
        let mut out = terminal::text_output();
        for file in &self.files {
            writeln!(out, "{0}{1}{0:#}", style::HEADING, safe(&file.path.to_string_lossy()))?;
            file.servers.iter().try_for_each(|server| server.print(&mut out))?;
            if let Some(backup) = &file.backup {
                writeln!(out, "  {0}backup     {1}{0:#}", style::QUIET, safe(&backup.to_string_lossy()))?;
            }
        }
        let (client, title) = (self.client, self.client.title());
        if self.dry_run {
            writeln!(out, "\nThis was a dry run. Nothing was written.")?;
        } else if self.has(Outcome::Wrapped) || self.has(Outcome::Updated) {
            writeln!(
                out,
                "\nQuit {title} and start it again. `onrecord doctor {client}` checks that the servers start."
            )?;
        } else if self.has(Outcome::Unwrapped) {
            writeln!(out, "\nQuit {title} and start it again. What was recorded stays.")?;
        }
        out.flush()
    }
}

impl ServerReport {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let (style, word) = match self.outcome {
            Outcome::Wrapped => (style::GOOD, "wrapped"),
            Outcome::Updated => (style::GOOD, "updated"),
            Outcome::Unwrapped => (style::GOOD, "unwrapped"),
            Outcome::Unchanged => (style::QUIET, "unchanged"),
            Outcome::Skipped => (style::DOUBTFUL, "skipped"),
        };
        writeln!(out, "  {style}{word:<9}{style:#}  {}", safe(&self.label))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{:13}{}", "", safe(note)))?;
        for line in self.diff.iter().flat_map(|diff| diff.lines()) {
            let style = match line.chars().next() {
                Some('+') => style::GOOD,
                Some('-') => style::BAD,
                _ => style::QUIET,
            };
            writeln!(out, "    {style}{}{style:#}", safe(line))?;
        }
        Ok(())
    }
}
