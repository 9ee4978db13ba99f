//! The proxy's own requests over HTTP, in the session and with the credentials of an agent's request.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response, request};
use http_body_util::BodyExt;
use onrecord_wire::{Json, Message};

use super::exchange::Exchange;
use super::{McpRelay, mirror};
use crate::http::body::Outgoing;
use crate::pipeline::{Admission, Courier};

pub(crate) struct HttpCourier<'a> {
    pub(crate) relay: &'a McpRelay,
    pub(crate) like: &'a request::Parts,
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

        let response = self.relay.carry_errand(head, request.into()).await?;
        let status = response.status();
        // Reading the response is what hands its answer to the pipeline.
        let mut body = response.into_body();
        while let Some(Ok(_)) = body.frame().await {}
        if status == 202 { Ok(()) } else { Err(format!("it answered with HTTP {status}")) }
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
