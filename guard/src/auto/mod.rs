//! Policies that are guessed from what an upstream says of itself.
//!
//! Each function returns the text of an ordinary policy, with a comment on every guess. Where the signs
//! disagree it writes a refusal, since a wrong refusal is an annoyance and a wrong permission is a loss.

mod conventions;
mod draft;
mod effect;
mod kinds;
mod openapi;
mod operation;
mod tool;
mod tools;
mod words;

pub use conventions::{Shape, for_shapes};
pub use openapi::for_openapi;
pub use tools::{for_tools, read_only};
