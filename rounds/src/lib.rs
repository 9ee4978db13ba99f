//! Rounds: scenarios × agents × repeats, each a run through the proxy, decided by conditions written beforehand.
//!
//! A [`Plan`] is a checked round file. [`Runner`] runs it into a stored [`Round`], which a [`Report`] sums up.
//! All that needs a model is a command.
//!
//! This crate is a part of the `onrecord` binary, and has no stable interface of its own.

mod command;
mod command_line;
mod compare;
mod error;
mod facts;
mod judging;
mod plan;
pub mod report;
mod runner;
mod status;
mod store;

pub use compare::{Change, Comparison, Side, Trend};
pub use error::Error;
pub use judging::Decider;
pub use plan::{Plan, Slot};
pub use report::Report;
pub use runner::{ROUND_TAG, Runner};
pub use status::{ProxyStatus, STATUS_FLAG};
pub use store::{Round, RunResult, Standing};
