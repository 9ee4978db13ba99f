//! The proxy's own requests over HTTP, in the session and with the credentials of an agent's request.

use std::sync::Arc;

use bytes::Bytes;
use http::header::WWW_AUTHENTICATE;
use http::{Request, Response, request, response};
use http_body_util::BodyExt;
use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Message};
use parking_lot::Mutex;

use super::exchange::{Exchange, SESSION_ID};
use super::{McpRelay, mirror};
use crate::http::body::Outgoing;
use crate::pipeline::{Admission, Courier};

pub(crate) struct HttpCourier<'a> {
    relay: &'a McpRelay,
    like: &'a request::Parts,
    /// The response to an errand that met an expired session or token, as the agent's request would have.
    turned_away: Mutex<Option<response::Parts>>,
}

impl<'a> HttpCourier<'a> {
    pub(crate) fn new(relay: &'a McpRelay, like: &'a request::Parts) -> Self {
        Self { relay, like, turned_away: Mutex::default() }
    }

    /// Gives the agent what it needs to renew its token.
    pub(super) fn add_challenge(&self, response: &mut Response<Outgoing>) {
        let Some(theirs) = self.turned_away.lock().take() else { return };
        let challenges = theirs.headers.get_all(WWW_AUTHENTICATE).into_iter();
        response.headers_mut().extend(challenges.map(|challenge| (WWW_AUTHENTICATE, challenge.clone())));
        response.extensions_mut().extend(theirs.extensions);
    }
}

impl Courier for HttpCourier<'_> {
    async fn send(&self, request: String) -> Result<(), String> {
        let (mut head, ()) = Request::new(()).into_parts();
        (head.method, head.uri) = (http::Method::POST, self.like.uri.clone());
        head.extensions = self.like.extensions.clone();
        let is_kept = |name: &str| {
            !(matches!(name, "content-length" | "content-encoding" | "mcp-method" | "mcp-name")
                || name.starts_with("mcp-param-"))
        };
        head.headers.extend(
            self.like
                .headers
                .iter()
                .filter(|(name, _)| is_kept(name.as_str()))
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        let message = Json::parse(&request).map(Message::read).unwrap_or_default();
        mirror::add_headers(&mut head.headers, &message, self.relay.pipeline.listing().as_deref());

        let (response, mut body) = self.relay.carry_errand(head, request.into()).await?.into_parts();
        let status = response.status;
        if status == 401 || (status == 404 && self.like.headers.contains_key(SESSION_ID)) {
            *self.turned_away.lock() = Some(response);
        }
        // Reading the response is what hands its answer to the pipeline.
        while let Some(Ok(_)) = body.frame().await {}
        if status == 202 { Ok(()) } else { Err(format!("it answered with HTTP {status}")) }
    }

    fn setback(&self) -> Option<Stop> {
        let status = self.turned_away.lock().as_ref()?.status;
        Some(if status == 401 { Stop::unauthorized() } else { Stop::no_such_session() })
    }
}

impl McpRelay {
    pub(crate) async fn carry_errand(
        &self,
        head: request::Parts,
        body: Bytes,
    ) -> Result<Response<Outgoing>, String> {
        let destination = self.paths.resolve(&head.uri).ok_or("the session has ended")?;
        let mut exchange = Exchange::new(Arc::clone(&self.pipeline), &head, destination.endpoint);
        exchange.course.is_errand = true;
        match self.admit(&mut exchange, &head, &Ok(body.clone())).await {
            Ok(Admission::Permitted(permit)) => {
                Ok(self.forward(permit, exchange, head, destination.target, body).await)
            }
            _ => Err("the request could not be recorded".into()),
        }
    }
}
