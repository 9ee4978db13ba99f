//! From the agent to the upstream: record, lock, decide.

use std::sync::Arc;

use onrecord_guard::Action;
use onrecord_recorder::journal::{Entry, Party};
use onrecord_wire::reply::{Refusal, RefusalCode, Stop};
use onrecord_wire::{Link, Payload, Role, Status, text_of};
use tokio::sync::Notify;

use super::{Courier, Course, RpcErrands, Sighting, Stopped};
use crate::Pipeline;
use crate::pipeline::guard::{Case, Clearance, Guard};
use crate::pipeline::{Permit, unrecorded};

/// Calls that the upstream never answers must not fill memory. Past this many, the oldest can no longer grant.
const MAX_CLEARED: usize = 100_000;

pub(crate) enum Admission {
    Permitted(Permit),
    /// The guard has to wait for something: a lock, the ledger, or an answer to the proxy's own request.
    Pending(Box<Review>),
}

pub(crate) struct Review {
    case: Case,
    cancelled: Arc<Notify>,
    revision: Option<String>,
}

impl Pipeline {
    /// Records what the agent sent, and says whether it may go on.
    pub(crate) async fn admit(&self, course: &mut Course, seen: Sighting<'_>) -> Result<Admission, Stopped> {
        let text = text_of(&seen.body.content);
        let mut payload = Payload::parse(&text);
        let intrusion = self.check_tenancy(course, &seen, &mut payload).err();
        let guard = self.guard.as_ref().filter(|_| !course.is_errand);
        let from = if course.is_errand { Party::Proxy } else { self.origin };
        course.is_batch = payload.is_batch();
        course.owner = course.owner.take().or_else(|| self.acting_for());
        let (links, ticket, has_twin) = {
            // Queueing under this lock keeps calls in the journal in the order of their numbers.
            let mut pairing = self.pairing.lock();
            let links = pairing.agent_sent(&course.route, &payload);
            let entry = Entry {
                links: &links,
                owner: course.owner.as_deref(),
                ..seen.entry(from, course, payload.json)
            };
            let ticket = self.queue(&entry);
            (links, ticket, guard.is_some_and(|guard| guard.has_rules()) && pairing.has_twin(&course.route))
        };
        let recorded = self.settle(ticket, course.exchange.is_some()).await;
        if let Some(reply) = (recorded.is_ok() && !seen.body.is_truncated && intrusion.is_none())
            .then(|| self.take_feedback(course, &links))
            .flatten()
        {
            return Err(reply);
        }
        let outcome = match (recorded, intrusion, guard) {
            (Err(cause), ..) => {
                self.record_bare_requests(course, &links, seen.body.size, &cause);
                Err(unrecorded(&cause))
            }
            _ if seen.body.is_truncated => Err(self.too_large()),
            (_, Some(intrusion), _) => Err(intrusion),
            (_, _, Some(guard)) => {
                self.consult(guard, course, &seen, &payload, &links, has_twin).map_err(Stop::Refused)
            }
            (_, _, None) => Ok(Admission::Permitted(Permit::new())),
        };
        match outcome {
            Ok(admission) => {
                self.in_flight.catalog.note_requests(&payload, &links);
                Ok(admission)
            }
            Err(stop) => {
                let answers = payload
                    .messages
                    .iter()
                    .filter(|message| message.is_response())
                    .filter_map(|message| message.id);
                Err(Stopped {
                    to_upstream: self.fail_upstream(course, answers, &stop),
                    ..self.stop_exchange(course, &stop)
                })
            }
        }
    }

    /// Finishes a pending admission.
    pub(crate) async fn review(
        &self,
        course: &Course,
        review: Box<Review>,
        courier: &impl Courier,
    ) -> Result<Permit, Stopped> {
        let Review { case, cancelled, revision } = *review;
        let calls: Vec<_> = case.calls().collect();
        let errands = RpcErrands { pipeline: self, courier, revision };
        let outcome = tokio::select! {
            biased;
            () = cancelled.notified() => None,
            outcome = case.hear(self, &errands) => Some(outcome),
        };
        self.in_flight.in_review.lock().retain(|call, _| !calls.contains(call));
        match outcome {
            Some(Ok((permit, clearances))) => {
                self.keep_cleared(clearances);
                Ok(permit)
            }
            Some(Err(refusal)) => {
                Err(self.stop_exchange(course, &courier.setback().unwrap_or(Stop::Refused(refusal))))
            }
            None => {
                let cause = "the agent cancelled it while it waited for the guard";
                let links: Vec<_> = calls
                    .iter()
                    .map(|call| Link::new(*call, Role::Related).with_status(Status::Unsent))
                    .collect();
                self.record_now(&Entry { exchange: course.exchange, ..Entry::note(cause, &links) });
                Err(self.stop_exchange(course, &Stop::Unsent(cause.into())))
            }
        }
    }

    fn consult(
        &self,
        guard: &Arc<Guard>,
        course: &Course,
        seen: &Sighting<'_>,
        payload: &Payload<'_>,
        links: &[Link<'_>],
        has_twin: bool,
    ) -> Result<Admission, Refusal> {
        for link in links.iter().filter(|link| link.role == Role::Cancel) {
            self.in_flight.in_review.lock().get(&link.call).inspect(|cancelled| cancelled.notify_one());
            self.loosen(link.call);
        }
        let strict = guard.has_rules().then(|| read_strictly(course, seen, payload, has_twin));
        let strict = strict
            .map(|read| guard.enforce(self, links.iter().map(|link| link.call), read))
            .transpose()?
            .flatten();
        let actions = strict.unwrap_or_else(|| Action::tool_calls_in(payload));
        let call_of =
            |at: usize| links.iter().find(|link| link.item.unwrap_or(0) == at).map(|link| link.call);
        let actions: Vec<_> =
            actions.into_iter().enumerate().filter_map(|(at, action)| Some((call_of(at), action?))).collect();
        let caller = || guard.caller(course.owner.as_ref(), seen.http);
        if let Some(clearances) = guard.pass_at_once(self, &actions, course.exchange.is_none(), caller) {
            self.keep_cleared(clearances);
            return Ok(Admission::Permitted(Permit::new()));
        }
        let case = Case::new(guard, caller(), &actions, course.exchange.is_none(), course.is_batch);
        let cancelled = Arc::<Notify>::default();
        self.in_flight.in_review.lock().extend(case.calls().map(|call| (call, Arc::clone(&cancelled))));
        let revision = payload.messages.iter().find_map(|message| message.revision()).map(Into::into);
        Ok(Admission::Pending(Box::new(Review { case, cancelled, revision })))
    }

    fn keep_cleared(&self, clearances: Vec<(u64, Clearance)>) {
        if clearances.is_empty() {
            return;
        }
        let mut cleared = self.in_flight.cleared.lock();
        cleared.extend(clearances);
        while cleared.len() > MAX_CLEARED {
            cleared.pop_first();
        }
    }

    /// Frees the locks of a call whose answer may never come. If it does come, it still counts.
    pub(super) fn loosen(&self, call: u64) {
        if let Some(clearance) = self.in_flight.cleared.lock().get_mut(&call) {
            clearance.loosen();
        }
    }
}

fn read_strictly<'a>(
    course: &Course,
    seen: &Sighting<'_>,
    payload: &Payload<'a>,
    has_twin: bool,
) -> Result<Vec<Option<Action<'a>>>, Refusal> {
    if has_twin {
        let reason = "the request has the id of another that is still unanswered, so their answers could be confused. Use a new id.";
        return Err(Refusal::new(RefusalCode::Ambiguous, reason.into()));
    }
    match seen.http {
        Some(onrecord_recorder::journal::Http::Request { headers, .. }) => Action::check_charset(headers)?,
        _ if course.exchange.is_none() => Action::check_line(&seen.body.content)?,
        _ => {}
    }
    Action::in_payload(&seen.body.content, payload)
}
