//! Reading a run for those who judge it.
//!
//! This crate is a part of the `onrecord` binary, and has no stable interface of its own.

mod linting;
mod servers;

pub use linting::lint_run;
