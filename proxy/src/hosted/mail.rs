//! Messages on their way from a process to one HTTP response. Posting never waits, so a slow agent holds up no other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, Response};
use onrecord_wire::sse::message_event;
use tokio::sync::mpsc;

use crate::Pipeline;
use crate::http::body::{self, Outgoing};
use crate::pipeline::{Course, Readable, Sighting};

/// With this much unread, an agent gets only its answers. All else is recorded, and goes no further.
const MAX_BACKLOG: usize = 8 * 1024 * 1024;

pub(super) enum Letter {
    /// With the course of its request, by which it is recorded even if the agent has left.
    Answer(String, Course),
    /// A notification or a question.
    Aside(String),
    /// No answer will come, for this cause.
    Lost(String),
}

#[derive(Clone)]
pub(super) struct Mailbox {
    letters: mpsc::UnboundedSender<Letter>,
    backlog: Arc<AtomicUsize>,
}

pub(super) struct Inbox {
    pipeline: Arc<Pipeline>,
    letters: mpsc::UnboundedReceiver<Letter>,
    backlog: Arc<AtomicUsize>,
}

pub(super) fn open(pipeline: &Arc<Pipeline>) -> (Mailbox, Inbox) {
    let ((sender, receiver), backlog) = (mpsc::unbounded_channel(), Arc::default());
    let mailbox = Mailbox { letters: sender, backlog: Arc::clone(&backlog) };
    (mailbox, Inbox { pipeline: Arc::clone(pipeline), letters: receiver, backlog })
}

impl Letter {
    /// For a letter that reaches no agent. An answer still ends its call, and still teaches the ledger.
    pub(super) async fn record(self, pipeline: &Pipeline) {
        let (text, course) = match self {
            Self::Answer(text, course) => (text, course),
            Self::Aside(text) => (text, Course::default()),
            Self::Lost(_) => return,
        };
        _ = pipeline.deliver(&course, Sighting::line(&Readable::plain(text.as_bytes()))).await;
    }
}

impl Mailbox {
    pub(super) fn is_open(&self) -> bool {
        !self.letters.is_closed()
    }

    /// Gives back a letter that it cannot take.
    pub(super) fn post(&self, letter: Letter) -> Result<(), Letter> {
        if let Letter::Aside(text) = &letter {
            if self.backlog.load(Relaxed) > MAX_BACKLOG {
                return Err(letter);
            }
            self.backlog.fetch_add(text.len(), Relaxed);
        }
        self.letters.send(letter).map_err(|unsent| unsent.0)
    }
}

impl Inbox {
    /// `None` once no mailbox is left, as when each request has been answered or cancelled.
    pub(super) async fn next(&mut self) -> Option<Letter> {
        let letter = self.letters.recv().await?;
        if let Letter::Aside(text) = &letter {
            self.backlog.fetch_sub(text.len(), Relaxed);
        }
        Some(letter)
    }

    /// A response with the events in `first`, and then one for each letter. `on_end` is dropped along with it.
    pub(super) fn into_events(self, first: String, on_end: impl Send + 'static) -> Response<Outgoing> {
        let rest = stream::unfold((self, on_end), |(mut inbox, on_end)| async {
            let event = match inbox.next().await? {
                Letter::Answer(text, _) | Letter::Aside(text) => Ok(Bytes::from(message_event(&text))),
                Letter::Lost(cause) => Err(std::io::Error::other(cause)),
            };
            Some((event, (inbox, on_end)))
        });
        let mut response = Response::new(body::streamed(stream::iter([Ok(first.into())]).chain(rest)));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.letters.close();
        let unread: Vec<_> = std::iter::from_fn(|| self.letters.try_recv().ok()).collect();
        if !unread.is_empty() {
            let pipeline = Arc::clone(&self.pipeline);
            tokio::spawn(async move {
                for letter in unread {
                    letter.record(&pipeline).await;
                }
            });
        }
    }
}
