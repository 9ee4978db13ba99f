//! What a sweep is to remove.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Error, Sweep};
use crate::Ledger;
use crate::ledger::{Holding, Selection, Workspace};

pub struct Choice {
    pub selection: Selection,
    /// Only what these runs made.
    pub runs: Option<BTreeSet<String>>,
    /// Also whatever nobody owns and has a name that starts with this.
    pub prefix: Option<String>,
}

impl Choice {
    /// Whether a REST request made any of what is selected.
    pub fn suggests_rest(&self, ledger: &Ledger) -> Result<bool, Error> {
        Ok(ledger.holdings(&self.selection)?.iter().any(|holding| holding.made_at().is_some()))
    }

    /// What is chosen in the upstream's workspace. `run` is the sweep's own.
    pub fn find<'a>(self, ledger: &'a Ledger, workspace: &'a str, run: &'a str) -> Result<Sweep<'a>, Error> {
        let Self { selection, runs, prefix } = self;
        let anywhere = ledger.holdings(&selection)?;
        let paths =
            |holdings: &[Holding]| holdings.iter().filter_map(Holding::made_at).map(str::to_owned).collect();
        if selection.owner.is_none() && selection.run.is_none() && selection.tags.is_empty() && runs.is_none()
        {
            let (holdings, doubts) = Default::default();
            return Ok(Sweep { ledger, workspace, run, holdings, doubts, prefix, paths: paths(&anywhere) });
        }
        let here = Selection { workspace: Some(workspace.to_owned()), ..selection };
        let (mut holdings, doubts) = (ledger.holdings(&here)?, ledger.doubts(&here)?);
        holdings.retain(|holding| runs.as_ref().is_none_or(|runs| runs.contains(&holding.run)));
        // Ids mean other things in another account, so nothing is deleted on a guess.
        if holdings.is_empty()
            && doubts.is_empty()
            && prefix.is_none()
            && let Some(Holding { workspace: id, .. }) = anywhere.into_iter().next()
        {
            let known = ledger.workspaces()?.into_iter().find(|known| known.id == id);
            let other = known.unwrap_or(Workspace { id, server: None });
            return Err(Error::OtherWorkspace { other, here: workspace.to_owned() });
        }
        Ok(Sweep {
            ledger,
            workspace,
            run,
            paths: paths(&holdings),
            holdings: in_order(holdings),
            doubts,
            prefix,
        })
    }
}

/// Children before their containers, and otherwise the newest first. Aliases go with what they name.
fn in_order(mut holdings: Vec<Holding>) -> Vec<Holding> {
    holdings.retain(|holding| holding.alias_of.is_none());
    holdings.sort_by_key(|holding| Reverse((holding.resource.ancestors().count(), holding.since)));
    holdings
}
