//! The transports, and the one pipeline that all traffic goes through.
//!
//! A relay moves bytes between two transports. It hands each message to the [`Pipeline`] first, and cannot
//! forward a request without the permit that the pipeline gives for it.
//!
//! This crate is a part of the `onrecord` binary, and has no stable interface of its own.

mod admin;
mod client;
mod error;
mod hosted;
mod http;
pub mod login;
mod mcp;
mod pipeline;
mod rest;
mod stdio;

pub use self::http::{ListenSettings, Listener, Remote, Reservation};
pub use admin::Admin;
pub use client::Client;
pub use error::Error;
pub use mcp::McpRelay;
use onrecord_process::{self as os, Signals};
pub use pipeline::{GuardSettings, Identity, LockSettings, Observer, Pipeline, Seen, credential_in_query};
pub use rest::serve_rest;
pub use stdio::{Upstream, relay_stdio};
