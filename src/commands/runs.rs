//! `onrecord runs`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use onrecord_recorder::journal::{Counts, Integrity};
use onrecord_recorder::{Footprint, Home, Run};
use serde::Serialize;

use super::Exit;
use super::selection::has_tags;
use crate::terminal::{self, Cell, Column, Format, JsonOutput, Table, style, units};
use crate::values;

const SHOWN_BY_DEFAULT: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only runs with this tag
    #[arg(long, value_name = "KEY=VALUE", value_parser = values::tag)]
    tag: Vec<(String, String)>,
    /// How many to list, the latest first [default: 20 as text, all as JSON]
    #[arg(short = 'n', long, value_name = "N", conflicts_with = "all")]
    limit: Option<usize>,
    /// List all of them
    #[arg(long)]
    all: bool,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Row {
    run: String,
    path: PathBuf,
    started_at: Option<Timestamp>,
    servers: BTreeSet<String>,
    tags: BTreeMap<String, String>,
    #[serde(flatten)]
    counts: Counts,
    bytes: u64,
    #[serde(flatten)]
    integrity: Integrity,
    live: bool,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let runs = home.runs()?;
        let is_unlimited = self.all || self.format == Format::Json;
        let limit = self.limit.unwrap_or(if is_unlimited { usize::MAX } else { SHOWN_BY_DEFAULT });
        let rows = runs.iter().filter_map(|(run, footprint)| {
            Row::read(run, footprint).inspect_err(|error| tracing::warn!("{error}")).ok()
        });
        let mut rows = rows.filter(|row| has_tags(&row.tags, &self.tag));
        match self.format {
            Format::Json => JsonOutput::new().array(rows.take(limit).map(Ok))?,
            Format::Text if runs.is_empty() => {
                tracing::info!("{}", onrecord_recorder::Error::NoRuns(home.path().into()))
            }
            Format::Text => {
                print_table(rows.by_ref().take(limit))?;
                if rows.next().is_some() {
                    tracing::info!("there are older runs; --all lists them");
                }
            }
        }
        Ok(Exit::Fine)
    }
}

impl Row {
    fn read(run: &Run, footprint: &Footprint) -> Result<Self> {
        let survey = run.survey()?;
        Ok(Self {
            run: run.name(),
            path: run.folder().to_owned(),
            started_at: survey.started_at(),
            servers: survey.headers().map(|header| header.server.clone()).collect(),
            tags: survey.tags(),
            counts: survey.counts(),
            bytes: footprint.bytes,
            integrity: survey.integrity().clone(),
            live: run.is_live(),
        })
    }
}

fn print_table(rows: impl Iterator<Item = Row>) -> Result<()> {
    let columns = [
        Column::text("RUN"),
        Column::text("STARTED"),
        Column::text("SERVER").at_most(30),
        Column::number("CALLS"),
        Column::number("ERRORS"),
        Column::number("REFUSED"),
        Column::number("SIZE"),
        Column::text("STATE"),
        Column::text("TAGS"),
    ];
    let mut table = Table::new(terminal::text_output(), columns);
    for row in rows {
        let state =
            if row.live && row.integrity == Integrity::Unsealed { "live" } else { row.integrity.as_str() };
        table.push([
            row.run.into(),
            row.started_at.map(units::local_date).unwrap_or_default().into(),
            Vec::from_iter(row.servers).join(", ").into(),
            row.counts.calls.to_string().into(),
            row.counts.errors.to_string().into(),
            row.counts.refusals.to_string().into(),
            units::bytes(row.bytes).into(),
            Cell::styled(state, style::of_integrity(&row.integrity)),
            row.tags.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ").into(),
        ])?;
    }
    Ok(table.flush()?)
}
