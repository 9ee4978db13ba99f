//! A body that streams through, each chunk recorded before it is passed on.
//!
//! Past `--max-message` the record keeps only the size and a hash of the rest.

use std::borrow::Cow;
use std::sync::Arc;
use std::{io, mem};

use bytes::Bytes;
use onrecord_recorder::journal::{Body, Party, Unwritten};
use onrecord_recorder::redact::StreamRedactor;
use sha2::{Digest, Sha256};

use super::gather::{Stream, Unread};
use crate::http::body::{self, Fault, Outgoing, Source, next_chunk};
use crate::http::decode::{Decoder, Undecodable};
use crate::http::explain;
use crate::pipeline::{RestCall, unrecorded_answer};

/// How much is kept of a body that is known from the start to be over the limit.
const KEPT_START: usize = 64 * 1024;

struct Tap<B: Source> {
    call: Arc<RestCall>,
    from: Party,
    start: Bytes,
    rest: Unread<B>,
    decoder: Option<Decoder>,
    redactor: StreamRedactor,
    hash: Sha256,
    /// How much more content may be stored.
    room: usize,
    has_content: bool,
    is_truncated: bool,
    /// Wire bytes that have passed since the last line.
    unlisted: usize,
    is_done: bool,
}

pub(super) fn record(call: Arc<RestCall>, from: Party, stream: Stream<impl Source>) -> Outgoing {
    let limit = call.pipeline().max_message();
    let tap = Tap {
        call,
        from,
        start: stream.start,
        rest: stream.rest,
        decoder: stream.encoding.map(Decoder::new),
        redactor: StreamRedactor::default(),
        hash: Sha256::new(),
        room: if stream.is_over_limit { limit.min(KEPT_START) } else { limit },
        has_content: false,
        is_truncated: false,
        unlisted: 0,
        is_done: false,
    };
    body::streamed(futures_util::stream::unfold(tap, |mut tap| async { Some((tap.next().await?, tap)) }))
}

impl<B: Source> Tap<B> {
    async fn next(&mut self) -> Option<io::Result<Bytes>> {
        if self.is_done {
            return None;
        }
        let failure = match self.read().await {
            Err(error) => format!("the {}'s body broke off ({})", self.from.as_str(), explain(&*error)),
            Ok(chunk) => {
                // The reader of a known length asks for nothing after the last byte, so that chunk ends the record.
                self.is_done = chunk.is_empty() || self.rest.body.as_ref().is_none_or(B::is_end_stream);
                match self.store(&chunk).await {
                    Ok(()) => return (!chunk.is_empty()).then_some(Ok(chunk)),
                    Err(cause) if self.from == Party::Upstream => {
                        unrecorded_answer(&cause).cause().to_owned()
                    }
                    Err(cause) => {
                        format!("the rest of its body could not be written to the record ({cause})")
                    }
                }
            }
        };
        self.is_done = true;
        if self.unlisted > 0 {
            let size = Body { size: self.unlisted as u64, is_truncated: true, ..Body::whole(&[], None) };
            _ = self.call.record_chunk(self.from, size, false).await;
        }
        if self.from == Party::Upstream {
            self.call.break_off(&failure);
            // Hyper drops what it has not yet written when a body fails.
            tokio::task::yield_now().await;
        }
        Some(Err(io::Error::other(failure)))
    }

    /// Empty at the end.
    async fn read(&mut self) -> Result<Bytes, Fault> {
        match &mut self.rest.body {
            Some(rest) if self.start.is_empty() => next_chunk(rest).await.map(Option::unwrap_or_default),
            _ => Ok(mem::take(&mut self.start)),
        }
    }

    async fn store(&mut self, chunk: &[u8]) -> Result<(), Unwritten> {
        self.hash.update(chunk);
        self.unlisted += chunk.len();
        if self.is_truncated && !self.is_done {
            return Ok(());
        }
        let content = self.content(chunk);
        // What is held back at a cut may be the start of a secret, so it stays held back.
        let is_whole = self.is_done && !self.is_truncated;
        let piece = self.redactor.push(self.call.pipeline().redactor(), &content, is_whole);
        let hash =
            (self.is_done && self.is_truncated).then(|| hex::encode(mem::take(&mut self.hash).finalize()));
        let body = Body {
            encoding: self.decoder.as_ref().map(|decoder| decoder.encoding().as_str()),
            is_truncated: self.is_truncated,
            sha256: hash.as_deref(),
            ..Body::piece(&piece, mem::take(&mut self.unlisted))
        };
        self.call.record_chunk(self.from, body, self.is_done).await
    }

    fn content<'a>(&mut self, chunk: &'a [u8]) -> Cow<'a, [u8]> {
        let (content, is_all): (Cow<'_, [u8]>, _) = match &mut self.decoder {
            _ if self.is_truncated => (Cow::default(), false),
            Some(decoder) => match decoder.push(chunk, self.room) {
                // It is not what its header says, so it is kept as it is.
                (_, Err(Undecodable::Corrupt)) if !self.has_content => {
                    self.decoder = None;
                    return self.content(chunk);
                }
                (decoded, outcome) => (decoded.into(), outcome.is_ok()),
            },
            None => (chunk[..chunk.len().min(self.room)].into(), chunk.len() <= self.room),
        };
        self.room -= content.len();
        self.has_content |= !content.is_empty();
        self.is_truncated = !is_all;
        content
    }
}
