//! MCP requests that end without the upstream's answer.

use std::sync::Arc;

use http::HeaderMap;
use onrecord_recorder::journal::{Entry, Http, Kind};
use onrecord_wire::reply::{Stop, join};
use onrecord_wire::{Json, Link, Role, Waiting};

use super::pipeline::Pipeline;
use super::record::own_body;
use super::request::{Exchange, OwnReply};

impl Pipeline {
    /// No answer will come to the requests of one exchange. Returns a reply for each that the agent awaits.
    pub(crate) fn stop_exchange(&self, exchange: &Exchange, cause: &str) -> Vec<OwnReply> {
        let waiting = self.pairing.lock().end_exchange(&exchange.route);
        self.stop_each(exchange, &waiting, |_| Stop::Unknown(cause.into()))
    }

    /// The same for all of a session's requests. Those that are not yet sent never will be.
    pub(crate) fn stop_session(&self, session: &Exchange, cause: &str) -> Vec<OwnReply> {
        let waiting = self.pairing.lock().end_session(&session.route);
        self.stop_each(session, &waiting, |one| {
            if self.table.cancel(one.call) { Stop::Unsent(cause.into()) } else { Stop::Unknown(cause.into()) }
        })
    }

    /// For a destructor, which does no I/O, and has no agent to reply to.
    pub(crate) fn stop_session_soon(self: &Arc<Self>, session: Exchange, cause: &'static str) {
        let pipeline = Arc::clone(self);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { drop(pipeline.stop_session(&session, cause)) });
        }
    }

    pub(super) fn stop_each(
        &self,
        exchange: &Exchange,
        waiting: &[Waiting],
        stop_for: impl Fn(&Waiting) -> Stop,
    ) -> Vec<OwnReply> {
        let exchange = Exchange { is_batch: false, ..exchange.clone() };
        let stop = |one| self.stop_requests(&exchange, std::slice::from_ref(one), &stop_for(one));
        waiting.iter().map(stop).filter(|reply| reply.answers_a_request).collect()
    }

    pub(super) fn stop_requests(&self, exchange: &Exchange, waiting: &[Waiting], stop: &Stop) -> OwnReply {
        let text = join(waiting.iter().map(|waiting| stop.rpc_reply(waiting)).collect(), exchange.is_batch);
        // A client hides the body of an HTTP error from its model. For other requests a 200 would mislead:
        // a client that probes with `server/discover` would take the error for the upstream's verdict.
        let is_for_a_model = waiting.iter().any(|waiting| waiting.is_tool_call);
        let http_status =
            if is_for_a_model && !matches!(stop, Stop::Invalid { .. }) { 200 } else { stop.http_status() };
        let link = |(item, waiting): (usize, &Waiting)| Link {
            item: exchange.is_batch.then_some(item),
            ..waiting.ended_with(stop.status())
        };
        let links: Vec<_> = waiting.iter().enumerate().map(link).collect();
        self.record_stop(exchange, stop, &links, text.as_deref(), exchange.number.and(Some(http_status)));
        let mut reply = OwnReply {
            answers_a_request: text.is_some(),
            text: text.unwrap_or_else(|| stop.rpc_error("null")),
            http_status,
            stop: Some(Box::new(stop.clone())),
            ..OwnReply::default()
        };
        for call in links.iter().filter_map(|link| self.settle(link)) {
            call.clearance.into_iter().for_each(|clearance| clearance.stop(stop));
            reply.hand_to(call.waiter);
        }
        reply
    }

    /// Keeps requests whose exchange is over, since an answer may yet come on another stream.
    pub(super) fn park(&self, exchange: &Exchange, waiting: Vec<Waiting>, last_event_id: Option<&str>) {
        for waiting in waiting {
            self.table.abandon(waiting.call);
            self.pairing.lock().park(&exchange.route, waiting, last_event_id);
        }
    }

    /// The same, with a note on why.
    pub(super) fn park_with_note(
        &self,
        exchange: &Exchange,
        waiting: Vec<Waiting>,
        last_event_id: Option<&str>,
        note: &str,
    ) {
        if !waiting.is_empty() {
            let links: Vec<_> =
                waiting.iter().map(|waiting| Link::new(waiting.call, Role::Related)).collect();
            self.record.write_now(&Entry { exchange: exchange.number, ..Entry::note(note, &links) });
            self.park(exchange, waiting, last_event_id);
        }
    }

    /// The agent is told even if this line cannot be written, since that may be the very thing to tell.
    pub(super) fn record_stop(
        &self,
        exchange: &Exchange,
        stop: &Stop,
        links: &[Link<'_>],
        reply: Option<&str>,
        status: Option<u16>,
    ) {
        match stop.refusal() {
            Some(refusal) => {
                self.record.log_refusal(if links.is_empty() { "dropped" } else { "refused" }, refusal)
            }
            None if links.is_empty() && exchange.number.is_none() => {
                self.record.warn("a message was not passed on", stop.cause());
            }
            None => {}
        }
        let headers = HeaderMap::new();
        self.record.write_now(&Entry {
            kind: if reply.is_some() { Kind::Message } else { Kind::Note },
            exchange: exchange.number,
            links,
            http: status.map(|status| Http::Response { status, headers: &headers }),
            body: reply.map(own_body),
            refusal: stop.refusal(),
            note: stop.note(),
            ..Entry::default()
        });
    }
}

/// The error for a stdio upstream whose own requests with these ids will get no answer.
pub(super) fn error_for_upstream<'a>(
    exchange: &Exchange,
    ids: impl Iterator<Item = Json<'a>>,
    stop: &Stop,
) -> Option<String> {
    if exchange.number.is_some() {
        return None;
    }
    let cause = stop.cause().trim_end_matches('.');
    let failure = Stop::Unsent(format!("a message between it and the agent was stopped: {cause}"));
    join(ids.map(|id| failure.rpc_error(id.raw())).collect(), false)
}
