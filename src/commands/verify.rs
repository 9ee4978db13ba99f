//! `onrecord verify`

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use onrecord_recorder::Home;
use onrecord_recorder::journal::{Integrity, JournalSurvey};
use serde::Serialize;

use super::Exit;
use super::selection::find_run;
use crate::terminal::style::{self, BAD};
use crate::terminal::{self, Format, safe, units};

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 intact and sealed, 1 altered, 3 intact but unsealed.")]
pub(crate) struct Args {
    /// A run's id or folder [default: the run with the latest call]
    run: Option<String>,
    /// The head hash that an earlier `verify` printed. Kept elsewhere, it shows even a complete rewrite
    #[arg(long, value_name = "HASH", value_parser = hash)]
    expect_head: Option<String>,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Report<'a> {
    run: String,
    integrity: &'static str,
    head: String,
    /// Null without `--expect-head`.
    head_matches: Option<bool>,
    journals: Vec<JournalReport<'a>>,
}

#[derive(Serialize)]
struct JournalReport<'a> {
    journal: u32,
    path: &'a Path,
    lines: u64,
    head: &'a str,
    #[serde(flatten)]
    integrity: &'a Integrity,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let run = find_run(home, self.run.as_deref())?;
        let survey = run.survey()?;
        let head = survey.head();
        let head_matches = self.expect_head.map(|expected| expected == head);
        let (integrity, exit) = match survey.integrity() {
            _ if head_matches == Some(false) => ("altered", Exit::FailedCheck),
            Integrity::Altered { .. } => ("altered", Exit::FailedCheck),
            Integrity::Unsealed => ("unsealed", Exit::Undecided),
            Integrity::Sealed => ("sealed", Exit::Fine),
        };
        let journals = survey.journals.iter().map(JournalReport::from).collect();
        let report = Report { run: run.name(), integrity, head, head_matches, journals };
        let printed = match self.format {
            Format::Json => terminal::print_json(&report),
            Format::Text => report.print(run.is_live()),
        };
        terminal::unless_closed(printed)?;
        Ok(exit)
    }
}

impl<'a> From<&'a JournalSurvey> for JournalReport<'a> {
    fn from(survey: &'a JournalSurvey) -> Self {
        let JournalSurvey { number, path, lines, head, integrity, .. } = survey;
        Self { journal: *number, path, lines: *lines, head, integrity }
    }
}

impl Report<'_> {
    fn print(&self, is_live: bool) -> std::io::Result<()> {
        let mut out = terminal::text_output();
        for JournalReport { path, lines, integrity, .. } in &self.journals {
            let lines = units::count(*lines, "line");
            let verdict = match integrity {
                Integrity::Sealed => format!("intact and sealed, {lines}"),
                Integrity::Unsealed if is_live => {
                    format!("intact but unsealed, {lines}: the run is still live")
                }
                Integrity::Unsealed => {
                    format!("intact but unsealed, {lines}: the proxy was killed, or the file cut short")
                }
                Integrity::Altered { line, problem } => format!("altered at line {line}: {problem}"),
            };
            let style = style::of_integrity(integrity);
            writeln!(out, "{}: {style}{verdict}{style:#}", safe(&path.to_string_lossy()))?;
        }
        writeln!(out, "head {}", self.head)?;
        if self.head_matches == Some(false) {
            writeln!(
                out,
                "{BAD}This is not the expected head: the run was rewritten, cut or added to.{BAD:#}"
            )?;
        }
        out.flush()
    }
}

fn hash(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let is_hash = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| text.to_ascii_lowercase()).ok_or("a head hash is 64 hexadecimal digits")
}
