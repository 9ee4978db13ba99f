//! Whether a body is recorded in one line, where `jq` and redaction see all of it, or streams through in chunks.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use tokio::time::{Instant, timeout_at};

use crate::http::body::{Broken, Source, next_chunk, skim};
use crate::http::decode::{self, Encoding};
use crate::http::headers;
use crate::pipeline::Readable;

/// A body that is not yet whole after this time, or at this size, is taken for a stream.
const PATIENCE: Duration = Duration::from_millis(50);
const MAX_GATHERED: usize = 1024 * 1024;

pub(super) enum Gathered<B: Source> {
    Whole { wire: Bytes, decoded: Option<Readable<'static>> },
    Started(Stream<B>),
}

pub(super) struct Stream<B: Source> {
    /// What was read while waiting for the end.
    pub(super) start: Bytes,
    pub(super) rest: Unread<B>,
    pub(super) encoding: Option<Encoding>,
    pub(super) is_over_limit: bool,
}

/// The rest of a body, if there is any.
pub(super) struct Unread<B: Source> {
    pub(super) body: Option<B>,
    /// Many clients read no response until they have sent all of their request.
    is_skimmed_if_dropped: bool,
}

impl<B: Source> Drop for Unread<B> {
    fn drop(&mut self) {
        if let Some(body) =
            self.body.take().filter(|body| self.is_skimmed_if_dropped && !body.is_end_stream())
        {
            tokio::spawn(skim(body, |_| {}));
        }
    }
}

impl<B: Source> Gathered<B> {
    /// `is_needed` waits for all of it, however slowly it comes, unless it is over the limit.
    pub(super) async fn from(
        headers: &HeaderMap,
        mut body: B,
        limit: usize,
        is_needed: bool,
    ) -> Result<Self, Broken> {
        let length = body.size_hint().exact();
        let fits = |limit: usize| length.is_none_or(|length| length <= limit as u64);
        // Half a JSON document is of no use to its reader, so nobody waits for the first half.
        let is_document = is_needed || (length.is_some() && fits(limit) && headers::is_json(headers));
        let room = if is_document { limit } else { limit.min(MAX_GATHERED) };
        let deadline = Instant::now() + PATIENCE;
        let mut start = Vec::new();
        let mut has_ended = body.is_end_stream();
        while !has_ended && fits(room) && start.len() <= room && !headers::is_event_stream(headers) {
            let chunk = if is_document {
                Ok(next_chunk(&mut body).await)
            } else {
                timeout_at(deadline, next_chunk(&mut body)).await
            };
            let Ok(chunk) = chunk else { break };
            let chunk = chunk.map_err(|cause| Broken { start: std::mem::take(&mut start), cause })?;
            has_ended = chunk.is_none() || body.is_end_stream();
            start.extend_from_slice(&chunk.unwrap_or_default());
        }
        let start = Bytes::from(start);
        let mut is_over_limit = !fits(limit) || start.len() > limit;
        if has_ended && !is_over_limit {
            let readable = decode::readable(headers, &start, limit);
            is_over_limit = readable.is_truncated;
            if !is_over_limit {
                let decoded = readable.encoding.is_some().then(|| readable.into_owned());
                return Ok(Self::Whole { wire: start, decoded });
            }
        }
        let rest = Unread { body: (!has_ended).then_some(body), is_skimmed_if_dropped: false };
        Ok(Self::Started(Stream { start, rest, encoding: Encoding::of(headers), is_over_limit }))
    }

    pub(super) fn skim_if_dropped(&mut self) {
        if let Self::Started(stream) = self {
            stream.rest.is_skimmed_if_dropped = true;
        }
    }

    /// The body to record with its head, if it is whole.
    pub(super) fn readable(&self) -> Option<Readable<'_>> {
        match self {
            Self::Whole { decoded: Some(decoded), .. } => {
                Some(Readable { content: (*decoded.content).into(), ..*decoded })
            }
            Self::Whole { wire, .. } => Some(Readable::plain(wire)),
            Self::Started(_) => None,
        }
    }
}
