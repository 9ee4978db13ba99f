//! The config files of MCP clients: where they are, what is in them, and changing no more than is needed.

mod client;
mod edit;
#[cfg(test)]
mod edit_tests;
mod file;
mod invocation;
mod json;
mod line_ends;
mod server;
mod toml;

pub use client::{Client, Place};
pub(crate) use file::ConfigFile;
pub(crate) use invocation::{Invocation, shown_url};
pub(crate) use server::{HEADER_PREFIX, NOTE, Server, Settings, strings};

/// Where a program is looked for by a client that was not started from a shell.
pub(crate) const SHORT_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";

/// For messages. Its key is its own, so that a look at a config file stores nothing.
pub(crate) fn temporary_redactor() -> anyhow::Result<onrecord_recorder::redact::Redactor> {
    use onrecord_recorder::redact::{FingerprintKey, Redactor};
    Ok(Redactor::new(FingerprintKey::new(onrecord_recorder::random()?), Vec::new()))
}
