//! MCP over HTTP: Streamable HTTP, and the HTTP+SSE transport of 2024.

mod exchange;
mod relay;
mod server;

use std::sync::Arc;

use onrecord_process::Signals;

use super::listener::Listener;
use crate::call::{Pipeline, Upstream};
use relay::Relay;
use server::Server;

/// Serves until a signal comes, and then seals the journal.
pub(crate) async fn serve_mcp(
    listener: Listener,
    pipeline: &Arc<Pipeline>,
    upstream: &Arc<dyn Upstream>,
    signals: Signals,
) {
    let (ours, theirs) = (Arc::clone(pipeline), Arc::clone(upstream));
    match upstream.base() {
        Some(base) => listener.serve(Relay::new(ours, theirs, base.clone()), pipeline, signals).await,
        None => listener.serve(Server::new(ours, theirs), pipeline, signals).await,
    }
}
