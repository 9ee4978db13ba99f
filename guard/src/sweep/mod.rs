//! Removing what was left behind upstream: a [`Choice`] finds a [`Sweep`] in the ledger, which runs over a
//! [`Connection`] and gives a [`Report`].

mod choice;
mod error;
mod recipes;
mod report;
mod steps;

pub use choice::Choice;
pub use error::Error;
pub use recipes::{Listing, Removal, Stamp};
pub use report::{Item, Report, Status};
pub use steps::{Connection, Sweep};
