//! `onrecord changes`

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use onrecord_guard::ledger::{Selection, Workspace};
use onrecord_recorder::Home;

use super::Exit;
use super::setup::open_ledger;
use crate::terminal::{self, Column, Format, Table, units};
use crate::values;

#[derive(clap::Args)]
#[command(
    after_help = "It lists what guarded calls are known to have done. For all calls of a run, see `onrecord calls`."
)]
pub(crate) struct Args {
    /// Only in this last stretch of time, such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    since: Option<Duration>,
    /// Only what this owner did
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Only in this workspace, by its name, its id or its server's name
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let ledger = open_ledger(home)?;
        let since = self.since.and_then(|since| Timestamp::now().checked_sub(since).ok());
        let selection = Selection { owner: self.owner, ..Selection::default() };
        let mut changes = ledger.changes(&selection, since.unwrap_or_default().max(Timestamp::UNIX_EPOCH))?;
        let workspaces = ledger.workspaces()?;
        let workspace_of = |id: &str| workspaces.iter().find(|known| known.id == id);
        if let Some(name) = &self.workspace {
            changes.retain(|change| {
                change.workspace == *name
                    || workspace_of(&change.workspace)
                        .is_some_and(|known| known.server.as_ref() == Some(name))
            });
        }
        match self.format {
            Format::Json => terminal::print_json(&changes)?,
            Format::Text if changes.is_empty() => {
                tracing::info!("no guarded call has changed anything that you chose")
            }
            Format::Text => {
                let columns = ["AT", "OWNER", "EFFECT", "RESOURCE", "WORKSPACE", "CALL"].map(Column::text);
                let mut table = Table::new(terminal::text_output(), columns);
                for change in &changes {
                    table.push([
                        units::local_date(change.at).into(),
                        (&change.owner).into(),
                        (&change.effect).into(),
                        change.resource.as_str().into(),
                        workspace_of(&change.workspace)
                            .map_or(change.workspace.clone(), Workspace::to_string)
                            .into(),
                        format!("{} {}", change.run, change.call).into(),
                    ])?;
                }
                table.flush()?;
            }
        }
        Ok(Exit::Fine)
    }
}
