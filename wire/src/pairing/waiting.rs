//! Requests that have no answer yet.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::limit::remember;
use super::original::Original;
use crate::json::Json;
use crate::link::{Link, Role, Status};
use crate::message::{Message, same_id};

/// An upstream that answers nothing must not grow the list without end.
const MAX_WAITING_IN_A_SESSION: usize = 100_000;

/// The way that a message took.
#[derive(Clone, Debug, Default)]
pub struct Route {
    /// The space in which ids are unique: an HTTP session, or a stdio connection. Without one, the exchange is.
    pub session: Option<Arc<str>>,
    /// The HTTP exchange, or the agent's line. 0 where the upstream's message is part of neither.
    pub exchange: u64,
    /// Whose message it is, where agents have seats. No message is about another seat's call.
    pub seat: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Session(Arc<str>),
    Exchange(u64),
    Sessionless(Option<Arc<str>>),
}

impl Route {
    fn scope(&self) -> Scope {
        self.session.clone().map_or(Scope::Exchange(self.exchange), Scope::Session)
    }

    /// The scope of what outlives an exchange.
    pub(super) fn lasting_scope(&self) -> Scope {
        self.session.clone().map_or_else(|| Scope::Sessionless(self.seat.clone()), Scope::Session)
    }
}

/// Which of a call's requests this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leg {
    First,
    Retry,
    TaskPoll,
    TaskResult,
}

/// A request, with what it takes to answer it in the upstream's place.
#[derive(Debug)]
pub struct Waiting {
    pub call: u64,
    /// The id as the agent spelled it.
    pub id: Box<str>,
    pub is_modern: bool,
    pub is_tool_call: bool,
    pub(super) leg: Leg,
    pub(super) exchange: u64,
    pub(super) seat: Option<Arc<str>>,
    pub(super) asks_for_task: bool,
    pub(super) original: Option<Original>,
    is_subscription: bool,
    progress_token: Option<Box<str>>,
}

impl Waiting {
    pub(super) fn new(call: u64, leg: Leg, route: &Route, id: Json<'_>, request: &Message<'_>) -> Self {
        Self {
            call,
            id: id.raw().into(),
            is_modern: request.is_modern,
            is_tool_call: request.is_tool_call(),
            leg,
            exchange: route.exchange,
            seat: route.seat.clone(),
            asks_for_task: request.asks_for_task,
            original: Original::of(request),
            is_subscription: request.method.as_deref() == Some("subscriptions/listen"),
            progress_token: request.progress_token.map(|token| token.raw().into()),
        }
    }

    pub fn is_subscription(&self) -> bool {
        self.is_subscription
    }

    /// The link for a message that ends this request with `status` and is no JSON-RPC answer from the upstream.
    pub fn ended_with(&self, status: Status) -> Link<'static> {
        match (self.leg, status) {
            (Leg::First, _) | (Leg::Retry, Status::Error) => {
                Link::new(self.call, Role::Answer).with_status(status)
            }
            // The upstream saw the first leg, so nothing can promise that it saw nothing.
            (Leg::Retry, _) => Link::new(self.call, Role::Answer).with_status(Status::Unknown),
            // A failed poll says nothing about the task.
            (Leg::TaskPoll | Leg::TaskResult, _) => Link::new(self.call, Role::Related),
        }
    }

    /// The link for an agent that closed this request's connection. Before 2026-07-28 that is no cancellation.
    pub fn abandoned(&self) -> Link<'static> {
        let cancels = self.is_modern && matches!(self.leg, Leg::First | Leg::Retry);
        Link::new(self.call, if cancels { Role::Cancel } else { Role::Related })
    }
}

#[derive(Debug, Default)]
pub(super) struct WaitingList {
    live: HashMap<Scope, VecDeque<Waiting>>,
    /// Requests that were cancelled or lost their stream. An answer may still come.
    parked: VecDeque<Parked>,
}

#[derive(Debug)]
struct Parked {
    scope: Scope,
    waiting: Waiting,
    last_event_id: Option<Box<str>>,
}

impl WaitingList {
    pub(super) fn add(&mut self, route: &Route, waiting: Waiting) {
        let queue = self.live.entry(route.scope()).or_insert_with(|| VecDeque::with_capacity(1));
        if queue.len() == MAX_WAITING_IN_A_SESSION {
            queue.pop_front();
        }
        queue.push_back(waiting);
    }

    pub(super) fn of(&self, route: &Route) -> impl Iterator<Item = &Waiting> {
        self.live.get(&route.scope()).into_iter().flatten()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Waiting> {
        self.live.values().flatten()
    }

    pub(super) fn has_twin(&self, route: &Route) -> bool {
        let scope = route.scope();
        let Some(live) = self.live.get(&scope).filter(|live| live.len() > 1 || !self.parked.is_empty())
        else {
            return false;
        };
        let parked =
            || self.parked.iter().filter(|parked| parked.scope == scope).map(|parked| &parked.waiting);
        live.iter().filter(|waiting| waiting.exchange == route.exchange).any(|new| {
            let is_twin = |other: &Waiting, id| !std::ptr::eq(other, new) && same_id(&other.id, id);
            Json::parse(&new.id).is_some_and(|id| live.iter().chain(parked()).any(|other| is_twin(other, id)))
        })
    }

    /// Removes the request that a response with this id answers.
    pub(super) fn answer(&mut self, route: &Route, id: Json<'_>) -> Option<Waiting> {
        self.remove_live(route, id).or_else(|| {
            let scope = route.scope();
            let at = self
                .parked
                .iter()
                .rposition(|parked| parked.scope == scope && same_id(&parked.waiting.id, id))?;
            self.parked.remove(at).map(|parked| parked.waiting)
        })
    }

    /// The call that a cancellation of this id gives up on.
    pub(super) fn cancel(&mut self, route: &Route, id: Json<'_>) -> Option<u64> {
        let route = match route.session {
            Some(_) => route.clone(),
            None => Route { exchange: self.only_exchange_with(route, id)?, ..route.clone() },
        };
        let waiting = self.answer(&route, id)?;
        let call = (waiting.leg != Leg::TaskPoll).then_some(waiting.call);
        self.park(&route, waiting, None);
        call
    }

    /// The call that a notification or request from the upstream is about, where the message or its stream says.
    pub(super) fn cause_of(&self, route: &Route, message: &Message<'_>) -> Option<u64> {
        let is_named = |waiting: &&Waiting| {
            let token = waiting.progress_token.as_deref().zip(message.progress_token);
            token.is_some_and(|(ours, theirs)| same_id(ours, theirs))
                || message.subscription.is_some_and(|id| same_id(&waiting.id, id))
        };
        let scope = route.scope();
        let parked =
            self.parked.iter().rev().filter(|parked| parked.scope == scope).map(|parked| &parked.waiting);
        let on_this_stream = self.of(route).filter(|waiting| waiting.exchange == route.exchange);
        only(on_this_stream)
            .or_else(|| self.of(route).chain(parked).find(is_named))
            .map(|waiting| waiting.call)
    }

    pub(super) fn take(&mut self, route: &Route, is_taken: impl Fn(&Waiting) -> bool) -> Vec<Waiting> {
        let Some((scope, queue)) = self.live.remove_entry(&route.scope()) else { return Vec::new() };
        let (taken, kept): (Vec<_>, Vec<_>) = queue.into_iter().partition(is_taken);
        if !kept.is_empty() {
            self.live.insert(scope, kept.into());
        }
        taken
    }

    pub(super) fn park(&mut self, route: &Route, waiting: Waiting, last_event_id: Option<&str>) {
        remember(
            &mut self.parked,
            Parked { scope: route.scope(), waiting, last_event_id: last_event_id.map(Box::from) },
        );
    }

    pub(super) fn take_parked(&mut self, exchange: u64, calls: &[u64]) -> Vec<Waiting> {
        let mut taken = Vec::new();
        let is_theirs = |waiting: &Waiting| waiting.exchange == exchange && calls.contains(&waiting.call);
        while let Some(at) = self.parked.iter().position(|parked| is_theirs(&parked.waiting)) {
            taken.extend(self.parked.remove(at).map(|parked| parked.waiting));
        }
        taken
    }

    pub(super) fn parked_at(&self, route: &Route, last_event_id: &str) -> Option<u64> {
        let is_in_reach = |scope: &Scope| match scope {
            Scope::Session(session) => route.session.as_ref() == Some(session),
            _ => route.session.is_none(),
        };
        let mut latest_first = self.parked.iter().rev();
        let parked = latest_first.find(|parked| {
            parked.last_event_id.as_deref() == Some(last_event_id) && is_in_reach(&parked.scope)
        })?;
        Some(parked.waiting.exchange)
    }

    fn remove_live(&mut self, route: &Route, id: Json<'_>) -> Option<Waiting> {
        let scope = route.scope();
        let queue = self.live.get_mut(&scope)?;
        // Clients that share a session may use one id at once, so a response goes to its own exchange first.
        let is_own = |waiting: &Waiting| route.exchange == 0 || waiting.exchange == route.exchange;
        let own = queue.iter().position(|waiting| is_own(waiting) && same_id(&waiting.id, id));
        let waiting =
            queue.remove(own.or_else(|| queue.iter().position(|waiting| same_id(&waiting.id, id)))?);
        if queue.is_empty() {
            self.live.remove(&scope);
        }
        waiting
    }

    /// Without a session an id names a request only if no other client is using it.
    fn only_exchange_with(&self, route: &Route, id: Json<'_>) -> Option<u64> {
        let sessionless = self.live.iter().filter(|(scope, _)| matches!(scope, Scope::Exchange(_)));
        let matches = sessionless
            .flat_map(|(_, queue)| queue)
            .filter(|waiting| waiting.seat == route.seat && same_id(&waiting.id, id));
        only(matches).map(|waiting| waiting.exchange)
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next();
    if items.next().is_none() { first } else { None }
}
