//! Requests that end without the upstream's answer.

use http::HeaderMap;
use onrecord_recorder::journal::{Body, Entry, Http, Kind, Unwritten};
use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Link, Payload, Role, Route, Status, Waiting, text_of};

use super::{Course, Stopped, join};
use crate::Pipeline;

impl Pipeline {
    /// Answers the unanswered requests of one exchange in the upstream's place.
    pub(crate) fn stop_exchange(&self, course: &Course, stop: &Stop) -> Stopped {
        let waiting = self.pairing.lock().end_exchange(&course.route);
        self.stop(course, &waiting, stop)
    }

    /// The same for all of a session's requests, each with a reply of its own.
    pub(crate) fn stop_session(&self, course: &Course, cause: &str) -> Vec<String> {
        let waiting = self.pairing.lock().end_session(&course.route);
        let reply = |one: &Waiting| {
            let was_waiting = self.in_flight.in_review.lock().remove(&one.call).is_some();
            let stop =
                if was_waiting { Stop::Unsent(cause.to_owned()) } else { Stop::Unknown(cause.to_owned()) };
            Some(self.stop(course, std::slice::from_ref(one), &stop).reply)
                .filter(|_| !self.in_flight.errands.is_ours(&one.id))
        };
        waiting.iter().filter_map(reply).collect()
    }

    /// The upstream's stream has ended. Requests that a client can pick up from `last_event_id` go on waiting.
    pub(crate) fn end_stream(
        &self,
        course: &Course,
        last_event_id: Option<&str>,
        stop: &Stop,
    ) -> Vec<String> {
        let waiting = self.pairing.lock().end_exchange(&course.route);
        let can_resume = |waiting: &Waiting| !waiting.is_modern && last_event_id.is_some();
        let (resumable, lost): (Vec<_>, Vec<_>) = waiting.into_iter().partition(can_resume);
        let note = "the upstream ended the stream before its answer, and the agent may resume it";
        self.park(course, resumable, last_event_id, note, |waiting| Link::new(waiting.call, Role::Related));
        let course = Course { is_batch: false, ..course.clone() };
        lost.chunks(1).map(|one| self.stop(&course, one, stop).reply).collect()
    }

    /// The upstream's response held no answer to some requests. One may yet come on another stream.
    pub(crate) fn end_response(&self, course: &Course) {
        let waiting = self.pairing.lock().end_exchange(&course.route);
        let note = "the upstream's response held no answer to this request";
        self.park(course, waiting, None, note, |waiting| Link::new(waiting.call, Role::Related));
    }

    /// The agent closed the connection.
    pub(crate) fn abandon(&self, course: &Course, last_event_id: Option<&str>) {
        let waiting = self.pairing.lock().end_exchange(&course.route);
        self.park(course, waiting, last_event_id, "the connection closed before the answer", |waiting| {
            let was_waiting = self.in_flight.in_review.lock().remove(&waiting.call).is_some();
            Link {
                status: waiting.ended_with(Status::Unsent).status.filter(|_| was_waiting),
                ..waiting.abandoned()
            }
        });
    }

    pub(crate) fn exchange_to_resume(&self, route: &Route, last_event_id: &str) -> Option<u64> {
        self.pairing.lock().exchange_to_resume(route, last_event_id)
    }

    pub(crate) fn is_answer_due(&self, route: &Route) -> bool {
        self.pairing.lock().is_answer_due(route)
    }

    pub(crate) fn is_any_answer_due(&self) -> bool {
        self.pairing.lock().is_any_answer_due()
    }

    /// Records a message of the proxy's own that belongs to no call. Returns whether it may be sent.
    pub(crate) fn record_own(&self, message: &str) -> bool {
        let entry =
            Entry { body: Some(Body::whole(message.as_bytes(), Json::parse(message))), ..Entry::default() };
        self.journal.commit(&self.journal.queue(&entry)).is_ok()
    }

    /// Records a message of the agent's that a bridge will not send, and ends its requests.
    pub(crate) fn record_unsent(&self, message: &[u8], cause: &str) -> Stopped {
        let (text, exchange) = (text_of(message), self.new_exchange());
        let payload = Payload::parse(&text);
        let mut course = Course::new(Route { exchange, ..Route::default() }, Some(exchange));
        course.is_batch = payload.is_batch();
        let links = self.pairing.lock().agent_sent(&course.route, &payload);
        let body = Some(Body::whole(message, payload.json));
        self.record_now(&Entry {
            from: self.origin,
            exchange: course.exchange,
            links: &links,
            body,
            ..Entry::default()
        });
        self.stop_exchange(&course, &Stop::Unsent(cause.to_owned()))
    }

    /// The error for a stdio upstream whose own requests with these ids will get no answer.
    pub(super) fn fail_upstream<'a>(
        &self,
        course: &Course,
        ids: impl Iterator<Item = Json<'a>>,
        stop: &Stop,
    ) -> Option<String> {
        let failure = Stop::Unsent(format!(
            "a message between it and the agent was stopped: {}",
            stop.cause().trim_end_matches('.')
        ));
        let errors = ids.filter(|_| course.exchange.is_none()).map(|id| failure.rpc_error(id.raw()));
        join(errors.collect(), false).filter(|error| self.record_own(error))
    }

    fn park(
        &self,
        course: &Course,
        waiting: Vec<Waiting>,
        last_event_id: Option<&str>,
        note: &str,
        link: impl Fn(&Waiting) -> Link<'static>,
    ) {
        if waiting.is_empty() {
            return;
        }
        let links: Vec<_> = waiting.iter().map(link).collect();
        links.iter().for_each(|link| self.loosen(link.call));
        self.record_now(&Entry { exchange: course.exchange, ..Entry::note(note, &links) });
        let mut pairing = self.pairing.lock();
        waiting.into_iter().for_each(|waiting| pairing.park(&course.route, waiting, last_event_id));
    }

    fn stop(&self, course: &Course, waiting: &[Waiting], stop: &Stop) -> Stopped {
        let reply = join(waiting.iter().map(|waiting| stop.rpc_reply(waiting)).collect(), course.is_batch);
        // A client hides the body of an HTTP error from its model. For other requests a 200 would mislead:
        // a client that probes with `server/discover` would take the error for the upstream's verdict.
        let is_for_a_model = waiting.iter().any(|waiting| waiting.is_tool_call);
        let http_status =
            if is_for_a_model && !matches!(stop, Stop::Invalid { .. }) { 200 } else { stop.http_status() };
        let link = |(item, waiting): (usize, &Waiting)| Link {
            item: course.is_batch.then_some(item),
            ..waiting.ended_with(stop.status())
        };
        let links: Vec<_> = waiting.iter().enumerate().map(link).collect();
        self.record_stop(course, stop, &links, reply.as_deref(), course.exchange.and(Some(http_status)));
        for clearance in
            links.iter().filter(|link| link.status.is_some()).filter_map(|link| self.take_cleared(link.call))
        {
            clearance.stop(stop);
        }
        Stopped {
            answers_a_request: reply.is_some(),
            reply: reply.unwrap_or_else(|| stop.rpc_error("null")),
            http_status,
            to_upstream: None,
        }
    }

    /// The agent is told even if this line cannot be written, since that may be the very thing to tell.
    pub(super) fn record_stop(
        &self,
        course: &Course,
        stop: &Stop,
        links: &[Link<'_>],
        reply: Option<&str>,
        status: Option<u16>,
    ) {
        let headers = HeaderMap::new();
        match stop.refusal() {
            Some(refusal) => self.tell_person(refusal, links.is_empty(), false),
            None if links.is_empty() && course.exchange.is_none() => {
                self.warn("a message was not passed on", stop.cause())
            }
            None => {}
        }
        self.record_now(&Entry {
            kind: if reply.is_some() { Kind::Message } else { Kind::Note },
            exchange: course.exchange,
            links,
            http: status.map(|status| Http::Response { status, headers: &headers }),
            body: reply.map(|reply| Body::whole(reply.as_bytes(), Json::parse(reply))),
            refusal: stop.refusal(),
            note: stop.note(),
            ..Entry::default()
        });
    }

    /// A disk with no room for a request may have room for its name.
    pub(in crate::pipeline) fn record_bare_requests(
        &self,
        course: &Course,
        links: &[Link<'_>],
        size: u64,
        cause: &Unwritten,
    ) {
        if cause.is_only_unsynced() {
            return;
        }
        let body = Some(Body { size, is_truncated: true, ..Body::whole(&[], None) });
        self.record_now(&Entry {
            from: self.origin,
            exchange: course.exchange,
            links,
            body,
            ..Entry::default()
        });
    }
}
