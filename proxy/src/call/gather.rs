//! Whether a REST body is recorded in one line, where `jq` and redaction see all of it, or streams through in chunks.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use onrecord_wire::Content;
use onrecord_wire::http::encoding::{self, Encoding};
use onrecord_wire::http::headers;
use tokio::time::{Instant, timeout_at};

use super::body::{Broken, Incoming, Source, Unread, next_chunk};

/// A body that is not yet whole after this time, or at this size, is taken for a stream.
const MAX_WAIT: Duration = Duration::from_millis(50);
const MAX_GATHERED: usize = 1024 * 1024;

pub(crate) enum Gathered {
    Whole { wire: Bytes, decoded: Option<Content<'static>> },
    Started(Unread),
}

/// `is_needed` waits for all of it, however slowly it comes, unless it is over the limit.
pub(crate) async fn gather(
    headers: &HeaderMap,
    mut body: impl Source,
    limit: usize,
    is_needed: bool,
) -> Result<Gathered, Broken> {
    let length = body.size_hint().exact();
    let fits = |limit: usize| length.is_none_or(|length| length <= limit as u64);
    // Half a JSON document is of no use to its reader, so nobody waits for the first half.
    let is_document = is_needed || (length.is_some() && fits(limit) && headers::is_json(headers));
    let room = if is_document { limit } else { limit.min(MAX_GATHERED) };
    let deadline = Instant::now() + MAX_WAIT;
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
        let content = encoding::decoded(headers, &start, limit);
        is_over_limit = content.is_truncated;
        if !is_over_limit {
            let decoded = content.encoding.is_some().then(|| content.into_owned());
            return Ok(Gathered::Whole { wire: start, decoded });
        }
    }
    let (rest, encoding) = ((!has_ended).then(|| Incoming::new(body)), Encoding::of(headers));
    Ok(Gathered::Started(Unread { start, rest, encoding, is_over_limit, is_skimmed_if_dropped: false }))
}

impl Gathered {
    /// The body to record with its head, if it is whole.
    pub(super) fn content(&self) -> Option<Content<'_>> {
        match self {
            Self::Whole { decoded: Some(decoded), .. } => {
                Some(Content { bytes: (*decoded.bytes).into(), ..*decoded })
            }
            Self::Whole { wire, .. } => Some(Content::plain(wire)),
            Self::Started(_) => None,
        }
    }
}
