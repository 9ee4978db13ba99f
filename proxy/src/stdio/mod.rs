//! An agent on stdio, in front of a child process or an HTTP upstream.

mod agent;
mod child;
mod relay;
mod stderr;
mod to_http;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use crate::os::{self, Input, Output, Signal, Signals};
use crate::{Error, Pipeline, Remote};
pub(crate) use child::{KILL_WAIT, LAST_WORDS, spawn};
pub(crate) use relay::READ_SIZE;
pub(crate) use stderr::carry as carry_stderr;

/// An MCP server.
pub enum Upstream {
    Command(Vec<OsString>),
    Remote(Box<Remote>),
}

/// Relays until either side ends, seals the journal, and returns the upstream's exit code.
///
/// At the end of the agent's input, answers that are due may take until the upstream has been silent for `drain`.
pub async fn relay_stdio(
    pipeline: Arc<Pipeline>,
    mut signals: Signals,
    upstream: Upstream,
    drain: Duration,
) -> Result<i32, Error> {
    let (input, output, _restorer) = os::standard_streams();
    relay(pipeline, (input, output), upstream, drain, signals.next()).await
}

pub(crate) async fn relay(
    pipeline: Arc<Pipeline>,
    agent: (Input, Output),
    upstream: Upstream,
    drain: Duration,
    stop: impl Future<Output = Signal>,
) -> Result<i32, Error> {
    match upstream {
        Upstream::Command(command) => child::relay(pipeline, agent, &command, drain, stop).await,
        Upstream::Remote(remote) => {
            to_http::relay(pipeline, agent, *remote, drain, stop).await;
            Ok(0)
        }
    }
}
