//! Policies and recorded runs: trying one on a run, and guessing or learning one from it.

mod guess;
mod learn;
mod recorded;
mod test;

pub use guess::{guess_policy, listed_paths};
pub use learn::{LearnError, Learned};
pub use test::{PolicyTest, Refused};
