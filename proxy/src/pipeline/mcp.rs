//! The pipeline's steps for MCP messages, over any transport.

use http::HeaderMap;
use onrecord_recorder::journal::{Body, Entry, Http, Kind, Party};
use onrecord_wire::reply::Stop;
use onrecord_wire::sse::Event;
use onrecord_wire::{Json, Link, Payload, Role, Route, Status, Waiting, text_of};

use super::{Permit, Pipeline, Readable, unrecorded, unrecorded_answer};

/// The way of one request and of all that answers it.
#[derive(Clone, Debug)]
pub(crate) struct Course {
    pub(crate) route: Route,
    /// The HTTP exchange that the journal names. A resumed stream has its own, and the route of the first.
    pub(crate) exchange: Option<u64>,
    is_batch: bool,
}

/// One line, event or HTTP message.
pub(crate) struct Sighting<'a> {
    pub(crate) kind: Kind,
    pub(crate) http: Option<Http<'a>>,
    pub(crate) body: &'a Readable<'a>,
}

/// What the agent gets from the proxy for requests that the upstream will not answer.
#[derive(Debug)]
pub(crate) struct Stopped {
    /// The JSON-RPC reply. It has a null id where there was no request to answer.
    pub(crate) reply: String,
    pub(crate) answers_a_request: bool,
    pub(crate) http_status: u16,
}

/// An upstream's message that cannot be passed on, with the errors that stand in for the answers in it.
#[derive(Debug)]
pub(crate) struct Withheld {
    pub(crate) stop: Stop,
    pub(crate) reply: Option<String>,
}

impl Course {
    pub(crate) fn new(route: Route, exchange: Option<u64>) -> Self {
        Self { route, exchange, is_batch: false }
    }
}

impl<'a> Sighting<'a> {
    pub(crate) fn line(body: &'a Readable<'a>) -> Self {
        Self { kind: Kind::Message, http: None, body }
    }

    fn entry(&self, from: Party, course: &Course, json: Option<Json<'a>>) -> Entry<'a> {
        let body = Some(self.body.stored(json));
        Entry { kind: self.kind, from, exchange: course.exchange, http: self.http, body, ..Entry::default() }
    }
}

impl Pipeline {
    /// Records what the agent sent, and says whether it may go on.
    pub(crate) async fn admit(&self, course: &mut Course, seen: Sighting<'_>) -> Result<Permit, Stopped> {
        let text = text_of(&seen.body.content);
        let payload = Payload::parse(&text);
        course.is_batch = payload.is_batch();
        let (links, ticket) = {
            // Queueing under this lock keeps calls in the journal in the order of their numbers.
            let mut pairing = self.pairing.lock();
            let links = pairing.agent_sent(&course.route, &payload);
            let entry = Entry { links: &links, ..seen.entry(Party::Agent, course, payload.json) };
            let ticket = self.journal.queue(&entry);
            (links, ticket)
        };
        let stop = match self.settle(ticket, course.exchange.is_some()).await {
            Ok(()) if seen.body.is_truncated => self.too_large(),
            Ok(()) => return Ok(Permit(())),
            Err(cause) => {
                self.record_bare_requests(course, &links, seen.body.size);
                unrecorded(&cause)
            }
        };
        Err(self.stop_exchange(course, &stop))
    }

    /// Records what the upstream sent, and says whether it may go on.
    pub(crate) async fn deliver(&self, course: &Course, seen: Sighting<'_>) -> Result<(), Withheld> {
        let text = text_of(&seen.body.content);
        let event = (seen.kind == Kind::Event && !seen.body.is_truncated).then(|| Event::parse(&text));
        let payload =
            Payload::parse(event.as_ref().map_or(&text, |event| event.data.as_deref().unwrap_or("")));
        let too_large = seen.body.is_truncated.then(|| {
            format!("its answer is larger than the limit of {} bytes (--max-message)", self.max_message)
        });
        let mut links = self.pairing.lock().upstream_sent(&course.route, &payload);
        let mut failed = Vec::new();
        if let Some(Http::Response { status: 300.., .. }) = seen.http {
            failed = self.pairing.lock().end_exchange(&course.route);
            links.extend(failed.iter().map(|waiting| waiting.ended_with(Status::Error)));
        }
        if too_large.is_some() {
            links.iter_mut().for_each(|link| link.status = link.status.and(Some(Status::Unknown)));
        }
        let entry = seen.entry(Party::Upstream, course, payload.json);
        let stop = match self.record(&Entry { links: &links, note: too_large.as_deref(), ..entry }).await {
            Err(cause) => unrecorded_answer(&cause),
            Ok(()) => match too_large {
                Some(cause) => Stop::Unknown(cause),
                None => return Ok(()),
            },
        };
        let answered = payload.messages.iter().filter(|message| message.is_response()).filter_map(|m| m.id);
        let ids = answered.map(Json::raw).chain(failed.iter().map(|waiting| &*waiting.id));
        let reply = join(ids.map(|id| stop.rpc_error(id)).collect(), payload.is_batch());
        let ended = links.iter().filter(|link| link.status.is_some());
        let ended: Vec<_> =
            ended.map(|link| Link::new(link.call, Role::Answer).with_status(Status::Unknown)).collect();
        self.record_stop(course, &stop, &ended, reply.as_deref(), None);
        Err(Withheld { stop, reply })
    }

    /// Records an event that the end of its stream cut short. Returns whether all of it is in the journal.
    pub(crate) async fn record_unfinished(&self, course: &Course, event: &Readable<'_>) -> bool {
        let entry =
            Sighting { kind: Kind::Chunk, http: None, body: event }.entry(Party::Upstream, course, None);
        event.size > 0 && self.record(&entry).await.is_ok() && !event.is_truncated
    }

    /// Answers the unanswered requests of one exchange in the upstream's place.
    pub(crate) fn stop_exchange(&self, course: &Course, stop: &Stop) -> Stopped {
        let waiting = self.pairing.lock().end_exchange(&course.route);
        self.stop(course, &waiting, stop)
    }

    /// The same for all of a session's requests, each with a reply of its own.
    pub(crate) fn stop_session(&self, course: &Course, stop: &Stop) -> Vec<String> {
        let waiting = self.pairing.lock().end_session(&course.route);
        waiting.chunks(1).map(|one| self.stop(course, one, stop).reply).collect()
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
        self.park(
            course,
            waiting,
            last_event_id,
            "the connection closed before the answer",
            Waiting::abandoned,
        );
    }

    pub(crate) fn exchange_to_resume(&self, route: &Route, last_event_id: &str) -> Option<u64> {
        self.pairing.lock().exchange_to_resume(route, last_event_id)
    }

    pub(crate) fn is_answer_due(&self, route: &Route) -> bool {
        self.pairing.lock().is_answer_due(route)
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
        self.record_now(&Entry { exchange: course.exchange, ..Entry::note(note, &links) });
        let mut pairing = self.pairing.lock();
        waiting.into_iter().for_each(|waiting| pairing.park(&course.route, waiting, last_event_id));
    }

    fn stop(&self, course: &Course, waiting: &[Waiting], stop: &Stop) -> Stopped {
        let reply = join(waiting.iter().map(|waiting| stop.rpc_reply(waiting)).collect(), course.is_batch);
        // A client hides the body of an HTTP error from its model. For other requests a 200 would mislead:
        // a client that probes with `server/discover` would take the error for the upstream's verdict.
        let is_for_a_model = waiting.iter().any(|waiting| waiting.is_tool_call);
        let http_status = if is_for_a_model { 200 } else { stop.http_status() };
        let link = |(item, waiting): (usize, &Waiting)| Link {
            item: course.is_batch.then_some(item),
            ..waiting.ended_with(stop.status())
        };
        let links: Vec<_> = waiting.iter().enumerate().map(link).collect();
        self.record_stop(course, stop, &links, reply.as_deref(), course.exchange.and(Some(http_status)));
        Stopped {
            answers_a_request: reply.is_some(),
            reply: reply.unwrap_or_else(|| stop.rpc_error("null")),
            http_status,
        }
    }

    /// The agent is told even if this line cannot be written, since that may be the very thing to tell.
    fn record_stop(
        &self,
        course: &Course,
        stop: &Stop,
        links: &[Link<'_>],
        reply: Option<&str>,
        status: Option<u16>,
    ) {
        let headers = HeaderMap::new();
        if links.is_empty() {
            tracing::warn!("a message was not passed on: {}", self.redactor().text(stop.cause()));
        }
        self.record_now(&Entry {
            kind: if reply.is_some() { Kind::Message } else { Kind::Note },
            exchange: course.exchange,
            links,
            http: status.map(|status| Http::Response { status, headers: &headers }),
            body: reply.map(|reply| Body::whole(reply.as_bytes(), Json::parse(reply))),
            refusal: stop.refusal(),
            note: stop.refusal().is_none().then(|| stop.cause()),
            ..Entry::default()
        });
    }

    /// A disk with no room for a request may have room for its name.
    pub(super) fn record_bare_requests(&self, course: &Course, links: &[Link<'_>], size: u64) {
        let body = Some(Body { size, is_truncated: true, ..Body::whole(&[], None) });
        self.record_now(&Entry {
            from: Party::Agent,
            exchange: course.exchange,
            links,
            body,
            ..Entry::default()
        });
    }
}

fn join(mut replies: Vec<String>, is_batch: bool) -> Option<String> {
    match replies.len() {
        0 => None,
        1 if !is_batch => replies.pop(),
        _ => Some(format!("[{}]", replies.join(","))),
    }
}
