//! The pipeline's steps for a REST request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::{HeaderMap, request, response};
use onrecord_recorder::journal::{Body, Entry, Http, Kind, Party, Unwritten};
use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Link, Role, Route, Status, text_of};

use super::{Course, Permit, Pipeline, Readable, unrecorded};

/// One request and its response. If it is dropped before it has ended, the agent has left.
pub(crate) struct RestCall {
    pipeline: Arc<Pipeline>,
    number: u64,
    exchange: u64,
    /// What the response's head said, while its body is still passing.
    promised: parking_lot::Mutex<Option<Status>>,
    has_ended: AtomicBool,
}

impl RestCall {
    pub(crate) fn new(pipeline: Arc<Pipeline>) -> Self {
        let (number, exchange) = (pipeline.pairing.lock().new_call(), pipeline.new_exchange());
        Self { pipeline, number, exchange, promised: None.into(), has_ended: false.into() }
    }

    pub(crate) fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// Records the request, and says whether it may go on. With no `body`, that follows in chunks.
    pub(crate) async fn admit(
        &self,
        head: &request::Parts,
        body: Option<&Readable<'_>>,
    ) -> Result<Permit, Stop> {
        let (method, headers) = (head.method.as_str(), &head.headers);
        let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
        let links = [Link { method: Some(method), name: Some(head.uri.path()), ..self.link(Role::Request) }];
        match self.record_head(Party::Agent, &links, Http::Request { method, target, headers }, body).await {
            Ok(()) => Ok(Permit(())),
            Err(cause) => {
                let course = Course::new(Route::default(), Some(self.exchange));
                self.pipeline.record_bare_requests(&course, &links, body.map_or(0, |body| body.size));
                Err(unrecorded(&cause))
            }
        }
    }

    /// Records the response. With no `body`, that follows in chunks, and the last of them ends the call.
    pub(crate) async fn deliver(
        &self,
        head: &response::Parts,
        body: Option<&Readable<'_>>,
    ) -> Result<(), Unwritten> {
        let status = Status::of_http(head.status.as_u16());
        let links = [Link { status: body.and(Some(status)), ..self.link(Role::Answer) }];
        let http = Http::Response { status: head.status.as_u16(), headers: &head.headers };
        *self.promised.lock() = Some(status);
        self.record_head(Party::Upstream, &links, http, body).await?;
        self.has_ended.store(body.is_some(), Ordering::Relaxed);
        Ok(())
    }

    pub(crate) async fn record_chunk(
        &self,
        from: Party,
        body: Body<'_>,
        is_last: bool,
    ) -> Result<(), Unwritten> {
        let status = self.promised.lock().filter(|_| is_last && from == Party::Upstream);
        let links = [Link { status, ..self.link(Role::Body) }];
        let entry =
            Entry { kind: Kind::Chunk, body: Some(body), has_more: !is_last, ..self.entry(from, &links) };
        self.pipeline.record(&entry).await?;
        self.has_ended.fetch_or(status.is_some(), Ordering::Relaxed);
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
            note: stop.refusal().is_none().then(|| stop.cause()),
            ..self.entry(Party::Proxy, &links)
        });
        problem
    }

    /// Ends the call in the middle of its response, where all that the agent can be shown is a broken connection.
    pub(crate) fn break_off(&self, cause: &str) {
        let links = [self.link(Role::Related).with_status(Status::Unknown)];
        self.end(&Entry { exchange: Some(self.exchange), ..Entry::note(cause, &links) });
    }

    async fn record_head(
        &self,
        from: Party,
        links: &[Link<'_>],
        http: Http<'_>,
        body: Option<&Readable<'_>>,
    ) -> Result<(), Unwritten> {
        let text = body.map(|body| text_of(&body.content));
        let body = body.map(|body| body.stored(text.as_deref().and_then(Json::parse)));
        self.pipeline
            .record(&Entry { http: Some(http), body, has_more: body.is_none(), ..self.entry(from, links) })
            .await
    }

    fn end(&self, entry: &Entry<'_>) {
        if !self.has_ended.swap(true, Ordering::Relaxed) {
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
        let links = [Link { status: *self.promised.lock(), ..self.link(Role::Cancel) }];
        let note = "the connection closed before the end of the answer";
        self.end(&Entry { exchange: Some(self.exchange), ..Entry::note(note, &links) });
    }
}
