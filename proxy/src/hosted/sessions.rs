//! The sessions that the bridge hands out. Many may share one process.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Instant;

use http::Response;
use onrecord_wire::reply::Stop;
use parking_lot::Mutex;

use super::Caller;
use super::child::Child;
use super::mail::{self, Letter, Mailbox};
use crate::Pipeline;
use crate::http::body::Outgoing;

/// Some clients open a session for each call, and close none. Past this many, the longest unused is closed.
const MAX_SESSIONS: usize = 10_000;
/// A server may ask for roots before the client has opened its stream.
const MAX_HELD_QUESTIONS: usize = 16;

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<Arc<str>, Arc<Session>>>);

pub(super) struct Session {
    pub(super) id: Arc<str>,
    /// Whether all that it hears comes on its GET stream.
    pub(super) is_2024: bool,
    state: Mutex<State>,
}

struct State {
    /// `None` before the handshake.
    child: Option<Weak<Child>>,
    stream: Option<Mailbox>,
    held_questions: Vec<String>,
    subscriptions: HashSet<String>,
    used_at: Instant,
}

impl Sessions {
    pub(super) fn open(&self, is_2024: bool) -> Result<Arc<Session>, Stop> {
        let random = onrecord_recorder::random::<16>().map_err(|error| Stop::Unsent(error.to_string()))?;
        let state = State {
            child: None,
            stream: None,
            held_questions: Vec::new(),
            subscriptions: HashSet::new(),
            used_at: Instant::now(),
        };
        let session = Arc::new(Session { id: hex::encode(random).into(), is_2024, state: state.into() });
        let stalest = {
            let mut all = self.0.lock();
            let stalest =
                (all.len() >= MAX_SESSIONS).then(|| all.values().min_by_key(|old| old.freshness()).cloned());
            all.insert(Arc::clone(&session.id), Arc::clone(&session));
            stalest.flatten()
        };
        stalest.inspect(|stalest| self.close(stalest));
        Ok(session)
    }

    pub(super) fn find(&self, id: &str) -> Result<Arc<Session>, Stop> {
        let session = self.0.lock().get(id).cloned().ok_or_else(Stop::no_such_session)?;
        if session.has_ended() {
            self.close(&session);
            return Err(Stop::no_such_session());
        }
        session.state.lock().used_at = Instant::now();
        Ok(session)
    }

    pub(super) fn close(&self, session: &Arc<Session>) {
        self.0.lock().remove(&session.id);
        session.hang_up();
        if let Some(child) = session.child() {
            child.dismiss(&Caller::Session(Arc::clone(session)));
        }
    }
}

impl Session {
    pub(super) fn join(self: &Arc<Self>, child: &Arc<Child>) {
        self.state.lock().child = Some(Arc::downgrade(child));
        child.admit(self);
    }

    pub(super) fn child(&self) -> Option<Arc<Child>> {
        self.state.lock().child.as_ref()?.upgrade().filter(|child| child.is_running())
    }

    /// The session's GET stream, in place of any that it had. It starts with the events in `first`.
    pub(super) fn listen(&self, pipeline: &Arc<Pipeline>, first: Option<String>) -> Response<Outgoing> {
        let ((mailbox, inbox), mut state) = (mail::open(pipeline), self.state.lock());
        for question in state.held_questions.drain(..) {
            _ = mailbox.post(Letter::Aside(question));
        }
        state.stream = Some(mailbox);
        inbox.into_events(first.unwrap_or_default(), ())
    }

    pub(super) fn stream(&self) -> Option<Mailbox> {
        self.state.lock().stream.clone().filter(Mailbox::is_open)
    }

    pub(super) fn hang_up(&self) {
        self.state.lock().stream = None;
    }

    /// Keeps a question for the stream that the client has yet to open. Returns whether there was room.
    pub(super) fn hold(&self, question: &str) -> bool {
        let held = &mut self.state.lock().held_questions;
        let has_room = held.len() < MAX_HELD_QUESTIONS;
        held.extend(has_room.then(|| question.to_owned()));
        has_room
    }

    pub(super) fn set_subscribed(&self, uri: &str, is_subscribed: bool) {
        let subscriptions = &mut self.state.lock().subscriptions;
        _ = if is_subscribed { subscriptions.insert(uri.to_owned()) } else { subscriptions.remove(uri) };
    }

    /// An update may name a part of the resource that was subscribed to.
    pub(super) fn is_subscribed(&self, uri: &str) -> bool {
        let covers = |whole: &String| {
            uri.strip_prefix(whole).is_some_and(|rest| {
                rest.is_empty() || whole.ends_with('/') || rest.starts_with(['/', '#', '?'])
            })
        };
        self.state.lock().subscriptions.iter().any(covers)
    }

    fn has_ended(&self) -> bool {
        let has_joined = self.state.lock().child.is_some();
        (has_joined && self.child().is_none()) || (self.is_2024 && self.stream().is_none())
    }

    fn freshness(&self) -> (bool, Instant) {
        (self.stream().is_some(), self.state.lock().used_at)
    }
}
