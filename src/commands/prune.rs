//! `onrecord prune`

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use clap::ArgGroup;
use jiff::Timestamp;
use onrecord_recorder::{Home, Run};
use serde::Serialize;

use super::Exit;
use crate::terminal::{self, Column, Format, Table, units};
use crate::values;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("limit").required(true).multiple(true)))]
pub(crate) struct Args {
    /// Runs that were last written longer ago than this, such as 30d
    #[arg(long, value_name = "TIME", value_parser = values::time, group = "limit")]
    older_than: Option<Duration>,
    /// The oldest runs, until all together take no more than this, such as 2GB
    #[arg(long, value_name = "SIZE", value_parser = values::size, group = "limit")]
    max_size: Option<u64>,
    /// Delete them. Without this they are only listed
    #[arg(long)]
    yes: bool,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Row {
    run: String,
    written_at: Timestamp,
    bytes: u64,
    deleted: bool,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let runs = home.runs()?;
        let mut total: u64 = runs.iter().map(|(_, footprint)| footprint.bytes).sum();
        let (now, mut rows, mut exit) = (Timestamp::now(), Vec::new(), Exit::Fine);
        for (run, footprint) in runs.iter().rev() {
            let age = Duration::try_from(now.duration_since(footprint.written_at)).unwrap_or_default();
            let is_due = self.older_than.is_some_and(|limit| age >= limit)
                || self.max_size.is_some_and(|limit| total > limit);
            match is_due.then(|| self.take(run)) {
                Some(Ok(true)) => {
                    total -= footprint.bytes;
                    rows.push(Row {
                        run: run.name(),
                        written_at: footprint.written_at,
                        bytes: footprint.bytes,
                        deleted: self.yes,
                    });
                }
                Some(Ok(false)) => tracing::info!("keeping {}, which is live", run.name()),
                Some(Err(error)) => {
                    tracing::error!("{error}");
                    exit = Exit::FailedCheck;
                }
                None => {}
            }
        }
        terminal::unless_closed(match self.format {
            Format::Json => terminal::print_json(&rows),
            Format::Text => self.print(&rows),
        })?;
        Ok(exit)
    }

    /// Deletes the run or, without `--yes`, says whether it could.
    fn take(&self, run: &Run) -> Result<bool, onrecord_recorder::Error> {
        if self.yes { run.delete() } else { Ok(!run.is_live()) }
    }

    fn print(&self, rows: &[Row]) -> std::io::Result<()> {
        let mut out = terminal::text_output();
        if rows.is_empty() {
            return writeln!(out, "No run is due.").and_then(|()| out.flush());
        }
        let mut table =
            Table::new(&mut out, [Column::text("RUN"), Column::text("LAST WRITTEN"), Column::number("SIZE")]);
        for row in rows {
            table.push([
                (&row.run).into(),
                units::local_date(row.written_at).into(),
                units::bytes(row.bytes).into(),
            ])?;
        }
        table.flush()?;
        let sum = format!(
            "{} ({})",
            units::count(rows.len(), "run"),
            units::bytes(rows.iter().map(|row| row.bytes).sum())
        );
        if self.yes { writeln!(out, "Deleted {sum}.") } else { writeln!(out, "Add --yes to delete {sum}.") }?;
        out.flush()
    }
}
