//! An MCP message on its way back: it is recorded, the ledger learns from it, and only then may it go on.

use onrecord_guard::{Answer, Outcome};
use onrecord_recorder::journal::{Entry, Http, Kind, Party};
use onrecord_wire::reply::{Stop, http_failure, join};
use onrecord_wire::sse::Event;
use onrecord_wire::{Content, Json, Link, Message, Payload, Role, Status, Waiting, text_of};

use super::ending::error_for_upstream;
use super::guard::Clearance;
use super::pipeline::Pipeline;
use super::record::{own_body, stored_body, unrecorded_answer};
use super::request::{Delivery, Exchange, OwnReply, Recipient, Waiter};

/// How a message comes from the upstream.
pub(super) enum Arrival<'a> {
    Response(Http<'a>),
    Event,
    /// With whom it is for.
    Line(Option<&'a dyn Recipient>),
}

/// An upstream's message that does not go on as it is.
#[derive(Debug, Default)]
pub(super) struct Withheld {
    /// What stands in for the answers in it.
    pub(super) reply: Option<String>,
    /// `None` where the agent loses nothing: the answer to a probe, or a list that the proxy has added to.
    pub(super) stop: Option<Box<Stop>>,
    to_upstream: Option<String>,
}

/// What one message means for the calls in flight.
#[derive(Default)]
struct Consequences {
    lessons: Vec<(Clearance, Answer)>,
    /// Who waits for it in the agent's place.
    waiter: Option<Waiter>,
    /// The requests that an HTTP error ends, though it has no answer to them.
    failed: Vec<Waiting>,
}

impl Pipeline {
    /// Passes on one of the upstream's lines. Returns the error for the upstream, if it was a request that cannot pass.
    pub(crate) async fn pass_on(
        &self,
        exchange: &Exchange,
        line: &Content<'_>,
        recipients: &[&dyn Recipient],
    ) -> Option<String> {
        let own;
        let mut to_upstream = None;
        let delivery = match self.deliver(exchange, Arrival::Line(recipients.first().copied()), line).await {
            Ok(true) => Delivery::Answer(&line.bytes),
            Ok(false) => Delivery::Other(&line.bytes),
            Err(withheld) => {
                let Some(text) = withheld.reply else { return withheld.to_upstream };
                to_upstream = withheld.to_upstream;
                own = OwnReply::answer(text);
                Delivery::Own(&own)
            }
        };
        for recipient in recipients {
            recipient.deliver(delivery).await;
        }
        to_upstream
    }

    /// Records a line, event or response, and says whether it may go on, and whether it holds an answer.
    pub(super) async fn deliver(
        &self,
        exchange: &Exchange,
        arrival: Arrival<'_>,
        content: &Content<'_>,
    ) -> Result<bool, Withheld> {
        if self.record.is_sealed() {
            return Err(Withheld::default());
        }
        let text = text_of(&content.bytes);
        let kind = if matches!(arrival, Arrival::Event) { Kind::Event } else { Kind::Message };
        let event = (kind == Kind::Event && !content.is_truncated).then(|| Event::parse(&text));
        let payload =
            Payload::parse(event.as_ref().map_or(&text, |event| event.data.as_deref().unwrap_or("")));
        let http = match (arrival, payload.at(None)) {
            (Arrival::Response(head), _) => Some(head),
            (Arrival::Line(Some(recipient)), Some(answer))
                if answer.is_response() && !content.is_truncated =>
            {
                recipient.head_for(answer)
            }
            _ => None,
        };
        let mut links = self.pairing.lock().upstream_sent(&exchange.route, &payload);
        let too_large = content.is_truncated.then(|| {
            links.iter_mut().for_each(|link| link.status = link.status.and(Some(Status::Unknown)));
            format!("its answer is larger than the limit of {} bytes (--max-message)", self.max_message)
        });
        let mut consequences = Consequences::default();
        for (link, message) in links.iter().filter_map(|link| Some((link, payload.at(link.item)?))) {
            self.advance(link, message, &mut consequences);
        }
        let mut unanswered_waiter = None;
        if let Some(Http::Response { status: status @ 300.., .. }) = http {
            consequences.failed = self.pairing.lock().end_exchange(&exchange.route);
            let outcome = if status < 500 { Outcome::NotDone } else { Outcome::Unknown };
            for waiting in &consequences.failed {
                let link =
                    waiting.ended_with(if too_large.is_some() { Status::Unknown } else { Status::Error });
                if let Some(call) = self.settle(&link) {
                    consequences
                        .lessons
                        .extend(call.clearance.map(|clearance| (clearance, Answer::bare(outcome))));
                    unanswered_waiter = call.waiter.map(|waiter| (waiter, waiting));
                }
                links.push(link);
            }
        }

        let entry = Entry {
            kind,
            from: Party::Upstream,
            exchange: exchange.number,
            links: &links,
            http,
            body: Some(stored_body(content, payload.json)),
            note: too_large.as_deref(),
            ..Entry::default()
        };
        let outcome = match (self.record.write(&entry).await, too_large.as_ref()) {
            (Err(cause), _) => Err(unrecorded_answer(&cause)),
            (Ok(()), Some(cause)) => Err(Stop::Unknown(cause.clone())),
            (Ok(()), None) => learn(consequences.lessons).await,
        };
        if let (Some((waiter, waiting)), Some(http)) = (unanswered_waiter, http) {
            _ = waiter.try_send(Err(turned_away(&waiting.id, http, &text)));
        }
        if let Err(stop) = outcome {
            return Err(self.withhold(
                exchange,
                &payload,
                &links,
                &consequences.failed,
                consequences.waiter,
                stop,
            ));
        }
        self.tasks.note(&exchange.route, &payload);
        self.catalog.note_answers(&payload, &links);
        if let (Some(waiter), Some(json)) = (consequences.waiter, payload.json) {
            _ = waiter.try_send(match (http, payload.ids(Message::is_response).next()) {
                // These speak of the token or the session, whatever the body says.
                (Some(head @ Http::Response { status: 401 | 404, .. }), Some(id)) => {
                    Err(turned_away(id.raw(), head, &text))
                }
                _ => Ok(json.raw().to_owned()),
            });
            return Err(Withheld::default());
        }
        if let Some((call, list)) =
            self.feedback.as_ref().and_then(|feedback| feedback.add_tool(&payload, &links))
        {
            self.record.write_now(&Entry {
                exchange: exchange.number,
                links: &[Link::new(call, Role::Related)],
                body: Some(own_body(&list)),
                note: Some("the list as the agent got it, with send_feedback"),
                ..Entry::default()
            });
            return Err(Withheld { reply: Some(list), ..Withheld::default() });
        }
        Ok(payload.messages.iter().any(Message::is_response))
    }

    /// Records a body or event that broke off, and so answers nothing. Returns whether all of it is in the journal.
    pub(super) async fn record_unfinished(
        &self,
        exchange: &Exchange,
        http: Option<Http<'_>>,
        start: &Content<'_>,
    ) -> bool {
        let (exchange, body) = (exchange.number, Some(stored_body(start, None)));
        let entry =
            Entry { kind: Kind::Chunk, from: Party::Upstream, exchange, http, body, ..Entry::default() };
        (start.size > 0 || http.is_some()) && self.record.write(&entry).await.is_ok() && !start.is_truncated
    }

    /// Moves a call on by what one message says of it.
    fn advance(&self, link: &Link<'_>, message: &Message<'_>, consequences: &mut Consequences) {
        if let Some(call) = self.settle(link) {
            let (result, error) = match (link.role, message.result.or(message.params)) {
                (Role::TaskAnswer, Some(task)) => (task.get("result"), task.get("error")),
                _ => (message.result, message.error),
            };
            let awaiting = call.clearance.filter(Clearance::needs_answer);
            consequences.lessons.extend(awaiting.map(|clearance| (clearance, Answer::of_rpc(result, error))));
            consequences.waiter = consequences.waiter.take().or(call.waiter);
        } else if message.is_response() {
            let kind = message.result.and_then(|result| result.get("resultType")?.string());
            let asks_for_input = kind.is_some_and(|kind| kind == "input_required");
            self.table.update(link.call, |call| {
                consequences.waiter = consequences.waiter.take().or(call.waiter.take());
                if asks_for_input {
                    // The retry is decided again, and may never come.
                    let not_done = |clearance| (clearance, Answer::bare(Outcome::NotDone));
                    consequences.lessons.extend(call.clearance.take().map(not_done));
                } else if let Some(clearance) = &mut call.clearance {
                    // A task may run for hours.
                    clearance.let_others_create();
                }
            });
        }
    }

    fn withhold(
        &self,
        exchange: &Exchange,
        payload: &Payload<'_>,
        links: &[Link<'_>],
        failed: &[Waiting],
        waiter: Option<Waiter>,
        stop: Stop,
    ) -> Withheld {
        let answered = payload.ids(Message::is_response).map(Json::raw);
        let errors = answered.chain(failed.iter().map(|waiting| &*waiting.id)).map(|id| stop.rpc_error(id));
        let mut reply = join(errors.collect(), payload.is_batch());
        let ended = links.iter().filter(|link| link.status.is_some());
        let ended: Vec<_> =
            ended.map(|link| Link::new(link.call, Role::Answer).with_status(Status::Unknown)).collect();
        self.record_stop(exchange, &stop, &ended, reply.as_deref(), None);
        let to_upstream = error_for_upstream(exchange, payload.ids(Message::is_request), &stop);
        let stop = Some(Box::new(stop));
        if let Some(waiter) = waiter {
            let text = reply.take().unwrap_or_default();
            _ = waiter.try_send(Err(OwnReply { stop: stop.clone(), ..OwnReply::answer(text) }));
        }
        Withheld { reply, stop, to_upstream }
    }
}

async fn learn(lessons: Vec<(Clearance, Answer)>) -> Result<(), Stop> {
    for (clearance, answer) in lessons {
        Box::pin(clearance.conclude(answer)).await?;
    }
    Ok(())
}

/// For whoever waits within the proxy for a request that met an HTTP error.
fn turned_away(id: &str, response: Http<'_>, body: &str) -> OwnReply {
    let Http::Response { status, headers } = response else { return OwnReply::default() };
    OwnReply {
        http_status: status,
        stop: Some(Box::new(Stop::Unknown(format!("it answered with HTTP {status}")))),
        challenges: headers.get_all(http::header::WWW_AUTHENTICATE).into_iter().cloned().collect(),
        ..OwnReply::answer(http_failure(id, status, headers, body))
    }
}
