//! Removing what was left behind upstream: a [`Choice`] finds a [`Sweep`] in the ledger, which runs over a
//! [`Connection`] and gives a [`Report`].

mod choice;
mod connection;
mod error;
mod looks;
mod report;
mod steps;

pub use choice::Choice;
pub use connection::Connection;
pub use error::Error;
pub use report::{Item, Report, Status};
pub use steps::Sweep;
