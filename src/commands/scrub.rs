//! `onrecord scrub`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use onrecord_recorder::Home;
use onrecord_recorder::redact::{Pattern, Redactor};
use onrecord_recorder::scrub::{self, Scrubbed, Searched};
use serde::Serialize;

use super::Exit;
use super::setup::{declare_variable, new_redactor};
use crate::terminal::{self, Format, safe, units};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files and folders, which are changed in place [default: stdin to stdout]
    paths: Vec<PathBuf>,
    /// Change nothing, and exit 1 if a secret remains
    #[arg(long)]
    check: bool,
    /// Also redact what matches this
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new)]
    redact: Vec<Pattern>,
    /// Also redact this variable's value
    #[arg(long, value_name = "VAR")]
    credential_env: Vec<String>,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A file that had secrets. The report never shows them.
#[derive(Serialize)]
struct Found {
    path: PathBuf,
    /// The first line that had one, and how many there were.
    line: usize,
    secrets: usize,
    scrubbed: bool,
}

#[derive(Default)]
struct Report {
    found: Vec<Found>,
    has_unread: bool,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let redactor = new_redactor(home, self.redact.clone())?;
        self.credential_env
            .iter()
            .try_for_each(|variable| declare_variable(variable, &redactor).map(drop))
            .context("--credential-env")?;
        let mut report = Report::default();
        if self.paths.is_empty() || self.paths == [Path::new("-")] {
            let (bytes, Searched { scrubbed, is_text }) =
                scrub::stream(&redactor, io::stdin()).context("cannot read the input")?;
            if !is_text {
                report.note_unread("the input");
            }
            if !self.check {
                let bytes = scrubbed.map_or(bytes, |clean| clean.bytes);
                return terminal::write_data(|out| Ok(out.write_all(&bytes)?)).map(|()| report.exit());
            }
            report.found.extend(scrubbed.map(|Scrubbed { line, secrets, .. }| Found {
                path: "-".into(),
                line,
                secrets,
                scrubbed: false,
            }));
        } else {
            self.scrub_files(&redactor, &mut report)?;
        }
        terminal::unless_closed(match self.format {
            Format::Json => terminal::print_json(&report.found),
            Format::Text => report.print(),
        })?;
        Ok(report.exit())
    }

    fn scrub_files(&self, redactor: &Redactor, report: &mut Report) -> Result<()> {
        for file in scrub::files(redactor, &self.paths)? {
            let (path, Searched { scrubbed, is_text }) = file?;
            if !is_text {
                report.note_unread(&path.to_string_lossy());
            }
            let Some(clean) = scrubbed else { continue };
            let is_journal = clean.is_journal_at(&path);
            if is_journal {
                tracing::warn!(
                    "{} is a journal, and changing it would break its chain; export it, and scrub the export",
                    path.display()
                );
            } else if !self.check {
                terminal::write_whole(&path, |out| Ok(out.write_all(&clean.bytes)?))?;
            }
            let Scrubbed { line, secrets, .. } = clean;
            report.found.push(Found { path, line, secrets, scrubbed: !self.check && !is_journal });
        }
        Ok(())
    }
}

impl Report {
    fn note_unread(&mut self, name: &str) {
        tracing::error!(
            "{} is not UTF-8, or UTF-16 with a byte order mark, so secrets may remain in it; convert it, or leave it out",
            safe(name)
        );
        self.has_unread = true;
    }

    fn exit(&self) -> Exit {
        if self.found.iter().any(|file| !file.scrubbed) {
            Exit::FailedCheck
        } else if self.has_unread {
            Exit::CouldNotRun
        } else {
            Exit::Fine
        }
    }

    fn print(&self) -> io::Result<()> {
        let mut out = terminal::text_output();
        for Found { path, line, secrets, scrubbed } in &self.found {
            let (path, secrets) = (path.to_string_lossy(), units::count(*secrets, "secret"));
            writeln!(
                out,
                "{}:{line}: {} {secrets}, the first on this line",
                safe(&path),
                if *scrubbed { "redacted" } else { "has" }
            )?;
        }
        if self.found.is_empty() && !self.has_unread {
            writeln!(out, "No secret was found.")?;
        }
        out.flush()
    }
}
