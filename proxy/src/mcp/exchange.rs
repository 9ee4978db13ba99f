//! One HTTP exchange, and the ways in which it can end.

use std::sync::Arc;

use http::{HeaderName, Response, request};
use onrecord_wire::Route;
use onrecord_wire::reply::Stop;

use super::paths::Endpoint;
use crate::Pipeline;
use crate::http::body::{Outgoing, respond, respond_in_json};
use crate::http::{Seated, headers};
use crate::pipeline::{Course, Stopped, Withheld};

pub(crate) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(crate) const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// If it is dropped before it has ended, the agent has left.
pub(super) struct Exchange {
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) course: Course,
    /// Where a client would resume this exchange's stream.
    pub(super) last_event_id: Option<String>,
    /// In the 2024 transport, the stream on which this request's answer is expected.
    endpoint: Option<Endpoint>,
    mount: Option<String>,
    has_ended: bool,
}

impl Exchange {
    pub(super) fn new(pipeline: Arc<Pipeline>, head: &request::Parts, endpoint: Option<Endpoint>) -> Self {
        let (number, headers, seated) =
            (pipeline.new_exchange(), &head.headers, head.extensions.get::<Seated>());
        let session = match &endpoint {
            Some(endpoint) => Some(Arc::clone(&endpoint.session)),
            None => headers::text(headers, &SESSION_ID).map(Arc::from),
        };
        let seat = seated.map(|seated| Arc::clone(&seated.owner));
        let mut route = Route { session, exchange: number, seat: seat.clone() };
        let last_event_id = headers::text(headers, &LAST_EVENT_ID);
        route.exchange =
            last_event_id.and_then(|id| pipeline.exchange_to_resume(&route, id)).unwrap_or(number);
        let last_event_id = last_event_id.map(str::to_owned);
        let mut course = Course::new(route, Some(number));
        course.owner = seat;
        let mount = seated.and_then(|seated| seated.mount.clone());
        Self { pipeline, course, last_event_id, endpoint, mount, has_ended: false }
    }

    /// What the agent puts before each of the proxy's paths.
    pub(super) fn mount(&self) -> &str {
        self.mount.as_deref().unwrap_or("")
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
        // A request for another seat's session has been taken out of that session.
        let is_in_session = self.course.route.session.is_some() && !self.course.is_errand;
        match self.endpoint.as_ref().filter(|_| stopped.answers_a_request && is_in_session) {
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
