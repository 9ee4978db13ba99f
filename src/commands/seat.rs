//! `onrecord seat`

use std::io::Write;

use anyhow::{Context, Result, ensure};
use onrecord_recorder::Home;
use serde_json::json;

use super::Exit;
use super::setup::open_seats;
use crate::terminal::{self, Column, Format, Table, safe, units};
use crate::values;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    /// How to print the outcome
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a seat, and print its token this once
    Add {
        /// The owner of all that is created from this seat
        #[arg(value_parser = values::name)]
        name: String,
    },
    /// List the seats
    List,
    /// Revoke a seat's token, also for proxies that are running. What it owns stays its own
    Remove {
        /// The seat's name
        name: String,
    },
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let seats = open_seats(home)?;
        match (self.command, self.format) {
            (Command::Add { name }, format) => {
                let token = seats.add(&name, onrecord_recorder::random()?)?.with_context(|| {
                    format!(
                        "there is a seat {name} already; for a new token, `onrecord seat remove` it first"
                    )
                })?;
                if format == Format::Json {
                    terminal::print_json(&json!({"name": name, "token": token}))?;
                } else {
                    tracing::info!(
                        "the token of {name} is shown only now. With --seats, an agent sends it as \
                         `Authorization: Bearer TOKEN`, or uses the path /s/TOKEN/mcp"
                    );
                    writeln!(terminal::text_output(), "{token}")?;
                }
            }
            (Command::Remove { name }, format) => {
                ensure!(
                    seats.remove(&name)?,
                    "there is no seat {}; `onrecord seat list` names them",
                    safe(&name)
                );
                match format {
                    Format::Json => terminal::print_json(&json!({"name": name, "removed": true}))?,
                    Format::Text => tracing::info!("the token of {name} no longer lets anyone in"),
                }
            }
            (Command::List, Format::Json) => {
                let rows = seats
                    .list()?
                    .into_iter()
                    .map(|seat| json!({"name": seat.name, "created_at": seat.created_at}));
                terminal::print_json(&rows.collect::<Vec<_>>())?;
            }
            (Command::List, Format::Text) => {
                let all = seats.list()?;
                if all.is_empty() {
                    tracing::info!("there is no seat; `onrecord seat add NAME` makes one");
                    return Ok(Exit::Fine);
                }
                let mut table =
                    Table::new(terminal::text_output(), [Column::text("SEAT"), Column::text("CREATED")]);
                for seat in all {
                    table.push([seat.name.into(), units::local_date(seat.created_at).into()])?;
                }
                table.flush()?;
            }
        }
        Ok(Exit::Fine)
    }
}
