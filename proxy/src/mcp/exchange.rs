//! One HTTP exchange, and the ways in which it can end.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, Response};
use onrecord_wire::Route;
use onrecord_wire::reply::Stop;

use super::paths::Endpoint;
use super::respond_in_json;
use crate::Pipeline;
use crate::http::body::{Outgoing, respond};
use crate::http::headers;
use crate::pipeline::{Course, Stopped, Withheld};

pub(crate) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// If it is dropped before it has ended, the agent has left.
pub(super) struct Exchange {
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) course: Course,
    /// Where a client would resume this exchange's stream.
    pub(super) last_event_id: Option<String>,
    /// In the 2024 transport, the stream on which this request's answer is expected.
    endpoint: Option<Endpoint>,
    has_ended: bool,
}

impl Exchange {
    pub(super) fn new(pipeline: Arc<Pipeline>, headers: &HeaderMap, endpoint: Option<Endpoint>) -> Self {
        let number = pipeline.new_exchange();
        let session = match &endpoint {
            Some(endpoint) => Some(Arc::clone(&endpoint.session)),
            None => headers::text(headers, &SESSION_ID).map(Arc::from),
        };
        let mut route = Route { session, exchange: number };
        let last_event_id = headers::text(headers, &LAST_EVENT_ID);
        route.exchange =
            last_event_id.and_then(|id| pipeline.exchange_to_resume(&route, id)).unwrap_or(number);
        let last_event_id = last_event_id.map(str::to_owned);
        Self { pipeline, course: Course::new(route, Some(number)), last_event_id, endpoint, has_ended: false }
    }

    /// The upstream's whole response has been recorded.
    pub(super) fn end(mut self) {
        self.has_ended = true;
        if self.endpoint.is_none() {
            self.pipeline.end_response(&self.course);
        }
    }

    pub(super) async fn stop(self, stop: &Stop) -> Response<Outgoing> {
        let stopped = self.pipeline.stop_exchange(&self.course, stop);
        self.answer_with(stopped).await
    }

    pub(super) async fn withhold(self, withheld: Withheld) -> Response<Outgoing> {
        match (withheld.reply, withheld.stop) {
            (Some(reply), _) => {
                self.answer_with(Stopped {
                    reply,
                    answers_a_request: true,
                    http_status: 200,
                    to_upstream: None,
                })
                .await
            }
            (None, Some(stop)) => self.stop(&stop).await,
            (None, None) => {
                self.end();
                respond(202, "text/plain", "Accepted")
            }
        }
    }

    pub(super) async fn answer_with(mut self, stopped: Stopped) -> Response<Outgoing> {
        self.has_ended = true;
        match self.endpoint.as_ref().filter(|_| stopped.answers_a_request && !self.course.is_errand) {
            None => respond_in_json(stopped.http_status, stopped.reply),
            Some(endpoint) => match endpoint.replies.send(stopped.reply).await {
                Ok(()) => respond(202, "text/plain", "Accepted"),
                Err(unsent) => respond_in_json(502, unsent.0),
            },
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !self.has_ended {
            self.pipeline.abandon(&self.course, self.last_event_id.as_deref());
        }
    }
}
