//! MCP over HTTP: Streamable HTTP, and the HTTP+SSE transport of 2024.

mod errands;
mod events;
mod exchange;
pub(crate) mod mirror;
mod paths;

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, Request, Response, Uri, request};
use http_body_util::Either;
use onrecord_recorder::journal::Kind;
use onrecord_wire::reply::Stop;
use onrecord_wire::{Frame, Oversize};

use crate::hosted::{self, Host};
use crate::http::body::{self, Outgoing, respond_in_words};
use crate::http::decode::{self, Encoding};
use crate::http::{Base, Handler, Leased, Paced, explain, headers, respond_to_broken};
use crate::login::TokenRenewed;
use crate::pipeline::{Admission, Permit, Readable, Sighting, Stopped, http_request, http_response};
use crate::{Error, Listener, Pipeline, Remote, Signals, Upstream};
pub(crate) use errands::HttpCourier;
use events::EventRelay;
use exchange::Exchange;
pub(crate) use exchange::{LAST_EVENT_ID, SESSION_ID};
pub(crate) use paths::redirect_of;
use paths::{Destination, Paths};

/// A whole body, or the outline of one that is over the limit.
pub(crate) type Message = Result<Bytes, Oversize>;

/// The body of an upstream's response.
type Answer = Either<Leased, Outgoing>;

/// An MCP server for HTTP agents, ready to be served.
pub struct McpRelay {
    pipeline: Arc<Pipeline>,
    target: Target,
    paths: Arc<Paths>,
}

enum Target {
    Remote(Box<Remote>),
    Hosted(Box<Host>),
}

impl Handler for McpRelay {
    const IS_FOR_ANY_API: bool = false;

    async fn handle(&self, request: Request<Paced>) -> Response<Outgoing> {
        let (head, body) = request.into_parts();
        match body::read_message(body, self.pipeline.max_message()).await {
            Ok(message) => self.carry(head, message).await,
            Err(broken) => respond_to_broken(&broken),
        }
    }
}

impl McpRelay {
    /// A stdio upstream runs as up to `max_children` processes, and the first starts now.
    pub async fn start(
        pipeline: Arc<Pipeline>,
        upstream: Upstream,
        max_children: usize,
    ) -> Result<Self, Error> {
        let command = match upstream {
            Upstream::Remote(remote) => return Ok(Self::to_remote(pipeline, *remote)),
            Upstream::Command(command) => command,
        };
        let host = Host::start(Arc::clone(&pipeline), command, max_children).await;
        let host = host.inspect_err(|error| pipeline.seal(&error.to_string()))?;
        let paths = Arc::new(Paths::new(Base::parse(hosted::URL)?));
        Ok(Self { pipeline, target: Target::Hosted(Box::new(host)), paths })
    }

    /// Serves until a signal comes, and then seals the journal.
    pub async fn serve(self, listener: Listener, signals: Signals) {
        let relay = Arc::new(self);
        listener.serve(Arc::clone(&relay), &relay.pipeline, signals).await;
        if let Target::Hosted(host) = &relay.target {
            host.close().await;
        }
    }

    pub(crate) fn to_remote(pipeline: Arc<Pipeline>, remote: Remote) -> Self {
        Self {
            paths: Arc::new(Paths::new(remote.base().clone())),
            pipeline,
            target: Target::Remote(Box::new(remote)),
        }
    }

    /// A request that only the login's token kept from being run is made again, as an exchange of its own.
    pub(crate) async fn carry(&self, head: request::Parts, message: Message) -> Response<Outgoing> {
        let has_login = matches!(&self.target, Target::Remote(remote) if remote.has_login());
        let copy = has_login.then(|| Box::new((head.clone(), message.clone())));
        let response = self.exchange(head, message).await;
        match copy.filter(|_| response.extensions().get::<TokenRenewed>().is_some()) {
            Some(copy) => Box::pin(self.exchange(copy.0, copy.1)).await,
            None => response,
        }
    }

    async fn exchange(&self, head: request::Parts, message: Message) -> Response<Outgoing> {
        let Some(Destination { target, endpoint }) = self.paths.resolve(&head.uri) else {
            return respond_in_words(404, "the MCP server is at /mcp");
        };
        let mut exchange = Exchange::new(Arc::clone(&self.pipeline), &head, endpoint);
        let permit = match self.admit(&mut exchange, &head, &message).await {
            Ok(Admission::Permitted(permit)) => permit,
            Ok(Admission::Pending(review)) => {
                let courier = Box::new(HttpCourier::new(self, &head));
                match Box::pin(self.pipeline.review(&exchange.course, review, &*courier)).await {
                    Ok(permit) => permit,
                    Err(stopped) => {
                        let mut response = exchange.answer_with(stopped).await;
                        courier.add_challenge(&mut response);
                        return response;
                    }
                }
            }
            Err(stopped) => return exchange.answer_with(stopped).await,
        };
        self.forward(permit, exchange, head, target, message.unwrap_or_default()).await
    }

    async fn admit(
        &self,
        exchange: &mut Exchange,
        head: &request::Parts,
        message: &Message,
    ) -> Result<Admission, Stopped> {
        let body = self.readable(&head.headers, message);
        self.pipeline
            .admit(
                &mut exchange.course,
                Sighting { kind: Kind::Message, http: Some(http_request(head)), body: &body },
            )
            .await
    }

    async fn forward(
        &self,
        permit: Permit,
        exchange: Exchange,
        mut head: request::Parts,
        target: Uri,
        body: Bytes,
    ) -> Response<Outgoing> {
        headers::ask_for_identity(&mut head.headers);
        let response: Result<Response<Answer>, Stop> = match &self.target {
            Target::Remote(remote) => {
                let response = remote.forward(permit, head, target.clone(), body::whole(body)).await;
                response.map(|response| response.map(Either::Left))
            }
            Target::Hosted(host) => {
                let response = Box::pin(host.forward(permit, &exchange.course, &head, &target, body)).await;
                response.map(|response| response.map(Either::Right))
            }
        };
        let (mut head, body) = match response {
            Ok(response) => response.into_parts(),
            Err(stop) => return exchange.stop(&stop).await,
        };
        let (message, events) = if headers::is_event_stream(&head.headers) && head.status.is_success() {
            (Ok(Bytes::new()), Some(body))
        } else {
            match body::read_message(body, self.pipeline.max_message()).await {
                Ok(message) => (message, None),
                Err(broken) => {
                    self.pipeline
                        .record_unfinished(
                            &exchange.course,
                            Some(http_response(&head)),
                            &Readable::plain(&broken.start),
                        )
                        .await;
                    return exchange
                        .stop(&Stop::Unknown(format!("its answer broke off ({})", explain(&*broken.cause))))
                        .await;
                }
            }
        };
        let readable = self.readable(&head.headers, &message);
        let seen = Sighting { kind: Kind::Message, http: Some(http_response(&head)), body: &readable };
        let delivered = self.pipeline.deliver(&exchange.course, seen).await;
        // An errand's answer is withheld from the agent, but its courier needs to see a failure.
        if let Some(withheld) =
            delivered.err().filter(|_| !exchange.course.is_errand || head.status.is_success())
        {
            return exchange.withhold(withheld).await;
        }
        headers::strip_hop_by_hop(&mut head.headers);
        head.version = http::Version::HTTP_11;
        self.paths.rewrite_redirect(&target, exchange.mount(), &mut head.headers);
        let Some(events) = events else {
            exchange.end();
            return Response::from_parts(head, body::whole(message.unwrap_or_default()));
        };
        // The stream goes on decoded, and may get events of the proxy's own.
        let encoding = Encoding::of(&head.headers).inspect(|_| _ = head.headers.remove(CONTENT_ENCODING));
        head.headers.remove(CONTENT_LENGTH);
        Response::from_parts(
            head,
            EventRelay::new(exchange, events, encoding, Arc::clone(&self.paths), target).into_body(),
        )
    }

    fn readable<'a>(&self, headers: &HeaderMap, message: &'a Message) -> Readable<'a> {
        match message {
            Ok(bytes) => decode::readable(headers, bytes, self.pipeline.max_message()).outlined(),
            Err(oversize) => Frame::Oversize(oversize.clone()).into(),
        }
    }
}
