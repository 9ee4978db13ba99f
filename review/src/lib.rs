//! Reading a run for those who judge it: its bundle, a transcript held against it, and pass conditions.
//!
//! This crate is a part of the `onrecord` binary, and has no stable interface of its own.

mod bundle;
mod claims;
mod expect;
mod leads;
mod linting;
mod markdown;
mod servers;
mod transcript;

pub use bundle::{Account, Bundle, Reading};
pub use claims::{Claim, Verdict};
pub use expect::{Expectation, Expectations, Outcome};
pub use leads::Lead;
pub use linting::lint_run;
pub use markdown::markdown;
pub use servers::client_of;
pub use transcript::Transcript;
