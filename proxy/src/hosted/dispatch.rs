//! Who is to hear each message from a process. What could be meant for two callers reaches neither, and is recorded.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use onrecord_wire::reply::Stop;
use onrecord_wire::{Frame, Json, Message, Payload, SUBSCRIPTION_KEY, id_text, text_of};

use super::Caller;
use super::child::Child;
use super::mail::{Letter, Mailbox};
use super::pool::Audience;
use super::renumber::{number_in, splice};
use super::sessions::Session;
use crate::pipeline::{Course, Readable, Sighting};

/// How many are remembered of each: cancelled requests, unanswered questions, and tasks.
const REMEMBERED: usize = 4096;
const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// What is under way between one process and its callers.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) audience: Audience,
    pub(super) used_at: Option<Instant>,
    pub(super) sessions: HashMap<Arc<str>, Arc<Session>>,
    pub(super) is_initialized: bool,
    last_number: u64,
    last_caller: Option<Caller>,
    /// By the number that the process knows each by.
    active: BTreeMap<u64, Request>,
    /// An answer may still come, for the record.
    cancelled: BTreeMap<u64, Request>,
    questions: VecDeque<(String, Caller)>,
    /// Cancellations that named no active request, which may be waiting for its turn.
    withdrawn: VecDeque<(String, Caller)>,
    tasks: VecDeque<(String, Caller)>,
    end: Option<String>,
}

pub(super) struct Request {
    pub(super) caller: Caller,
    pub(super) course: Course,
    /// These two as the agent spelled them.
    pub(super) id: String,
    pub(super) progress_token: Option<String>,
    /// `None` once it is cancelled.
    pub(super) mailbox: Option<Mailbox>,
    /// Whether its response can carry more than the answer.
    pub(super) can_stream: bool,
    pub(super) is_modern: bool,
    pub(super) is_subscription: bool,
}

/// What is left to do for one message, once the lock is let go.
#[derive(Default)]
struct Leftover {
    unheard: Option<Letter>,
    reply: Option<String>,
}

impl Child {
    pub(super) async fn dispatch(&self, line: Frame<'_>) {
        let line = Readable::from(line);
        let text = text_of(&line.content);
        let payload = Payload::parse(&text);
        let is_noise =
            payload.messages.iter().all(|message| message.method.is_none() && message.id.is_none());
        if is_noise || line.is_truncated {
            _ = self.pipeline.deliver(&Course::default(), Sighting::line(&line)).await;
        }
        for (envelope, message) in payload.envelopes().filter(|_| !is_noise) {
            let leftover = if line.is_truncated {
                self.traffic.lock().lose(message, self.pipeline.max_message())
            } else {
                self.traffic.lock().route(envelope, message)
            };
            if let Some(letter) = leftover.unheard {
                letter.record(&self.pipeline).await;
            }
            leftover.reply.into_iter().for_each(|reply| self.say(reply));
        }
        self.settled.notify_waiters();
    }
}

impl Traffic {
    /// Returns the number under which to send it.
    pub(super) fn add(&mut self, request: Request) -> Result<u64, Stop> {
        if let Some(cause) = &self.end {
            return Err(Stop::Unsent(cause.clone()));
        }
        self.last_number += 1;
        (self.last_caller, self.used_at) = (Some(request.caller.clone()), Some(Instant::now()));
        self.active.insert(self.last_number, request);
        Ok(self.last_number)
    }

    /// The number of a caller's request, which is no longer waited for.
    pub(super) fn cancel(&mut self, caller: &Caller, id: Json<'_>) -> Option<u64> {
        let is_named = |request: &Request| Json::parse(&request.id).map(id_text) == Some(id_text(id));
        let found = self.active.iter().find(|(_, request)| request.caller == *caller && is_named(request));
        let Some((&number, _)) = found else {
            remember(&mut self.withdrawn, (id_text(id), caller.clone()));
            return None;
        };
        self.retire(number);
        Some(number)
    }

    pub(super) fn dismiss(&mut self, caller: &Caller) -> Vec<u64> {
        caller.session().map(|session| self.sessions.remove(&session.id));
        self.last_caller.take_if(|last| last == caller);
        let theirs = self.active.iter().filter(|(_, request)| request.caller == *caller);
        let numbers: Vec<_> = theirs.map(|(number, _)| *number).collect();
        numbers.iter().for_each(|number| self.retire(*number));
        numbers
    }

    /// Whether this caller was asked that question, which it has now answered.
    pub(super) fn take_question(&mut self, caller: &Caller, id: Json<'_>) -> bool {
        forget(&mut self.questions, caller, id)
    }

    /// Whether this caller has cancelled that request before it was sent.
    pub(super) fn take_withdrawal(&mut self, caller: &Caller, id: Json<'_>) -> bool {
        forget(&mut self.withdrawn, caller, id)
    }

    /// Errors for the questions to callers that have left in the middle of a call, which would else never end.
    pub(super) fn drop_deserted_questions(&mut self) -> Vec<String> {
        let has_left = |caller: &Caller| {
            self.mailbox_of(caller).is_none()
                && self
                    .calls()
                    .any(|call| call.caller == *caller && !call.mailbox.iter().any(Mailbox::is_open))
        };
        let (deserted, kept): (VecDeque<_>, _) =
            self.questions.iter().cloned().partition(|(_, caller)| has_left(caller));
        self.questions = kept;
        deserted
            .iter()
            .filter_map(|(id, _)| Json::parse(id))
            .map(|id| unasked(id, "the client has left"))
            .collect()
    }

    pub(super) fn note_caller(&mut self, caller: &Caller) {
        self.last_caller = Some(caller.clone());
    }

    pub(super) fn is_idle(&self) -> bool {
        self.active.is_empty()
    }

    pub(super) fn is_turn_of(&self, caller: &Caller) -> bool {
        !self.audience.can_be_asked() || self.calls().all(|call| call.caller == *caller)
    }

    /// The process is gone.
    pub(super) fn end(&mut self, cause: &str) {
        let ended = std::mem::replace(self, Self { end: Some(cause.to_owned()), ..Self::default() });
        for mailbox in ended.active.into_values().filter_map(|request| request.mailbox) {
            _ = mailbox.post(Letter::Lost(cause.to_owned()));
        }
        ended.sessions.values().for_each(|session| session.hang_up());
    }

    fn route(&mut self, envelope: Json<'_>, message: &Message<'_>) -> Leftover {
        let unheard = match (message.method.as_deref(), message.id) {
            (None, _) => self.answer(envelope, message),
            (Some(method), Some(id)) => return self.ask(envelope, message, method, id),
            (Some(method), None) => self.notify(envelope, message, method),
        };
        Leftover { unheard: unheard.err(), reply: None }
    }

    fn answer(&mut self, envelope: Json<'_>, message: &Message<'_>) -> Result<(), Letter> {
        let request = self.take_request(message).ok_or_else(|| Letter::Aside(splice(envelope, &[])))?;
        if request.is_modern && message.error.is_none() && self.audience == Audience::Undecided {
            self.audience = Audience::Modern;
        }
        if let Some(task) = message.started_task() {
            remember(&mut self.tasks, (id_text(task), request.caller.clone()));
        }
        let subscription = message
            .result
            .filter(|_| request.is_subscription)
            .and_then(|result| result.get("_meta")?.get(SUBSCRIPTION_KEY));
        let text = splice(envelope, &[(message.id, &request.id), (subscription, &request.id)]);
        let letter = Letter::Answer(text, request.course);
        match request.mailbox {
            Some(mailbox) => mailbox.post(letter),
            None => Err(letter),
        }
    }

    /// A ping is about the connection, whose other end is the bridge.
    fn ask(&mut self, envelope: Json<'_>, message: &Message<'_>, method: &str, id: Json<'_>) -> Leftover {
        let question = splice(envelope, &[]);
        let reply = match self.cause_of(message) {
            _ if method == "ping" => format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{}}}}"#, id.raw()),
            Some(caller) if self.put_question(&caller, &question) => {
                remember(&mut self.questions, (id_text(id), caller));
                if method == "roots/list" && self.audience.can_be_asked() {
                    self.audience = Audience::Rooted;
                }
                return Leftover::default();
            }
            Some(_) => unasked(id, "the client has no stream open"),
            None => unasked(id, "it could be for more than one client"),
        };
        Leftover { unheard: Some(Letter::Aside(question)), reply: Some(reply) }
    }

    fn put_question(&self, caller: &Caller, question: &str) -> bool {
        let Some(session) = caller.session() else { return false };
        match self.mailbox_of(caller) {
            Some(mailbox) => mailbox.post(Letter::Aside(question.to_owned())).is_ok(),
            None => session.hold(question),
        }
    }

    fn notify(&self, envelope: Json<'_>, message: &Message<'_>, method: &str) -> Result<(), Letter> {
        let cancelled = message.params.filter(|_| method == "notifications/cancelled");
        let cancelled = cancelled.and_then(|params| params.get("requestId"));
        let asked = cancelled.and_then(|id| self.questions.iter().find(|(asked, _)| *asked == id_text(id)));
        let streams = |wants: &dyn Fn(&Session) -> bool| {
            self.sessions
                .values()
                .filter(|session| wants(session))
                .filter_map(|session| session.stream())
                .collect()
        };
        let mut edits = Vec::new();
        let mailboxes: Vec<Mailbox> = if let Some((_, caller)) = asked {
            self.mailbox_of(caller).into_iter().collect()
        } else if let Some(id) = message.subscription.or(cancelled).or(message.progress_token) {
            // Of an agent's requests a server cancels only subscriptions. Any other id is that of its own question.
            let request = number_in(id).and_then(|number| self.active.get(&number));
            let request = request.filter(|request| cancelled.is_none() || request.is_subscription);
            if let Some(request) = request {
                edits.extend([(message.subscription, &*request.id), (cancelled, &*request.id)]);
                edits.extend(request.progress_token.as_deref().map(|token| (message.progress_token, token)));
            }
            request
                .and_then(|request| request.stream().or_else(|| request.caller.session()?.stream()))
                .into_iter()
                .collect()
        } else if method.ends_with("/list_changed") {
            streams(&|_| true)
        } else if method == "notifications/resources/updated" {
            streams(&|session| message.name.as_ref().is_some_and(|uri| session.is_subscribed(uri)))
        } else {
            self.cause_of(message).and_then(|caller| self.mailbox_of(&caller)).into_iter().collect()
        };
        let text = splice(envelope, &edits);
        let heard =
            mailboxes.iter().filter(|mailbox| mailbox.post(Letter::Aside(text.clone())).is_ok()).count();
        if heard > 0 { Ok(()) } else { Err(Letter::Aside(text)) }
    }

    /// For a message that is over the limit, of which only the outline is known.
    fn lose(&mut self, outline: &Message<'_>, limit: usize) -> Leftover {
        let cause = format!("its answer is larger than the limit of {limit} bytes (--max-message)");
        if let Some(mailbox) = outline.is_response().then(|| self.take_request(outline)?.mailbox).flatten() {
            _ = mailbox.post(Letter::Lost(cause));
        }
        let question = outline.id.filter(|_| outline.is_request());
        let reply = question.map(|id| unasked(id, "it is larger than --max-message"));
        Leftover { unheard: None, reply }
    }

    /// The one caller that a message can be for.
    fn cause_of(&self, message: &Message<'_>) -> Option<Caller> {
        if let Some(task) = message.task_id.or_else(|| message.meta?.get(RELATED_TASK)?.get("taskId")) {
            let task = id_text(task);
            return self.tasks.iter().rfind(|(id, _)| *id == task).map(|(_, caller)| caller.clone());
        }
        let mut callers = self.calls().map(|call| &call.caller);
        match callers.next() {
            Some(first) => callers.all(|other| other == first).then(|| first.clone()),
            None if self.audience.can_be_asked() || self.sessions.len() == 1 => self.last_caller.clone(),
            None => None,
        }
    }

    /// The stream of a caller's latest request, or else of its session.
    fn mailbox_of(&self, caller: &Caller) -> Option<Mailbox> {
        let mut theirs = self.calls().filter(|call| call.caller == *caller).rev();
        theirs.find_map(Request::stream).or_else(|| caller.session()?.stream())
    }

    fn calls(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.active.values().filter(|request| !request.is_subscription)
    }

    fn take_request(&mut self, answer: &Message<'_>) -> Option<Request> {
        let number = number_in(answer.id?)?;
        self.active.remove(&number).or_else(|| self.cancelled.remove(&number))
    }

    fn retire(&mut self, number: u64) {
        self.cancelled.extend(
            self.active.remove(&number).map(|request| (number, Request { mailbox: None, ..request })),
        );
        if self.cancelled.len() > REMEMBERED {
            self.cancelled.pop_first();
        }
    }
}

impl Request {
    fn stream(&self) -> Option<Mailbox> {
        self.mailbox.clone().filter(|mailbox| self.can_stream && mailbox.is_open())
    }
}

/// The error for a process whose question reaches no client.
fn unasked(id: Json<'_>, cause: &str) -> String {
    super::validate::invalid(super::validate::INTERNAL_ERROR, cause).rpc_error(id.raw())
}

fn remember<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == REMEMBERED {
        queue.pop_front();
    }
    queue.push_back(item);
}

fn forget(queue: &mut VecDeque<(String, Caller)>, caller: &Caller, id: Json<'_>) -> bool {
    let id = id_text(id);
    let at = queue.iter().position(|(known, of)| *known == id && of == caller);
    at.and_then(|at| queue.remove(at)).is_some()
}
