//! The bridge's responses, turned into lines for the agent.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode};
use http_body_util::BodyExt;
use onrecord_wire::reply::{self, Stop};
use onrecord_wire::sse::{Event, Framer};
use onrecord_wire::{Frame, Json, Payload, id_text, text_of};
use tokio::sync::{MutexGuard, oneshot};
use tokio::time::{sleep, timeout};

use super::{Bridge, Line};
use crate::http::body::Outgoing;
use crate::http::{decode, headers};
use crate::mcp::{LAST_EVENT_ID, redirect_of};

const RECONNECT_AFTER: Duration = Duration::from_secs(1);
/// How many times in a row a stream is opened again without bringing anything.
const MAX_FRUITLESS: u32 = 3;
/// How many times in a row a GET stream that failed to open is tried again, each after twice as long.
const MAX_FAILURES: u32 = 7;
const ENDPOINT_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Reading<'a> {
    pub(super) line: &'a Line,
    /// Held until the answer to `initialize` has named the revision.
    pub(super) opening: Option<MutexGuard<'a, ()>>,
    pub(super) is_for_agent: bool,
}

/// Where a stream had got to.
#[derive(Default)]
struct Position {
    last_event_id: Option<HeaderValue>,
    retry: Option<Duration>,
    on_endpoint: Option<oneshot::Sender<()>>,
}

impl Bridge {
    pub(super) async fn read_answers(&self, response: Response<Outgoing>, mut reading: Reading<'_>) {
        let is_due = |id: &&String| self.due.lock().contains_key(*id);
        let (status, line) = (response.status(), reading.line);
        let failure = if headers::is_event_stream(response.headers()) && status.is_success() {
            let mut position = Position::default();
            self.read_events(response, &mut reading, &mut position).await;
            let mut fruitless = 0;
            while line.ids.iter().any(|id| is_due(&id))
                && position.last_event_id.is_some()
                && fruitless < MAX_FRUITLESS
            {
                fruitless = if self.reopen(&mut reading, &mut position).await == Ok(true) {
                    0
                } else {
                    fruitless + 1
                };
            }
            Err(Stop::Unknown(
                "the upstream's stream ended before the answer, and could not be resumed".into(),
            ))
        } else {
            let (head, body) = response.into_parts();
            let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
            let text = text_of(&decode::readable(&head.headers, &body, self.pipeline.max_message()).content)
                .into_owned();
            let is_addressed = Payload::parse(&text).messages.iter().any(|message| {
                message.method.is_some() || message.id.is_some_and(|id| line.ids.contains(&id_text(id)))
            });
            if is_addressed || (line.ids.is_empty() && line.method.is_empty() && text.contains("\"jsonrpc\""))
            {
                self.pass_on(&text, &mut reading).await;
            }
            if status.is_success() {
                Err(Stop::Unknown(format!(
                    "the upstream's response (HTTP {}) held no answer",
                    status.as_u16()
                )))
            } else if let Some(address) = redirect_of(&head) {
                Ok(format!(
                    "It redirects to {address}. The proxy follows no redirect; the user has to put that in --url."
                ))
            } else {
                Ok(text)
            }
        };
        // After a 202 the answer comes on another stream.
        for id in line.ids.iter().filter(is_due).filter(|_| status != StatusCode::ACCEPTED) {
            let error = failure.as_ref().map_or_else(
                |stop| stop.rpc_error(id),
                |body| reply::http_failure(id, status.as_u16(), body),
            );
            self.pipeline.record_own(&error);
            self.pass_on(&error, &mut reading).await;
        }
    }

    /// Keeps the session's GET stream open, for what the upstream says unasked.
    pub(super) fn listen(self: &Arc<Self>) {
        if self.session.lock().is_2024 {
            return;
        }
        let (bridge, mut streams) = (Arc::clone(self), self.streams.lock());
        streams.abort_all();
        streams.spawn(async move {
            let (line, mut position) =
                (Line::default(), Position { retry: Some(Duration::ZERO), ..Position::default() });
            let mut reading = Reading { line: &line, opening: None, is_for_agent: true };
            let mut failures = 0;
            loop {
                match bridge.reopen(&mut reading, &mut position).await {
                    Ok(_) => failures = 0,
                    Err(status) if !may_pass(status) => return,
                    Err(_) if failures < MAX_FAILURES => {
                        sleep(RECONNECT_AFTER * ((1 << failures) - 1)).await;
                        failures += 1;
                    }
                    Err(_) => {
                        bridge.session.lock().has_lost_stream = true;
                        return;
                    }
                }
                position.retry = position.retry.max(Some(RECONNECT_AFTER));
            }
        });
    }

    /// Tries the transport of 2024, where a GET names the address for POSTs and carries all answers.
    pub(super) async fn open_2024_stream(self: &Arc<Self>) -> bool {
        self.session.lock().address = None;
        let response = self.relay.carry(self.head(Method::GET, true), Ok(Bytes::new())).await;
        if !response.status().is_success() || !headers::is_event_stream(response.headers()) {
            return false;
        }
        let (bridge, (on_endpoint, has_endpoint)) = (Arc::clone(self), oneshot::channel());
        self.streams.lock().spawn(async move {
            let mut position = Position { on_endpoint: Some(on_endpoint), ..Position::default() };
            bridge
                .read_events(
                    response,
                    &mut Reading { line: &Line::default(), opening: None, is_for_agent: true },
                    &mut position,
                )
                .await;
            if position.on_endpoint.is_none() {
                bridge.hung_up.notify_one();
            }
        });
        matches!(timeout(ENDPOINT_WAIT, has_endpoint).await, Ok(Ok(())))
    }

    /// Reads a GET stream from where the last one ended. Says whether it brought an event, or why there is none.
    async fn reopen(&self, reading: &mut Reading<'_>, position: &mut Position) -> Result<bool, StatusCode> {
        sleep(position.retry.unwrap_or(RECONNECT_AFTER)).await;
        let (mut head, before) = (self.head(Method::GET, false), position.last_event_id.clone());
        head.headers.extend(before.clone().map(|id| (LAST_EVENT_ID, id)));
        let response = self.relay.carry(head, Ok(Bytes::new())).await;
        if !response.status().is_success() || !headers::is_event_stream(response.headers()) {
            return Err(response.status());
        }
        self.read_events(response, reading, position).await;
        Ok(position.last_event_id != before)
    }

    async fn read_events(
        &self,
        response: Response<Outgoing>,
        reading: &mut Reading<'_>,
        position: &mut Position,
    ) {
        // The relay has already applied the limit.
        let (mut body, mut framer) = (response.into_body(), Framer::new(usize::MAX));
        while let Some(Ok(frame)) = body.frame().await {
            let chunk = frame.into_data().unwrap_or_default();
            let mut unread = &chunk[..];
            while let Some(Frame::Whole(bytes)) = framer.next(&mut unread) {
                let text = text_of(&bytes);
                let event = Event::parse(&text);
                if let Some(id) = event.id {
                    position.last_event_id = id.try_into().ok().filter(|_| !id.is_empty());
                }
                position.retry = event.retry.map(Duration::from_millis).or(position.retry);
                match (event.name, event.data) {
                    (Some("endpoint"), Some(address)) => {
                        let mut session = self.session.lock();
                        (session.address, session.is_2024) = (address.parse().ok(), true);
                        _ = position.on_endpoint.take().map(|on_endpoint| on_endpoint.send(()));
                    }
                    (None | Some("message" | ""), Some(data)) if !data.trim().is_empty() => {
                        self.pass_on(&data, reading).await
                    }
                    _ => {}
                }
            }
            // A server may keep a stream open after its last answer.
            if !reading.line.ids.is_empty()
                && !reading.line.ids.iter().any(|id| self.due.lock().contains_key(id))
            {
                _ = timeout(super::BRIEFLY, body.frame()).await;
                return;
            }
        }
    }

    async fn pass_on(&self, text: &str, reading: &mut Reading<'_>) {
        let payload = Payload::parse(text);
        let revision =
            payload.messages.first().and_then(|message| message.result?.get("protocolVersion")?.string());
        if let Some(revision) = revision.filter(|_| reading.opening.take().is_some()) {
            self.session.lock().revision = HeaderValue::try_from(&*revision).ok();
        }
        if !reading.is_for_agent {
            return;
        }
        let has_breaks = text.trim().contains(['\n', '\r']);
        let line = payload
            .json
            .filter(|_| has_breaks)
            .map_or_else(|| text.trim().replace(['\n', '\r'], " "), Json::compact);
        self.agent.tell(&[line]).await;
        for id in
            payload.messages.iter().filter(|message| message.is_response()).filter_map(|message| message.id)
        {
            self.due.lock().remove(&id_text(id));
        }
        self.progressed.notify_one();
    }
}

/// A 409 comes while the server has yet to notice that the last stream broke.
fn may_pass(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 401 | 408 | 409 | 429)
}
