//! The config files of MCP clients: where they are, what is in them, and changing them with a light hand.

mod client;
mod edit;
mod file;
mod invocation;
mod json;
mod server;
mod text;
mod toml;

pub(super) use client::{Client, Place};
pub(super) use file::ConfigFile;
pub(super) use invocation::{Invocation, shown_url};
pub(super) use server::{HEADER_PREFIX, NOTE, Server, Settings, strings};

/// Where a program is looked for by a client that was not started from a shell.
pub(super) const SHORT_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";

/// For messages. Its key is its own, so that a look at a config file stores nothing.
pub(super) fn passing_redactor() -> anyhow::Result<onrecord_recorder::redact::Redactor> {
    use onrecord_recorder::redact::{FingerprintKey, Redactor};
    Ok(Redactor::new(FingerprintKey::new(onrecord_recorder::random()?), Vec::new()))
}
