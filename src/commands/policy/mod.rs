//! `onrecord policy`

mod init;
mod learn;
mod test;

use anyhow::Result;
use clap::Subcommand;
use onrecord_guard::Policy;
use onrecord_recorder::Home;
use serde::Serialize;

use super::Exit;
use crate::terminal::{self, Column, Format, Table};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print a policy to edit: a shipped one, or what `auto` guesses for an upstream
    Init(init::Args),
    /// Write a policy from what unguarded runs on scratch data show
    Learn(learn::Args),
    /// List the policies that --guard knows by name
    List {
        /// How to print the outcome
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Run a policy over a recorded run, and show what it would refuse
    Test(test::Args),
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    description: &'static str,
}

impl Command {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        match self {
            Self::Init(args) => args.run(home).await,
            Self::Learn(args) => args.run(home).await,
            Self::List { format } => list(format),
            Self::Test(args) => args.run(home).await,
        }
    }
}

fn list(format: Format) -> Result<Exit> {
    let guessed = [
        Row {
            name: "auto",
            description: "For any upstream: guessed from its tool list, its paths or its OpenAPI document.",
        },
        Row { name: "read-only", description: "For any upstream: only reads." },
    ];
    let shipped = Policy::SHIPPED.map(|(name, text)| Row {
        name,
        description: text.lines().next().unwrap_or("").trim_start_matches("# "),
    });
    let rows: Vec<_> = guessed.into_iter().chain(shipped).collect();
    match format {
        Format::Json => terminal::print_json(&rows)?,
        Format::Text => {
            let mut table =
                Table::new(terminal::text_output(), [Column::text("POLICY"), Column::text("WHAT")]);
            rows.iter().try_for_each(|row| table.push([row.name.into(), row.description.into()]))?;
            table.flush()?;
        }
    }
    Ok(Exit::Fine)
}
