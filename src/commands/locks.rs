//! `onrecord locks`

use anyhow::{Context, Result};
use onrecord_recorder::Home;

use super::Exit;
use super::setup::open_locks;
use crate::terminal::{self, Column, Format, Table, units};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let holders = open_locks(home)?.list().context("cannot read the locks")?;
        match self.format {
            Format::Json => terminal::print_json(&holders)?,
            Format::Text if holders.is_empty() => tracing::info!("no lock is held"),
            Format::Text => {
                let columns = [
                    Column::text("LOCK"),
                    Column::text("OWNER"),
                    Column::text("SINCE"),
                    Column::text("HOST"),
                    Column::number("PID"),
                    Column::text("RUN"),
                ];
                let mut table = Table::new(terminal::text_output(), columns);
                for holder in holders {
                    table.push([
                        holder.lock.into(),
                        holder.owner.into(),
                        units::local_date(holder.since).into(),
                        holder.host.into(),
                        holder.pid.to_string().into(),
                        holder.run.into(),
                    ])?;
                }
                table.flush()?;
            }
        }
        Ok(Exit::Fine)
    }
}
