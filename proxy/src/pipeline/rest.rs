//! The pipeline's steps for a REST request.

use std::sync::Arc;

use http::header::LOCATION;
use http::{HeaderMap, Uri, request, response};
use onrecord_guard::{Action, Answer, RestBody};
use onrecord_recorder::journal::{Body, Entry, Http, Kind, Party, Unwritten};
use onrecord_wire::reply::{Refusal, Stop};
use onrecord_wire::{Json, Link, Role, Route, Status, text_of};
use parking_lot::Mutex;

use super::guard::{Case, Clearance, Runner};
use super::{Course, Permit, Pipeline, Readable, unrecorded, unrecorded_answer};
use crate::http::headers;

/// One request and its response. If it is dropped before it has ended, the agent has left.
pub(crate) struct RestCall {
    pipeline: Arc<Pipeline>,
    number: u64,
    exchange: u64,
    owner: Option<Arc<str>>,
    origin: Party,
    state: Mutex<State>,
}

struct State {
    /// The status if the agent left now: `unsent` before the permit, and the response's own once its head is there.
    if_left: Option<Status>,
    has_ended: bool,
    clearance: Option<Clearance>,
}

impl RestCall {
    pub(crate) fn new(pipeline: Arc<Pipeline>, owner: Option<Arc<str>>, is_errand: bool) -> Self {
        let (number, exchange) = (pipeline.pairing.lock().new_call(), pipeline.new_exchange());
        let (owner, origin) =
            (owner.or_else(|| pipeline.acting_for()), if is_errand { Party::Proxy } else { pipeline.origin });
        let state = Mutex::new(State { if_left: Some(Status::Unsent), has_ended: false, clearance: None });
        Self { pipeline, number, exchange, owner, origin, state }
    }

    pub(crate) fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    pub(crate) fn origin(&self) -> Party {
        self.origin
    }

    /// Whether the guard has to read the response, which must then be whole.
    pub(crate) fn needs_answer(&self) -> bool {
        self.state.lock().clearance.as_ref().is_some_and(Clearance::needs_answer)
    }

    /// Records the request. With no `body`, that follows in chunks.
    pub(crate) async fn record_request(
        &self,
        head: &request::Parts,
        body: Option<&Readable<'_>>,
    ) -> Result<(), Stop> {
        let links = [Link {
            method: Some(head.method.as_str()),
            name: Some(head.uri.path()),
            ..self.link(Role::Request)
        }];
        let entry = Entry {
            owner: self.owner.as_deref(),
            http: Some(http_request(head)),
            ..self.entry(self.origin, &links)
        };
        self.record_with(entry, body).await.map_err(|cause| {
            let course = Course::new(Route::default(), Some(self.exchange));
            self.pipeline.record_bare_requests(&course, &links, body.map_or(0, |body| body.size), &cause);
            unrecorded(&cause)
        })
    }

    /// Records an errand, which the guard does not decide.
    pub(crate) async fn admit_errand(
        &self,
        head: &request::Parts,
        body: &Readable<'_>,
    ) -> Result<Permit, Stop> {
        self.record_request(head, Some(body)).await?;
        self.state.lock().if_left = None;
        Ok(Permit::new())
    }

    /// Says whether a recorded request may go on to `target`.
    pub(crate) async fn admit(
        &self,
        head: &request::Parts,
        target: &Uri,
        body: Option<&Readable<'_>>,
        runner: &impl Runner,
    ) -> Result<Permit, Refusal> {
        let mut permit = Permit::new();
        if let Some(guard) = &self.pipeline.guard {
            let body = body.map_or(RestBody::Streamed, |body| {
                if body.encoding.is_some() {
                    RestBody::Decoded(&body.content)
                } else {
                    RestBody::Plain(&body.content)
                }
            });
            let target = target.path_and_query().map_or("/", |target| target.as_str());
            let strict = guard
                .has_rules()
                .then(|| Action::of_request(head.method.as_str(), target, &head.headers, body));
            let strict =
                strict.map(|read| guard.enforce(&self.pipeline, [self.number], read)).transpose()?.flatten();
            let actions = [(Some(self.number), strict.unwrap_or_else(Action::unread_request))];
            let caller = || guard.caller(self.owner.as_ref(), Some(http_request(head)));
            let mut clearances;
            (permit, clearances) = match guard.pass_at_once(&self.pipeline, &actions, false, caller) {
                Some(clearances) => (permit, clearances),
                None => {
                    Box::pin(Case::new(guard, caller(), &actions, false, false).hear(&self.pipeline, runner))
                        .await?
                }
            };
            self.state.lock().clearance = clearances.pop().map(|(_, clearance)| clearance);
        }
        self.state.lock().if_left = None;
        Ok(permit)
    }

    /// Records the response, and learns from it. With no `body`, that follows in chunks, and the last of them ends the call.
    pub(crate) async fn deliver(
        &self,
        head: &response::Parts,
        body: Option<&Readable<'_>>,
    ) -> Result<(), Stop> {
        let status = Status::of_http(head.status.as_u16());
        let links = [Link { status: body.and(Some(status)), ..self.link(Role::Answer) }];
        self.state.lock().if_left = Some(status);
        let entry = Entry { http: Some(http_response(head)), ..self.entry(Party::Upstream, &links) };
        self.record_with(entry, body).await.map_err(|cause| unrecorded_answer(&cause))?;
        let clearance = self.state.lock().clearance.take_if(|clearance| clearance.needs_answer());
        if let Some(clearance) = clearance {
            Box::pin(clearance.conclude(answer(head, body.map_or(&[], |body| &body.content)))).await?;
        }
        self.state.lock().has_ended = body.is_some();
        Ok(())
    }

    /// Records a response that broke off before any of it was passed on.
    pub(crate) async fn record_unfinished(&self, head: &response::Parts, start: &Readable<'_>) {
        let links = [self.link(Role::Answer)];
        _ = self
            .record_with(
                Entry { http: Some(http_response(head)), ..self.entry(Party::Upstream, &links) },
                Some(start),
            )
            .await;
    }

    pub(crate) async fn record_chunk(
        &self,
        from: Party,
        body: Body<'_>,
        is_last: bool,
    ) -> Result<(), Unwritten> {
        let status = self.state.lock().if_left.filter(|_| is_last && from == Party::Upstream);
        let links = [Link { status, ..self.link(Role::Body) }];
        self.pipeline
            .record(&Entry {
                kind: Kind::Chunk,
                body: Some(body),
                has_more: !is_last,
                ..self.entry(from, &links)
            })
            .await?;
        self.state.lock().has_ended |= status.is_some();
        Ok(())
    }

    /// Ends the call without the upstream's answer. Returns the document that tells the agent so.
    pub(crate) fn stop(&self, stop: &Stop) -> String {
        let (problem, headers) = (stop.problem(), HeaderMap::new());
        let links = [self.link(Role::Answer).with_status(stop.status())];
        self.end(&Entry {
            http: Some(Http::Response { status: stop.http_status(), headers: &headers }),
            body: Some(Body::whole(problem.as_bytes(), Json::parse(&problem))),
            refusal: stop.refusal(),
            note: stop.note(),
            ..self.entry(Party::Proxy, &links)
        });
        stop.refusal().inspect(|refusal| self.pipeline.tell_person(refusal, false, false));
        let clearance = self.state.lock().clearance.take();
        clearance.into_iter().for_each(|clearance| clearance.stop(stop));
        problem
    }

    /// Ends the call in the middle of its response, where all that the agent can be shown is a broken connection.
    pub(crate) fn break_off(&self, cause: &str) {
        let links = [self.link(Role::Related).with_status(Status::Unknown)];
        self.end(&Entry { exchange: Some(self.exchange), ..Entry::note(cause, &links) });
    }

    async fn record_with(&self, entry: Entry<'_>, body: Option<&Readable<'_>>) -> Result<(), Unwritten> {
        let text = body.map(|body| text_of(&body.content));
        let body = body.map(|body| body.stored(text.as_deref().and_then(Json::parse)));
        self.pipeline.record(&Entry { body, has_more: body.is_none(), ..entry }).await
    }

    fn end(&self, entry: &Entry<'_>) {
        if !std::mem::replace(&mut self.state.lock().has_ended, true) {
            self.pipeline.record_now(entry);
        }
    }

    fn link(&self, role: Role) -> Link<'static> {
        Link::new(self.number, role)
    }

    fn entry<'a>(&self, from: Party, links: &'a [Link<'a>]) -> Entry<'a> {
        Entry { from, exchange: Some(self.exchange), links, ..Entry::default() }
    }
}

impl Drop for RestCall {
    fn drop(&mut self) {
        let links = [Link { status: self.state.get_mut().if_left, ..self.link(Role::Cancel) }];
        let note = "the connection closed before the end of the answer";
        self.end(&Entry { exchange: Some(self.exchange), ..Entry::note(note, &links) });
    }
}

pub(crate) fn answer(head: &response::Parts, content: &[u8]) -> Answer {
    Answer::of_http(head.status.as_u16(), headers::text(&head.headers, &LOCATION), content)
}

pub(crate) fn http_request(head: &request::Parts) -> Http<'_> {
    let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
    Http::Request { method: head.method.as_str(), target, headers: &head.headers }
}

pub(crate) fn http_response(head: &response::Parts) -> Http<'_> {
    Http::Response { status: head.status.as_u16(), headers: &head.headers }
}
