//! A response that is a stream of server-sent events. Each is recorded as it is taken.

use std::iter;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::future::join_all;
use onrecord_wire::Content;
use onrecord_wire::http::encoding::{Decoder, Encoding};
use onrecord_wire::sse::{Framer, message_event};

use super::body::{Incoming, explain, next_chunk, share};
use super::deliver::Arrival;
use super::pipeline::Pipeline;
use super::request::{Exchange, OwnReply};

/// Up to here `join_all` polls in order.
const MAX_TOGETHER: usize = 30;

/// Take events with [`Self::next`] until there is none, and then [`Self::read`] more. Nothing piles up between.
pub(crate) struct Events {
    pipeline: Arc<Pipeline>,
    pub(crate) exchange: Exchange,
    body: Incoming,
    decoder: Option<Decoder>,
    framer: Framer,
    unread: Bytes,
    /// Why it broke off, if it did.
    pub(crate) failure: Option<String>,
}

impl Events {
    pub(super) fn new(
        pipeline: Arc<Pipeline>,
        exchange: Exchange,
        body: Incoming,
        encoding: Option<Encoding>,
    ) -> Self {
        let (framer, decoder) = (Framer::new(pipeline.max_message), encoding.map(Decoder::new));
        Self { pipeline, exchange, body, decoder, framer, unread: Bytes::new(), failure: None }
    }

    /// Waits for more bytes, and returns false at the end. It can be cancelled, and loses nothing then.
    pub(crate) async fn read(&mut self) -> bool {
        let chunk = next_chunk(&mut self.body).await;
        match (chunk, &mut self.decoder) {
            (Ok(None), _) => return false,
            (Err(error), _) => self.failure = Some(explain(&*error)),
            (Ok(Some(chunk)), None) => self.unread = chunk,
            (Ok(Some(chunk)), Some(decoder)) => match decoder.push(&chunk, self.pipeline.max_message) {
                (decoded, Ok(())) => self.unread = decoded.into(),
                (_, Err(_)) => {
                    self.failure = Some("it could not be decompressed within --max-message".into())
                }
            },
        }
        self.failure.is_none()
    }

    /// For the requests that it has left unanswered.
    pub(crate) fn cause_of_end(&self) -> String {
        match &self.failure {
            Some(failure) => format!("the upstream's stream broke off before the answer ({failure})"),
            None => "the upstream ended its stream before the answer".to_owned(),
        }
    }

    /// The next few events among the bytes that have been read, or what stands in for them. They share a write.
    pub(crate) async fn next(&mut self) -> Option<Vec<Bytes>> {
        let chunk = self.unread.clone();
        let mut rest = &chunk[..];
        let events: Vec<_> =
            iter::from_fn(|| self.framer.next(&mut rest)).take(MAX_TOGETHER).map(Content::from).collect();
        self.unread.advance(chunk.len() - rest.len());
        let outcomes =
            join_all(events.iter().map(|event| self.pipeline.deliver(&self.exchange, Arrival::Event, event)))
                .await;
        let for_agent = |(event, outcome): (Content<'_>, Result<_, OwnReply>)| match outcome {
            Ok(_) => Some(share(&chunk, event.bytes)),
            Err(reply) => reply.answers_a_request.then(|| message_event(&reply.text).into()),
        };
        (!events.is_empty()).then(|| events.into_iter().zip(outcomes).filter_map(for_agent).collect())
    }

    /// Records an event that the end cut short, and returns it if it may go on. Clients discard it.
    pub(crate) async fn rest(&mut self) -> Bytes {
        let unfinished = self.framer.rest().map(Content::from).unwrap_or_default();
        let is_recorded = self.pipeline.record_unfinished(&self.exchange, None, &unfinished).await;
        if is_recorded { unfinished.bytes.into_owned().into() } else { Bytes::new() }
    }
}
