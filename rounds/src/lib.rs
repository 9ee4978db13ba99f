//! Rounds: scenarios × agents × repeats, each a run through the proxy, decided by conditions written beforehand.
//!
//! A [`Plan`] is a checked round file. [`Runner`] runs it into a stored [`Round`], which a [`Report`] sums up.
//! All that needs a model is a command.
//!
//! This crate is a part of the `onrecord` binary, and has no stable interface of its own.

mod command;
mod command_line;
mod compare;
mod facts;
mod judging;
mod plan;
pub mod report;
mod runner;
mod status;
mod store;

pub use compare::{Change, Comparison, Side, Trend};
pub use judging::Decider;
pub use plan::{Plan, Slot};
pub use report::Report;
pub use runner::{ROUND_TAG, Runner};
pub use status::{ProxyStatus, STATUS_FLAG};
pub use store::{Round, RunResult, Standing};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One on each line, with its place.
    #[error("the round cannot start:\n{}", .0.join("\n"))]
    Mistakes(Vec<String>),
    #[error(transparent)]
    Record(#[from] onrecord_recorder::Error),
    #[error(transparent)]
    Labels(#[from] onrecord_review::LabelError),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: std::path::PathBuf, cause: String },
    #[error("there is no round {0}; `onrecord rounds` lists them")]
    NoSuchRound(String),
    #[error("no round has been played yet; `onrecord round FILE` plays one")]
    NoRounds,
    #[error("run {0} was pruned, so its round cannot be decided again and stays as it was")]
    Pruned(String),
    #[error("cannot decide {0}")]
    Undecidable(String),
}

impl Error {
    fn in_file<E: ToString>(path: &std::path::Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
