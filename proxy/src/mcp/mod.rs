//! MCP from an HTTP agent to an HTTP upstream: Streamable HTTP, and the HTTP+SSE transport of 2024.

mod events;
mod exchange;
mod paths;

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, Request, Response, response};
use hyper::body::Incoming;
use onrecord_recorder::journal::{Http, Kind};
use onrecord_wire::reply::Stop;
use onrecord_wire::{Frame, Oversize};

use crate::http::body::{self, Outgoing, respond, respond_in_words};
use crate::http::decode::{self, Encoding};
use crate::http::{Handler, Leased, explain, headers};
use crate::pipeline::{Readable, Sighting};
use crate::{Listener, Pipeline, Remote, Signals};
use events::EventRelay;
use exchange::Exchange;
use paths::{Destination, Paths};

/// Serves until a signal comes, and then seals the journal.
pub async fn serve_mcp(pipeline: Arc<Pipeline>, signals: Signals, listener: Listener, remote: Remote) {
    let paths = Arc::new(Paths::new(remote.base().clone()));
    listener.serve(McpRelay { pipeline: Arc::clone(&pipeline), remote, paths }, &pipeline, signals).await;
}

struct McpRelay {
    pipeline: Arc<Pipeline>,
    remote: Remote,
    paths: Arc<Paths>,
}

impl Handler for McpRelay {
    const KEEPS_CASE: bool = false;

    async fn handle(&self, request: Request<Incoming>) -> Response<Outgoing> {
        let (mut head, body) = request.into_parts();
        let Some(Destination { target, endpoint }) = self.paths.resolve(&head.uri) else {
            return respond_in_words(404, "the MCP server is at /mcp");
        };
        let Ok(message) = body::read_message(body, self.pipeline.max_message()).await else {
            return respond_in_words(
                400,
                "the request's body broke off, and nothing was sent to the upstream",
            );
        };
        let mut exchange = Exchange::new(Arc::clone(&self.pipeline), &head.headers, endpoint);
        let admitted = {
            let (method, headers) = (head.method.as_str(), &head.headers);
            let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
            let (http, body) =
                (Some(Http::Request { method, target, headers }), self.readable(headers, &message));
            self.pipeline
                .admit(&mut exchange.course, Sighting { kind: Kind::Message, http, body: &body })
                .await
        };
        let permit = match admitted {
            Ok(permit) => permit,
            Err(stopped) => return exchange.answer_with(stopped).await,
        };
        headers::ask_for_identity(&mut head.headers);
        let asked = target.clone();
        match self.remote.forward(permit, head, target, body::whole(message.unwrap_or_default())).await {
            Ok(response) => self.relay_response(exchange, &asked, response).await,
            Err(stop) => exchange.stop(&stop).await,
        }
    }
}

impl McpRelay {
    async fn relay_response(
        &self,
        exchange: Exchange,
        asked: &http::Uri,
        response: Response<Leased>,
    ) -> Response<Outgoing> {
        let (mut head, body) = response.into_parts();
        let (message, events) = if headers::is_event_stream(&head.headers) && head.status.is_success() {
            (Ok(Bytes::new()), Some(body))
        } else {
            match body::read_message(body, self.pipeline.max_message()).await {
                Ok(message) => (message, None),
                Err(error) => {
                    return exchange
                        .stop(&Stop::Unknown(format!("its answer broke off ({})", explain(&error))))
                        .await;
                }
            }
        };
        if let Some(failure) = self.record_response(&exchange, &head, &message).await {
            return if events.is_some() {
                exchange.stop(&failure.stop).await
            } else {
                exchange.withhold(failure).await
            };
        }
        headers::strip_hop_by_hop(&mut head.headers);
        head.version = http::Version::HTTP_11;
        self.paths.rewrite_redirect(asked, &mut head.headers);
        let Some(events) = events else {
            exchange.end();
            return Response::from_parts(head, body::whole(message.unwrap_or_default()));
        };
        // The stream goes on decoded, and may get events of the proxy's own.
        let encoding = Encoding::of(&head.headers).inspect(|_| _ = head.headers.remove(CONTENT_ENCODING));
        head.headers.remove(CONTENT_LENGTH);
        let relay = EventRelay::new(exchange, events, encoding, Arc::clone(&self.paths), asked.clone());
        Response::from_parts(head, relay.into_body())
    }

    async fn record_response(
        &self,
        exchange: &Exchange,
        head: &response::Parts,
        message: &Result<Bytes, Oversize>,
    ) -> Option<crate::pipeline::Withheld> {
        let http = Some(Http::Response { status: head.status.as_u16(), headers: &head.headers });
        let body = self.readable(&head.headers, message);
        self.pipeline
            .deliver(&exchange.course, Sighting { kind: Kind::Message, http, body: &body })
            .await
            .err()
    }

    fn readable<'a>(&self, headers: &HeaderMap, message: &'a Result<Bytes, Oversize>) -> Readable<'a> {
        match message {
            Ok(bytes) => decode::readable(headers, bytes, self.pipeline.max_message()).outlined(),
            Err(oversize) => Frame::Oversize(oversize.clone()).into(),
        }
    }
}

fn respond_in_json(status: u16, reply: String) -> Response<Outgoing> {
    respond(status, "application/json", reply)
}
