//! From flags to a pipeline, for every command that talks to an upstream.

mod guarding;
mod naming;
mod openapi;
mod recording;
mod scratch;
mod upstream;

pub(super) use guarding::{GuardArgs, LockArgs, PolicyArgs, open_ledger, open_seats};
pub(super) use openapi::{parse_document, read_document};
pub(super) use recording::{RecordArgs, Started, new_redactor};
pub(super) use scratch::Scratch;
pub(super) use upstream::{Opened, UpstreamArgs, declare_variable, split_origin};
