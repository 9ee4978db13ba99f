//! Ties messages into calls, for every MCP revision at once. Each message says for itself what it is.

mod limit;
mod original;
mod retries;
mod tasks;
mod waiting;

use std::collections::VecDeque;

pub use limit::remember;
pub use waiting::{Route, Waiting};

use crate::json::Json;
use crate::link::{Link, Role, Status};
use crate::message::{Message, Payload, same_id};
use retries::Retries;
use tasks::Tasks;
use waiting::{Leg, Scope, WaitingList};

/// Give it each payload in the order of passing. It returns the links to store with that payload.
#[derive(Debug, Default)]
pub struct Pairing {
    last_call: u64,
    waiting: WaitingList,
    retries: Retries,
    tasks: Tasks,
    /// Requests that the upstream made on a call's behalf, whose ids are a space of their own.
    questions: VecDeque<Question>,
}

#[derive(Debug)]
struct Question {
    scope: Scope,
    id: Box<str>,
    call: u64,
}

impl Pairing {
    pub fn new_call(&mut self) -> u64 {
        self.last_call += 1;
        self.last_call
    }

    pub fn agent_sent<'a>(&mut self, route: &Route, payload: &'a Payload<'_>) -> Vec<Link<'a>> {
        let link = |(item, message): (_, &'a Message<'_>)| {
            let link = match (message.method.as_deref(), message.id) {
                (Some(method), Some(id)) => self.request(route, method, id, message),
                (Some(_), None) => {
                    Link::new(self.waiting.cancel(route, message.cancelled_id()?)?, Role::Cancel)
                }
                (None, Some(id)) => self.reply_to_question(route, id)?,
                _ => return None,
            };
            Some(Link { item, ..link })
        };
        payload.numbered().filter_map(link).collect()
    }

    pub fn upstream_sent(&mut self, route: &Route, payload: &Payload<'_>) -> Vec<Link<'static>> {
        let link = |(item, message): (_, &Message<'_>)| {
            let link = match (&message.method, message.id) {
                (None, Some(id)) => self.response(route, id, message)?,
                (Some(_), _) => self.aside(route, message)?,
                (None, None) => return None,
            };
            Some(Link { item, ..link })
        };
        payload.numbered().filter_map(link).collect()
    }

    /// Forgets the unanswered requests of one exchange, and returns them.
    pub fn end_exchange(&mut self, route: &Route) -> Vec<Waiting> {
        self.waiting.take(route, |waiting| waiting.exchange == route.exchange)
    }

    /// The same for those of these calls that were cancelled, where no late answer can come.
    pub fn end_cancelled(&mut self, route: &Route, calls: &[u64]) -> Vec<Waiting> {
        self.waiting.take_parked(route.exchange, calls)
    }

    /// Forgets the unanswered requests of a whole session, and returns them.
    pub fn end_session(&mut self, route: &Route) -> Vec<Waiting> {
        self.waiting.take(route, |_| true)
    }

    /// Keeps a request whose exchange is over, since its answer may yet come on a resumed stream.
    pub fn park(&mut self, route: &Route, waiting: Waiting, last_event_id: Option<&str>) {
        self.waiting.park(route, waiting, last_event_id);
    }

    /// The exchange whose stream broke off at this event.
    pub fn exchange_to_resume(&self, route: &Route, last_event_id: &str) -> Option<u64> {
        self.waiting.parked_at(route, last_event_id)
    }

    /// Whether a request of this exchange has the id of another that is unanswered, so that their answers could cross.
    pub fn has_twin(&self, route: &Route) -> bool {
        self.waiting.has_twin(route)
    }

    /// Whether the agent still waits for an answer that the upstream should give soon.
    pub fn is_answer_due(&self, route: &Route) -> bool {
        self.waiting.of(route).any(|waiting| !waiting.is_subscription())
    }

    /// The same, for the requests of one exchange.
    pub fn is_exchange_open(&self, route: &Route) -> bool {
        self.waiting.of(route).any(|waiting| waiting.exchange == route.exchange)
    }

    /// The same, for any agent.
    pub fn is_any_answer_due(&self) -> bool {
        self.waiting.all().any(|waiting| !waiting.is_subscription())
    }

    fn request<'a>(
        &mut self,
        route: &Route,
        method: &'a str,
        id: Json<'_>,
        message: &'a Message<'_>,
    ) -> Link<'a> {
        let (link, leg) = if let Some(known) = self.tasks.request(route, method, message) {
            known
        } else if let Some(call) = self.retries.resume(route, message) {
            (Link::new(call, Role::Retry), Leg::Retry)
        } else {
            let link = Link::new(self.new_call(), Role::Request);
            (Link { method: Some(method), name: message.name.as_deref(), ..link }, Leg::First)
        };
        self.waiting.add(route, Waiting::new(link.call, leg, route, id, message));
        link
    }

    fn response(&mut self, route: &Route, id: Json<'_>, message: &Message<'_>) -> Option<Link<'static>> {
        let waiting = self.waiting.answer(route, id)?;
        let related = Link::new(waiting.call, Role::Related);
        let result = if message.error.is_none() { message.result } else { None };
        let facts = ResultFacts::read(result);
        Some(match waiting.leg {
            Leg::TaskPoll => result.and_then(|state| self.tasks.report(route, state)).unwrap_or(related),
            Leg::First | Leg::Retry if facts.is_type("input_required") => {
                self.retries.expect(waiting, facts.request_state);
                related
            }
            Leg::First | Leg::Retry
                if facts.is_type("task") || (waiting.asks_for_task && facts.task.is_some()) =>
            {
                result
                    .and_then(|result| self.tasks.start(route, waiting.call, facts.task.unwrap_or(result)))?
            }
            Leg::First | Leg::Retry | Leg::TaskResult => {
                let failed = result.is_none() || facts.is_error;
                Link::new(waiting.call, Role::Answer).with_status(if failed {
                    Status::Error
                } else {
                    Status::Ok
                })
            }
        })
    }

    /// A notification or request from the upstream.
    fn aside(&mut self, route: &Route, message: &Message<'_>) -> Option<Link<'static>> {
        if message.task_id.is_some()
            && let Some(link) = message.params.and_then(|state| self.tasks.report(route, state))
        {
            return Some(link);
        }
        let call = self.waiting.cause_of(route, message)?;
        if let Some(id) = message.id {
            remember(
                &mut self.questions,
                Question { scope: route.lasting_scope(), id: id.raw().into(), call },
            );
        }
        Some(Link::new(call, Role::Related))
    }

    fn reply_to_question(&mut self, route: &Route, id: Json<'_>) -> Option<Link<'static>> {
        let scope = route.lasting_scope();
        let at = self
            .questions
            .iter()
            .rposition(|question| question.scope == scope && same_id(&question.id, id))?;
        Some(Link::new(self.questions.remove(at)?.call, Role::Related))
    }
}

/// The members of a result that say whether it is an outcome, read in one pass.
#[derive(Default)]
struct ResultFacts<'a> {
    result_type: Option<Json<'a>>,
    request_state: Option<Json<'a>>,
    task: Option<Json<'a>>,
    is_error: bool,
}

impl<'a> ResultFacts<'a> {
    fn read(result: Option<Json<'a>>) -> Self {
        let mut facts = Self::default();
        for (key, value) in result.into_iter().flat_map(Json::members) {
            match &*key {
                "resultType" => facts.result_type = Some(value),
                "requestState" => facts.request_state = Some(value),
                "task" => facts.task = Some(value).filter(|task| task.get("taskId").is_some()),
                "isError" => facts.is_error = value.is_true(),
                _ => {}
            }
        }
        facts
    }

    fn is_type(&self, name: &str) -> bool {
        self.result_type.and_then(Json::string).is_some_and(|found| found == name)
    }
}
