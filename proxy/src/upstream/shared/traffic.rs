//! What is under way between one process and the agents that share it.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use onrecord_wire::{Json, Route, id_text};

use super::audience::Audience;
use crate::call::{Caller, Exchange, Recipient};

const MAX_CANCELLED: usize = 4096;

#[derive(Default)]
pub(super) struct Traffic {
    pub(super) audience: Audience,
    pub(super) handshake: Handshake,
    pub(super) is_initialized: bool,
    pub(super) sessions: HashMap<Arc<str>, Session>,
    pub(super) last_agent: Option<Agent>,
    /// By the number that the process knows each by.
    pub(super) active: BTreeMap<u64, SentRequest>,
    /// An answer may still come, for the record.
    cancelled: BTreeMap<u64, SentRequest>,
    /// By their ids.
    pub(super) questions: VecDeque<(String, Agent)>,
    pub(super) tasks: VecDeque<(String, Agent)>,
    /// Why the process is gone, once it is.
    pub(super) end: Option<String>,
    last_number: u64,
    used_at: Option<Instant>,
}

/// Kept with the process, so that it goes on if the client that began it leaves.
#[derive(Default)]
pub(super) enum Handshake {
    #[default]
    NotBegun,
    Sent,
    Answered(String),
}

/// Who a request is from. The requests of one agent may hear each other's questions and logs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Agent {
    Session(Arc<str>),
    Exchange(u64),
}

pub(super) struct Session {
    pub(super) caller: Caller,
    pub(super) subscriptions: HashSet<String>,
}

pub(super) struct SentRequest {
    pub(super) agent: Agent,
    pub(super) exchange: Exchange,
    /// These two as the agent spelled them.
    pub(super) id: String,
    pub(super) progress_token: Option<String>,
    /// `None` once it is cancelled, and for a probe.
    pub(super) recipient: Option<Arc<dyn Recipient>>,
    pub(super) purpose: Purpose,
    pub(super) is_modern: bool,
}

pub(super) enum Purpose {
    Call,
    Subscription,
    /// The handshake of this caller's session.
    Hello(Caller),
    /// With `is_first`, it is not yet known whether the process answers such a request at all.
    Discovery {
        is_first: bool,
    },
}

impl Agent {
    pub(super) fn of(route: &Route) -> Self {
        route.session.clone().map_or(Self::Exchange(route.exchange), Self::Session)
    }

    pub(super) fn session(&self) -> Option<&str> {
        if let Self::Session(id) = self { Some(id) } else { None }
    }
}

impl Session {
    /// An update may name a part of the resource that was subscribed to.
    pub(super) fn is_subscribed(&self, uri: &str) -> bool {
        let covers = |whole: &String| {
            uri.strip_prefix(whole).is_some_and(|rest| {
                rest.is_empty() || whole.ends_with('/') || rest.starts_with(['/', '#', '?'])
            })
        };
        self.subscriptions.iter().any(covers)
    }
}

impl SentRequest {
    pub(super) fn is_subscription(&self) -> bool {
        matches!(self.purpose, Purpose::Subscription)
    }
}

impl Traffic {
    pub(super) fn serve(&mut self, audience: Audience) {
        (self.audience, self.used_at) = (audience, Some(Instant::now()));
    }

    /// `None` while it has a request to answer.
    pub(super) fn idle_since(&self) -> Option<Option<Instant>> {
        self.active.is_empty().then_some(self.used_at)
    }

    pub(super) fn join(&mut self, caller: &Caller) {
        let session = Session { caller: caller.internal(), subscriptions: HashSet::new() };
        self.sessions.extend(caller.session.clone().map(|id| (id, session)));
    }

    /// Returns the number under which to send it.
    pub(super) fn add(&mut self, request: SentRequest) -> u64 {
        self.last_number += 1;
        (self.last_agent, self.used_at) = (Some(request.agent.clone()), Some(Instant::now()));
        self.active.insert(self.last_number, request);
        self.last_number
    }

    pub(super) fn take_request(&mut self, number: u64) -> Option<SentRequest> {
        self.active.remove(&number).or_else(|| self.cancelled.remove(&number))
    }

    /// The number of an agent's request, which is no longer waited for.
    pub(super) fn cancel(&mut self, agent: &Agent, id: Json<'_>) -> Option<u64> {
        let is_named = |request: &SentRequest| Json::parse(&request.id).map(id_text) == Some(id_text(id));
        let (&number, _) =
            self.active.iter().find(|(_, request)| request.agent == *agent && is_named(request))?;
        self.retire(number);
        Some(number)
    }

    /// Forgets an agent, and returns the numbers of its requests, which are no longer waited for.
    pub(super) fn dismiss(&mut self, agent: &Agent) -> Vec<u64> {
        if let Some(id) = agent.session() {
            self.sessions.remove(id);
        }
        self.last_agent.take_if(|last| last == agent);
        let theirs = self.active.iter().filter(|(_, request)| request.agent == *agent);
        let numbers: Vec<_> = theirs.map(|(number, _)| *number).collect();
        numbers.iter().for_each(|number| self.retire(*number));
        numbers
    }

    /// Whether this agent was asked that question, which it has now answered.
    pub(super) fn take_question(&mut self, agent: &Agent, id: Json<'_>) -> bool {
        let asked = (id_text(id), agent.clone());
        let at = self.questions.iter().position(|question| *question == asked);
        at.and_then(|at| self.questions.remove(at)).is_some()
    }

    /// The ids of the questions to agents that have left in the middle of a call, which would else never end.
    pub(super) fn take_deserted_questions(&mut self) -> Vec<String> {
        let has_left = |agent: &Agent| {
            let left = || {
                let theirs = self.calls().filter(|call| call.agent == *agent);
                theirs.filter_map(|call| Some(call.recipient.as_ref()?.has_left()))
            };
            let has_stream = self.session_of(agent).is_some_and(|session| !session.caller.has_left());
            !has_stream && left().next().is_some() && left().all(|has_left| has_left)
        };
        let (deserted, kept): (VecDeque<_>, _) =
            self.questions.iter().cloned().partition(|(_, agent)| has_left(agent));
        self.questions = kept;
        deserted.into_iter().map(|(id, _)| id).collect()
    }

    pub(super) fn is_turn_of(&self, agent: &Agent) -> bool {
        !self.audience.can_be_asked() || self.calls().all(|call| call.agent == *agent)
    }

    pub(super) fn session_of(&self, agent: &Agent) -> Option<&Session> {
        self.sessions.get(agent.session()?)
    }

    pub(super) fn calls(&self) -> impl DoubleEndedIterator<Item = &SentRequest> {
        self.active.values().filter(|request| !request.is_subscription())
    }

    /// The process is gone. Returns what was under way.
    pub(super) fn close(&mut self, cause: &str) -> Self {
        std::mem::replace(self, Self { end: Some(cause.to_owned()), ..Self::default() })
    }

    fn retire(&mut self, number: u64) {
        let request = self.active.remove(&number);
        self.cancelled.extend(request.map(|request| (number, SentRequest { recipient: None, ..request })));
        if self.cancelled.len() > MAX_CANCELLED {
            self.cancelled.pop_first();
        }
    }
}
