//! A response that is a stream of server-sent events. The next bytes are read only when the agent has taken the last.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http::Uri;
use onrecord_recorder::journal::Kind;
use onrecord_wire::reply::Stop;
use onrecord_wire::sse::{Event, Framer, message_event};
use onrecord_wire::{Frame, text_of};
use tokio::sync::mpsc;

use super::Answer;
use super::exchange::Exchange;
use super::paths::Paths;
use crate::http::body::{self, Outgoing};
use crate::http::decode::{Decoder, Encoding};
use crate::http::explain;
use crate::pipeline::{Readable, Sighting};

pub(super) struct EventRelay {
    exchange: Exchange,
    upstream: Answer,
    decoder: Option<Decoder>,
    framer: Framer,
    unread: Bytes,
    paths: Arc<Paths>,
    asked: Uri,
    /// In the 2024 transport: the proxy's own replies to this session's POSTs.
    replies: Option<mpsc::Receiver<String>>,
    state: State,
}

enum State {
    Open,
    Ended,
    /// The agent is to see the stream break, as it would have without the proxy.
    Broken(String),
}

impl EventRelay {
    pub(super) fn new(
        exchange: Exchange,
        upstream: Answer,
        encoding: Option<Encoding>,
        paths: Arc<Paths>,
        asked: Uri,
    ) -> Self {
        let (framer, decoder) = (Framer::new(exchange.pipeline.max_message()), encoding.map(Decoder::new));
        Self {
            exchange,
            upstream,
            decoder,
            framer,
            unread: Bytes::new(),
            paths,
            asked,
            replies: None,
            state: State::Open,
        }
    }

    pub(super) fn into_body(self) -> Outgoing {
        body::streamed(futures_util::stream::unfold(self, |mut relay| async {
            Some((relay.next().await?, relay))
        }))
    }

    async fn next(&mut self) -> Option<io::Result<Bytes>> {
        loop {
            let bytes = match &self.state {
                State::Ended => return None,
                State::Broken(cause) => {
                    // Hyper drops what it has not yet written when a body fails.
                    tokio::task::yield_now().await;
                    return Some(Err(io::Error::other(cause.clone())));
                }
                State::Open if self.unread.is_empty() => self.read().await,
                State::Open => self.next_events().await,
            };
            if !bytes.is_empty() {
                return Some(Ok(bytes));
            }
        }
    }

    /// Fills `unread`, or returns what the proxy itself has to say.
    async fn read(&mut self) -> Bytes {
        let own_reply = async { self.replies.as_mut()?.recv().await };
        let chunk = tokio::select! {
            Some(reply) = own_reply => return message_event(&reply).into(),
            chunk = body::next_chunk(&mut self.upstream) => chunk,
        };
        match (chunk, &mut self.decoder) {
            (Ok(Some(chunk)), None) => self.unread = chunk,
            (Ok(Some(chunk)), Some(decoder)) => match decoder
                .push(&chunk, self.exchange.pipeline.max_message())
            {
                (decoded, Ok(())) => self.unread = decoded.into(),
                (_, Err(_)) => {
                    return self.end(Some("it could not be decompressed within --max-message".into())).await;
                }
            },
            (Ok(None), _) => return self.end(None).await,
            (Err(error), _) => return self.end(Some(explain(&*error))).await,
        }
        Bytes::new()
    }

    /// Events that came together go on together, which saves a write to the agent for each.
    async fn next_events(&mut self) -> Bytes {
        let (chunk, mut passed) = (std::mem::take(&mut self.unread), Vec::new());
        let mut unread = &chunk[..];
        while let Some(frame) = self.framer.next(&mut unread) {
            let bytes = self.carry(frame).await;
            if passed.is_empty() && unread.is_empty() {
                return bytes;
            }
            passed.extend_from_slice(&bytes);
        }
        passed.into()
    }

    async fn carry(&mut self, frame: Frame<'_>) -> Bytes {
        let piece = Readable::from(frame);
        let seen = Sighting { kind: Kind::Event, http: None, body: &piece };
        if let Err(withheld) = self.exchange.pipeline.deliver(&self.exchange.course, seen).await {
            return withheld.reply.map(|reply| message_event(&reply).into()).unwrap_or_default();
        }
        let text = text_of(&piece.content);
        let event = Event::parse(&text);
        if let Some(id) = event.id {
            self.exchange.last_event_id = Some(id.to_owned()).filter(|id| !id.is_empty());
        }
        match event.data.filter(|_| event.name == Some("endpoint")) {
            Some(address) => self.open_endpoint(&text, &address),
            None => piece.content.into_owned().into(),
        }
    }

    fn open_endpoint(&mut self, event: &str, address: &str) -> Bytes {
        self.close_endpoint("the upstream began another session");
        let Some((session, replies)) = self.paths.open_endpoint(&self.asked, address) else {
            return Bytes::new();
        };
        self.replies = Some(replies);
        self.exchange.course.route.session = Some(Arc::clone(&session));
        self.exchange.course.route.exchange = 0;
        self.exchange.pipeline.give_session(&self.exchange.course, &session);
        let is_data = |line: &&str| line.starts_with("data");
        let other_fields: String = event
            .lines()
            .filter(|line| !line.is_empty() && !is_data(line))
            .flat_map(|line| [line, "\n"])
            .collect();
        format!("{other_fields}data: {}{session}\n\n", self.exchange.mount()).into()
    }

    /// Ends the 2024 session of this stream, if it has one. Returns the replies for its unanswered requests.
    fn close_endpoint(&mut self, cause: &str) -> Vec<String> {
        let (Some(_), Some(session)) = (self.replies.take().map(drop), &self.exchange.course.route.session)
        else {
            return Vec::new();
        };
        self.paths.close_endpoint(session);
        self.exchange.pipeline.stop_session(&self.exchange.course, cause)
    }

    async fn end(&mut self, failure: Option<String>) -> Bytes {
        // Clients discard an event that is cut short, so it answers nothing. It is recorded all the same.
        let unfinished = self.framer.rest().map(Readable::from).unwrap_or_default();
        let is_recorded =
            self.exchange.pipeline.record_unfinished(&self.exchange.course, None, &unfinished).await;
        let cause = match &failure {
            Some(failure) => format!("the upstream's stream broke off before the answer ({failure})"),
            None => "the upstream ended its stream before the answer".to_owned(),
        };
        let mut replies = self.close_endpoint(&cause);
        let Exchange { pipeline, course, last_event_id, .. } = &self.exchange;
        replies.extend(pipeline.end_stream(course, last_event_id.as_deref(), &Stop::Unknown(cause)));
        self.state = failure.filter(|_| replies.is_empty()).map_or(State::Ended, State::Broken);
        if replies.is_empty() && is_recorded {
            return unfinished.content.into_owned().into();
        }
        replies.iter().map(|reply| message_event(reply)).collect::<String>().into()
    }
}

impl Drop for EventRelay {
    fn drop(&mut self) {
        self.close_endpoint("the agent closed its stream before the answer");
    }
}
