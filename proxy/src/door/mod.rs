//! One module for each way in. None knows what the upstream is.

mod listener;
mod mcp;
mod rest;
mod stdio;

pub use listener::{ListenSettings, Listener, Reservation};
pub(crate) use mcp::serve_mcp;
pub(crate) use rest::serve_rest;
pub(crate) use stdio::StdioDoor;
