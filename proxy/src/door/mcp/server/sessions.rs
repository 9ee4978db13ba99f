//! The sessions that the door hands out.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use onrecord_wire::reply::Stop;
use onrecord_wire::{Message, text_of};
use parking_lot::Mutex;

use super::outbox::{self, Inbox, Outbox};
use crate::call::{Caller, Delivery, Pipeline, Recipient, Upstream};

/// Some clients open a session for each call, and close none. Past this many, the longest unused is closed.
const MAX_SESSIONS: usize = 10_000;
/// A server may ask for roots before the client has opened its stream.
const MAX_HELD_QUESTIONS: usize = 16;

pub(super) struct Sessions {
    pipeline: Arc<Pipeline>,
    upstream: Arc<dyn Upstream>,
    open: Mutex<HashMap<Arc<str>, Arc<Session>>>,
}

pub(super) struct Session {
    pub(super) id: Arc<str>,
    /// Whether all that it hears comes on its GET stream.
    pub(super) is_2024: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stream: Option<Outbox>,
    held_questions: Vec<Vec<u8>>,
    has_said_hello: bool,
    has_ended: bool,
    used_at: Option<Instant>,
}

/// Closes a session of 2024 along with its stream.
pub(super) struct CloseOnDrop(pub(super) Arc<Sessions>, pub(super) Arc<Session>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close(&self.1);
    }
}

impl Sessions {
    pub(super) fn new(pipeline: Arc<Pipeline>, upstream: Arc<dyn Upstream>) -> Self {
        Self { pipeline, upstream, open: Mutex::default() }
    }

    pub(super) fn open(&self, is_2024: bool) -> Result<Arc<Session>, Stop> {
        let random = onrecord_recorder::random::<16>().map_err(|error| Stop::Unsent(error.to_string()))?;
        let state = State { used_at: Some(Instant::now()), ..State::default() };
        let session = Arc::new(Session { id: hex::encode(random).into(), is_2024, state: state.into() });
        let mut open = self.open.lock();
        let stalest = if open.len() >= MAX_SESSIONS {
            open.values().min_by_key(|old| old.freshness()).cloned()
        } else {
            None
        };
        open.insert(Arc::clone(&session.id), Arc::clone(&session));
        drop(open);
        stalest.inspect(|stalest| self.close(stalest));
        Ok(session)
    }

    pub(super) fn find(&self, id: &str) -> Result<Arc<Session>, Stop> {
        let session = self.open.lock().get(id).cloned().ok_or_else(Stop::no_such_session)?;
        if session.state.lock().has_ended {
            self.close(&session);
            return Err(Stop::no_such_session());
        }
        session.state.lock().used_at = Some(Instant::now());
        Ok(session)
    }

    /// It does no I/O, so a destructor may call it.
    pub(super) fn close(&self, session: &Session) {
        if self.open.lock().remove(&session.id).is_none() {
            return;
        }
        session.end();
        let exchange =
            Caller { session: Some(Arc::clone(&session.id)), ..Caller::default() }.session_exchange();
        self.upstream.dismiss(&exchange.route);
        if session.is_2024 {
            self.pipeline.stop_session_soon(exchange, "the session's stream was closed before the answer");
        }
    }
}

impl Session {
    /// The session's GET stream, in place of any that it had.
    pub(super) fn listen(&self) -> Inbox {
        let ((outbox, inbox), mut state) = (outbox::open(true, false), self.state.lock());
        state.held_questions.drain(..).for_each(|question| outbox.add(Delivery::Other(&question)));
        state.stream = Some(outbox);
        inbox
    }

    /// Returns whether the session has had its `initialize` by now.
    pub(super) fn note_post(&self, is_handshake: bool) -> bool {
        let mut state = self.state.lock();
        state.has_said_hello |= is_handshake;
        state.has_said_hello
    }

    fn freshness(&self) -> (bool, Option<Instant>) {
        (!self.has_left(), self.state.lock().used_at)
    }
}

impl State {
    fn stream(&self) -> Option<&Outbox> {
        self.stream.as_ref().filter(|stream| !stream.has_left())
    }

    fn can_hold(&self) -> bool {
        !self.has_ended && self.held_questions.len() < MAX_HELD_QUESTIONS
    }
}

impl Recipient for Session {
    fn deliver<'a>(&'a self, delivery: Delivery<'a>) -> BoxFuture<'a, ()> {
        let mut state = self.state.lock();
        match (state.stream(), delivery) {
            (Some(stream), _) if stream.is_full() => (state.stream, state.has_ended) = (None, true),
            (Some(stream), _) => stream.add(delivery),
            (None, Delivery::Other(bytes))
                if state.can_hold() && Message::parse(&text_of(bytes)).is_request() =>
            {
                state.held_questions.push(bytes.to_vec());
            }
            (None, _) => {}
        }
        Box::pin(ready(()))
    }

    fn is_listening(&self) -> bool {
        let state = self.state.lock();
        state.stream().map_or(state.can_hold(), Outbox::is_listening)
    }

    fn has_left(&self) -> bool {
        self.state.lock().stream().is_none()
    }

    fn end(&self) {
        let mut state = self.state.lock();
        (state.stream, state.has_ended) = (None, true);
    }
}
