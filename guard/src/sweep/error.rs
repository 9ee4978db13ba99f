//! Why a sweep cannot be made.

use crate::ledger::{self, Workspace};
use crate::{OwnRequest, PolicyError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "what you chose is in workspace {other}, and this upstream is workspace {here}. Give the same command, \
         directory, URL and credential as the proxy had, or its --workspace"
    )]
    OtherWorkspace { other: Workspace, here: String },
    #[error("cannot list the server's tools: {0}")]
    NoTools(String),
    #[error("--prefix needs a [[sweep]] recipe with a `list`, and the policy has none")]
    NoListing,
    #[error("{0} failed: {1}")]
    ListingFailed(OwnRequest, String),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Ledger(#[from] ledger::Error),
}
