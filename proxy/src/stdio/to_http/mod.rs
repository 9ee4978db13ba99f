//! The bridge from a stdio agent to an HTTP upstream. It is an MCP client of the HTTP relay, which does the recording.

mod responses;
mod session;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use onrecord_wire::reply::Stop;
use onrecord_wire::{Frame, LineFramer, Payload, id_text, text_of};
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use super::agent::Agent;
use super::relay::{MAX_WAITING_CALLS, READ_SIZE};
use crate::mcp::{McpRelay, Message};
use crate::os::{self, Input, Output, Signal};
use crate::{Pipeline, Remote};
use session::Session;

/// How long a notification may hold up the lines behind it, and how long the session's DELETE may take.
const BRIEFLY: Duration = Duration::from_secs(1);

struct Bridge {
    pipeline: Arc<Pipeline>,
    relay: McpRelay,
    agent: Agent,
    session: Mutex<Session>,
    /// Held while a session is being opened or renewed.
    opening: tokio::sync::Mutex<()>,
    /// The agent's unanswered requests, by their id's text.
    due: Mutex<HashMap<String, Due>>,
    /// Requests that wait for a session or a tool list, by their ids. The relay has yet to record them.
    unposted: Mutex<HashMap<Vec<String>, Bytes>>,
    /// Streams that the upstream keeps open.
    streams: Mutex<JoinSet<()>>,
    progressed: Notify,
    /// Told when the one stream of the 2024 transport ends, and its session with it.
    hung_up: Notify,
}

struct Due {
    /// From 2026-07-28 on, closing its connection is what cancels a request.
    closer: Option<AbortHandle>,
    is_subscription: bool,
}

/// What the bridge needs to know of a line.
#[derive(Default)]
struct Line {
    ids: Vec<String>,
    method: String,
    is_modern: bool,
    cancelled_id: Option<String>,
}

pub(super) async fn relay(
    pipeline: Arc<Pipeline>,
    (input, output): (Input, Output),
    remote: Remote,
    drain: Duration,
    stop: impl Future<Output = Signal>,
) {
    // Each call in flight has a connection.
    os::allow_descriptors(MAX_WAITING_CALLS as u64 + 512);
    let bridge = Arc::new(Bridge {
        relay: McpRelay::to_remote(Arc::clone(&pipeline), remote),
        pipeline,
        agent: Agent::new(output),
        session: Mutex::default(),
        opening: tokio::sync::Mutex::default(),
        due: Mutex::default(),
        unposted: Mutex::default(),
        streams: Mutex::default(),
        progressed: Notify::new(),
        hung_up: Notify::new(),
    });
    let mut exchanges = JoinSet::new();
    let conversation = async {
        bridge.carry_requests(input, &mut exchanges).await;
        while bridge.due.lock().values().any(|due| !due.is_subscription) && !bridge.agent.has_left() {
            if timeout(drain, bridge.progressed.notified()).await.is_err() {
                return "the agent closed its input, and the upstream was silent for longer than --drain"
                    .to_owned();
            }
        }
        _ = timeout(BRIEFLY, bridge.close_session()).await;
        "the agent closed its input".to_owned()
    };
    let cause = tokio::select! {
        cause = conversation => cause,
        () = bridge.hung_up.notified() => "the upstream ended its stream".to_owned(),
        signal = stop => format!("the proxy was stopped by {}", signal.name()),
    };
    let mut streams = std::mem::take(&mut *bridge.streams.lock());
    tokio::join!(exchanges.shutdown(), streams.shutdown());
    let replies = bridge.give_up(&cause);
    bridge.pipeline.seal(&cause);
    _ = timeout(BRIEFLY, bridge.agent.tell(&replies)).await;
}

impl Bridge {
    /// Records an error for each unanswered request, and returns them.
    fn give_up(&self, cause: &str) -> Vec<String> {
        let (mut due, mut replies) = (self.due.lock(), Vec::new());
        for (ids, message) in self.unposted.lock().drain() {
            ids.iter().for_each(|id| _ = due.remove(id));
            replies.push(self.pipeline.record_unsent(&message, cause).reply);
        }
        let unknown = due.keys().map(|id| Stop::Unknown(cause.to_owned()).rpc_error(id));
        replies.extend(unknown.inspect(|reply| _ = self.pipeline.record_own(reply)));
        replies
    }

    async fn carry_requests(self: &Arc<Self>, mut input: Input, exchanges: &mut JoinSet<()>) {
        let mut framer = LineFramer::new(self.pipeline.max_message());
        let mut buffer = vec![0; READ_SIZE];
        while let Ok(count @ 1..) = input.read(&mut buffer).await {
            let mut unread = &buffer[..count];
            while let Some(frame) = framer.next(&mut unread) {
                self.carry_request(frame, exchanges).await;
            }
        }
        if let Some(frame) = framer.rest() {
            self.carry_request(frame, exchanges).await;
        }
    }

    async fn carry_request(self: &Arc<Self>, frame: Frame<'_>, exchanges: &mut JoinSet<()>) {
        let (line, message): (_, Message) = match frame {
            Frame::Whole(bytes) if bytes.trim_ascii().is_empty() => return,
            Frame::Whole(bytes) => (Line::read(&bytes), Ok(Bytes::copy_from_slice(bytes.trim_ascii()))),
            Frame::Oversize(oversize) => (Line::read(oversize.outline.as_bytes()), Err(oversize)),
        };
        let cancelled = line.cancelled_id.as_ref().and_then(|id| self.due.lock().remove(id));
        if let Some(closer) = cancelled.and_then(|due| due.closer) {
            closer.abort();
            if let Some(request) = self.unposted.lock().remove(line.cancelled_id.as_slice()) {
                self.pipeline.record_unsent(&request, "the agent cancelled it");
            }
            let how = "over HTTP a request is cancelled by closing its connection";
            self.pipeline.record_unsent(message.as_deref().unwrap_or_default(), how);
            return;
        }
        while exchanges.try_join_next().is_some()
            || (exchanges.len() >= MAX_WAITING_CALLS && exchanges.join_next().await.is_some())
        {}
        let (ids, is_modern, is_subscription) =
            (line.ids.clone(), line.is_modern, line.method == "subscriptions/listen");
        if let (Ok(request), [_, ..]) = (&message, &ids[..]) {
            self.unposted.lock().insert(ids.clone(), request.clone());
        }
        let (sent, was_sent) = tokio::sync::oneshot::channel::<()>();
        let bridge = Arc::clone(self);
        {
            let mut due = self.due.lock();
            let closer = exchanges.spawn(async move {
                bridge.exchange(&line, message).await;
                drop(sent);
            });
            due.extend(
                ids.iter().map(|id| {
                    (id.clone(), Due { closer: is_modern.then(|| closer.clone()), is_subscription })
                }),
            );
        }
        // What follows a notification may depend on it, as a first call does on `notifications/initialized`.
        if ids.is_empty() {
            _ = timeout(BRIEFLY, was_sent).await;
        }
    }
}

impl Line {
    fn read(bytes: &[u8]) -> Self {
        let text = text_of(bytes);
        let payload = Payload::parse(&text);
        let Some(first) = payload.messages.first() else { return Self::default() };
        let method = first.method.as_deref().unwrap_or("").to_owned();
        let cancelled = first
            .params
            .filter(|_| method == "notifications/cancelled")
            .and_then(|params| params.get("requestId"));
        Self {
            ids: payload
                .messages
                .iter()
                .filter(|message| message.is_request())
                .filter_map(|message| message.id)
                .map(id_text)
                .collect(),
            is_modern: first.is_modern,
            cancelled_id: cancelled.map(id_text),
            method,
        }
    }
}
