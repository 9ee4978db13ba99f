//! Bodies on their way out, and ways to read one that comes in.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Either, Full, StreamBody};
use hyper::body::Body;
use onrecord_wire::{Capped, Frame, Oversize};
use tokio::time::{Instant, timeout_at};

use crate::pipeline::Readable;

/// A body that will not be passed on is still read, for its id and so that its sender gets to read why. Not for long.
const OVERSIZE_STALL: Duration = Duration::from_secs(1);
const OVERSIZE_TOTAL: Duration = Duration::from_secs(5);

pub(crate) type Outgoing = Either<Full<Bytes>, UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

/// A body that broke off.
pub(crate) struct Broken {
    pub(crate) start: Vec<u8>,
    pub(crate) cause: Fault,
}

/// A body that comes in.
pub(crate) trait Source: Body<Data = Bytes, Error = Fault> + Send + Unpin + 'static {}

impl<B: Body<Data = Bytes, Error = Fault> + Send + Unpin + 'static> Source for B {}

pub(crate) fn whole(bytes: impl Into<Bytes>) -> Outgoing {
    Either::Left(Full::new(bytes.into()))
}

/// Each chunk is made only when the connection has room for it. An error breaks the connection.
pub(crate) fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Outgoing {
    Either::Right(StreamBody::new(chunks.map(|chunk| chunk.map(hyper::body::Frame::data))).boxed_unsync())
}

/// A response of the proxy's own.
pub(crate) fn respond(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Response<Outgoing> {
    let mut response = Response::new(whole(body));
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn respond_in_words(status: u16, words: &str) -> Response<Outgoing> {
    respond(status, "text/plain; charset=utf-8", format!("onrecord: {words}\n"))
}

/// The next bytes. Trailers are left behind, like the hop-by-hop header that announces them.
pub(crate) async fn next_chunk(body: &mut impl Source) -> Result<Option<Bytes>, Fault> {
    while let Some(frame) = body.frame().await {
        if let Some(chunk) = frame?.into_data().ok().filter(|chunk| !chunk.is_empty()) {
            return Ok(Some(chunk));
        }
    }
    Ok(None)
}

/// A whole message, or the outline of one that is over `limit`.
pub(crate) async fn read_message(
    mut body: impl Source,
    limit: usize,
) -> Result<Result<Bytes, Oversize>, Broken> {
    let announced = body.size_hint().lower();
    let mut message = Capped::new(limit);
    if announced > limit as u64 {
        message.overflow();
    }
    while !message.is_over() {
        let chunk = next_chunk(&mut body).await.map_err(|cause| Broken {
            start: Readable::from(message.finish(&[])).content.into_owned(),
            cause,
        });
        let Some(chunk) = chunk? else { break };
        if message.is_empty() && body.is_end_stream() && chunk.len() <= limit {
            return Ok(Ok(chunk));
        }
        if message.is_empty() {
            message.reserve(announced);
        }
        message.push(&chunk);
    }
    if message.is_over() {
        Box::pin(skim(body, |chunk| message.push(chunk))).await;
    }
    Ok(match message.finish(&[]) {
        Frame::Whole(bytes) => Ok(bytes.into_owned().into()),
        Frame::Oversize(oversize) => Err(Oversize { size: oversize.size.max(announced), ..oversize }),
    })
}

pub(crate) async fn skim(mut body: impl Source, mut take: impl FnMut(&[u8])) {
    let deadline = Instant::now() + OVERSIZE_TOTAL;
    while Instant::now() < deadline {
        let Ok(Ok(Some(chunk))) = timeout_at(Instant::now() + OVERSIZE_STALL, next_chunk(&mut body)).await
        else {
            return;
        };
        take(&chunk);
    }
}

pub(crate) fn respond_in_json(status: u16, body: String) -> Response<Outgoing> {
    respond(status, "application/json", body)
}
