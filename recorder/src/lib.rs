//! Journals: writing them ahead of the traffic, redacting, verifying, and reading them back as calls.
//!
//! This crate is a part of the `onrecord` binary, and has no stable interface of its own.

mod ahead;
pub mod calls;
mod error;
pub mod export;
mod home;
pub mod journal;
mod placed;
pub mod private;
pub mod prune;
mod random;
pub mod redact;
mod run;
pub mod scrub;
pub mod stored;
mod text;

pub use error::Error;
pub use home::Home;
pub use random::random;
pub use run::{Footprint, Pin, Run, RunId};
pub use text::{TextEncoding, decode_text, read_text};
