//! Policies and recorded runs: trying one on a run, and guessing one from it.

mod guess;
mod recorded;
mod test;

pub use guess::{guess_policy, listed_paths};
pub use test::{PolicyTest, Refused};
