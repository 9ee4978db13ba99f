//! From the upstream to the agent: record, learn, deliver.

use onrecord_guard::{Answer, Outcome};
use onrecord_recorder::journal::{Entry, Http, Kind, Party};
use onrecord_wire::reply::Stop;
use onrecord_wire::sse::Event;
use onrecord_wire::{Json, Link, Message, Payload, Role, Status, text_of};

use super::{Course, Sighting, Withheld, join};
use crate::Pipeline;
use crate::pipeline::guard::Clearance;
use crate::pipeline::{Readable, unrecorded_answer};

impl Pipeline {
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
        let mut concluded =
            if seen.body.is_truncated { Vec::new() } else { self.take_concluded(&payload, &links) };
        let mut failed = Vec::new();
        if let Some(Http::Response { status: status @ 300.., .. }) = seen.http {
            failed = self.pairing.lock().end_exchange(&course.route);
            links.extend(failed.iter().map(|waiting| waiting.ended_with(Status::Error)));
            let outcome = if status < 500 { Outcome::NotDone } else { Outcome::Unknown };
            let ended = links.iter().filter(|link| link.status.is_some());
            concluded.extend(
                ended.filter_map(|link| Some((self.take_cleared(link.call)?, Answer::bare(outcome)))),
            );
        }
        if too_large.is_some() {
            links.iter_mut().for_each(|link| link.status = link.status.and(Some(Status::Unknown)));
        }
        let entry = Entry {
            links: &links,
            note: too_large.as_deref(),
            ..seen.entry(Party::Upstream, course, payload.json)
        };
        let stop = match (self.record(&entry).await, &too_large) {
            (Err(cause), _) => unrecorded_answer(&cause),
            (Ok(()), Some(cause)) => Stop::Unknown(cause.clone()),
            (Ok(()), None) => match learn(concluded).await {
                Err(stop) => stop,
                Ok(()) => {
                    self.note_tenancy(course, &seen, &payload);
                    self.in_flight.catalog.note_answers(&payload, &links);
                    if self.in_flight.errands.take_answer(&payload, None) {
                        return Err(Withheld::default());
                    }
                    let amended = self.add_feedback_tool(course, &payload, &links);
                    return amended
                        .map_or(Ok(()), |reply| Err(Withheld { reply: Some(reply), ..Withheld::default() }));
                }
            },
        };
        let is_errand = self.in_flight.errands.take_answer(&payload, Some(&stop));
        let ids = |is_kind: fn(&Message<'_>) -> bool| {
            payload.messages.iter().filter(move |message| is_kind(message)).filter_map(|message| message.id)
        };
        let answered = ids(|message| message.is_response())
            .map(Json::raw)
            .chain(failed.iter().map(|waiting| &*waiting.id));
        let reply =
            join(answered.filter(|_| !is_errand).map(|id| stop.rpc_error(id)).collect(), payload.is_batch());
        let ended = links
            .iter()
            .filter(|link| link.status.is_some())
            .inspect(|link| drop(self.take_cleared(link.call)));
        let ended: Vec<_> =
            ended.map(|link| Link::new(link.call, Role::Answer).with_status(Status::Unknown)).collect();
        self.record_stop(course, &stop, &ended, reply.as_deref(), None);
        Err(Withheld {
            to_upstream: self.fail_upstream(course, ids(|message| message.is_request()), &stop),
            stop: Some(stop),
            reply,
        })
    }

    /// Records a body or event that broke off, and so answers nothing. Returns whether all of it is in the journal.
    pub(crate) async fn record_unfinished(
        &self,
        course: &Course,
        http: Option<Http<'_>>,
        start: &Readable<'_>,
    ) -> bool {
        let entry = Sighting { kind: Kind::Chunk, http, body: start }.entry(Party::Upstream, course, None);
        (start.size > 0 || http.is_some()) && self.record(&entry).await.is_ok() && !start.is_truncated
    }

    pub(super) fn take_cleared(&self, call: u64) -> Option<Clearance> {
        self.guard.as_ref().and_then(|_| self.in_flight.cleared.lock().remove(&call))
    }

    /// The guarded calls that this payload ends, each with its answer.
    fn take_concluded(&self, payload: &Payload<'_>, links: &[Link<'_>]) -> Vec<(Clearance, Answer)> {
        if self.guard.is_none() || self.in_flight.cleared.lock().is_empty() {
            return Vec::new();
        }
        let conclude = |link: &Link<'_>| {
            let message = payload.messages.get(link.item.unwrap_or(0))?;
            let asks_for_input = || {
                message
                    .result
                    .and_then(|result| result.get("resultType")?.string())
                    .is_some_and(|kind| kind == "input_required")
            };
            let (result, error) = match link.role {
                Role::Answer => (message.result, message.error),
                Role::TaskAnswer => {
                    message.result.or(message.params).map(|task| (task.get("result"), task.get("error")))?
                }
                // The retry is decided again, and may never come.
                _ if asks_for_input() => {
                    return Some((self.take_cleared(link.call)?, Answer::bare(Outcome::NotDone)));
                }
                _ => {
                    // A task may run for hours.
                    let mut cleared = self.in_flight.cleared.lock();
                    cleared.get_mut(&link.call).filter(|_| message.is_response())?.let_others_create();
                    return None;
                }
            };
            let clearance = self.take_cleared(link.call)?;
            let answer = if clearance.needs_answer() {
                Answer::of_rpc(result, error)
            } else {
                Answer::bare(Outcome::Unknown)
            };
            Some((clearance, answer))
        };
        links.iter().filter_map(conclude).collect()
    }
}

async fn learn(concluded: Vec<(Clearance, Answer)>) -> Result<(), Stop> {
    for (clearance, answer) in concluded {
        Box::pin(clearance.conclude(answer)).await?;
    }
    Ok(())
}
