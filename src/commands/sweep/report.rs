//! What a sweep found, and what became of it.

use std::io::{self, Write};

use onrecord_guard::Resource;
use onrecord_guard::ledger::Doubt;
use serde::Serialize;

use crate::terminal::{self, Cell, Column, Table, style, units};

#[derive(Serialize)]
pub(super) struct Report {
    /// The sweep's own run.
    pub(super) run: String,
    pub(super) workspace: String,
    pub(super) resources: Vec<Item>,
    pub(super) possible_leftovers: Vec<Doubt>,
}

#[derive(Serialize)]
pub(super) struct Item {
    pub(super) resource: Resource,
    /// Null for what was found by its prefix.
    pub(super) owner: Option<String>,
    #[serde(flatten)]
    pub(super) fate: Fate,
}

#[derive(Clone, Serialize)]
#[serde(tag = "outcome", content = "reason", rename_all = "lowercase")]
pub(super) enum Fate {
    Listed,
    Removed,
    /// It was no longer there.
    Gone,
    Left(String),
}

impl Report {
    pub(super) fn has_left_any(&self) -> bool {
        self.left() > 0 || !self.possible_leftovers.is_empty()
    }

    fn left(&self) -> usize {
        self.resources.iter().filter(|item| matches!(item.fate, Fate::Left(_))).count()
    }

    pub(super) fn print(&self, is_real: bool) -> io::Result<()> {
        let mut out = terminal::text_output();
        if self.resources.is_empty() && self.possible_leftovers.is_empty() {
            return writeln!(out, "There is nothing to sweep.").and_then(|()| out.flush());
        }
        let mut table =
            Table::new(&mut out, [Column::text("RESOURCE"), Column::text("OWNER"), Column::text("OUTCOME")]);
        for Item { resource, owner, fate } in &self.resources {
            let outcome = match fate {
                Fate::Listed => "to remove".into(),
                Fate::Removed => Cell::styled("removed", style::GOOD),
                Fate::Gone => Cell::styled("already gone", style::GOOD),
                Fate::Left(reason) => Cell::styled(format!("left: {reason}"), style::BAD),
            };
            table.push([
                resource.as_str().into(),
                owner.as_deref().unwrap_or("(by prefix)").into(),
                outcome,
            ])?;
        }
        for doubt in &self.possible_leftovers {
            let outcome =
                format!("possible leftover of {} ({} {})", doubt.description, doubt.run, doubt.call);
            table.push(["?".into(), (&doubt.owner).into(), Cell::styled(outcome, style::DOUBTFUL)])?;
        }
        table.flush()?;
        let count = units::count(self.resources.len() - self.left(), "resource");
        match is_real {
            true => writeln!(
                out,
                "Cleared {count}, and left {}. The calls are in run {}.",
                self.left(),
                self.run
            )?,
            false => writeln!(out, "Add --yes to remove {count}.")?,
        }
        if !self.possible_leftovers.is_empty() {
            writeln!(
                out,
                "Look for possible leftovers yourself or with --prefix; `onrecord owned dismiss` then forgets them."
            )?;
        }
        out.flush()
    }
}
