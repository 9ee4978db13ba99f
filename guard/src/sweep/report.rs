//! What a sweep found, and what became of it.

use serde::Serialize;

use crate::Resource;
use crate::ledger::Doubt;

#[derive(Serialize)]
pub struct Report {
    /// The sweep's own run.
    pub run: String,
    pub workspace: String,
    pub resources: Vec<Item>,
    pub possible_leftovers: Vec<Doubt>,
}

#[derive(Serialize)]
pub struct Item {
    pub resource: Resource,
    /// Null for what was found by its prefix.
    pub owner: Option<String>,
    #[serde(flatten)]
    pub status: Status,
}

#[derive(Clone, Serialize)]
#[serde(tag = "outcome", content = "reason", rename_all = "lowercase")]
pub enum Status {
    Listed,
    Removed,
    /// It was no longer there.
    Gone,
    Left(String),
}

impl Report {
    pub fn has_left_any(&self) -> bool {
        self.left() > 0 || !self.possible_leftovers.is_empty()
    }

    pub fn left(&self) -> usize {
        self.resources.iter().filter(|item| matches!(item.status, Status::Left(_))).count()
    }
}
