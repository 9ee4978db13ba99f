//! The REST door: any method, path and body.

mod gather;
mod links;
mod tap;

use std::sync::Arc;

use http::header::HOST;
use http::{HeaderValue, Request, Response, Uri, request};
use hyper::body::Incoming;
use onrecord_recorder::journal::Party;
use onrecord_wire::reply::Stop;

use crate::http::body::{self, Outgoing, respond, respond_in_words};
use crate::http::{Handler, explain, headers};
use crate::pipeline::{RestCall, unrecorded_answer};
use crate::{Listener, Pipeline, Remote, Signals};
use gather::Gathered;

/// Serves until a signal comes, and then seals the journal.
pub async fn serve_rest(pipeline: Arc<Pipeline>, signals: Signals, listener: Listener, mut remote: Remote) {
    remote.keep_header_case();
    let own_address = listener.address().to_string();
    listener
        .serve(RestRelay { pipeline: Arc::clone(&pipeline), remote, own_address }, &pipeline, signals)
        .await;
}

struct RestRelay {
    pipeline: Arc<Pipeline>,
    remote: Remote,
    own_address: String,
}

impl Handler for RestRelay {
    const KEEPS_CASE: bool = true;

    async fn handle(&self, request: Request<Incoming>) -> Response<Outgoing> {
        let (head, body) = request.into_parts();
        let base = self.remote.base();
        let Some(target) = base.target(&format!("{}{}", base.prefix(), head.uri.path()), head.uri.query())
        else {
            return respond_in_words(414, "the request's path is too long");
        };
        let Ok(body) = Gathered::from(&head.headers, body, self.pipeline.max_message()).await else {
            return respond_in_words(
                400,
                "the request's body broke off, and nothing was sent to the upstream",
            );
        };
        let call = Arc::new(RestCall::new(Arc::clone(&self.pipeline)));
        self.relay(&call, head, target, body).await.unwrap_or_else(|stop| {
            let mut response = respond(stop.http_status(), "application/problem+json", call.stop(&stop));
            if let Some(refusal) = stop.refusal() {
                response
                    .headers_mut()
                    .insert("onrecord-refusal", HeaderValue::from_static(refusal.code.as_str()));
            }
            response
        })
    }
}

impl RestRelay {
    async fn relay(
        &self,
        call: &Arc<RestCall>,
        mut head: request::Parts,
        target: Uri,
        body: Gathered<Incoming>,
    ) -> Result<Response<Outgoing>, Stop> {
        let permit = call.admit(&head, body.readable().as_ref()).await?;
        let own_origin = self.own_origin(&head);
        let body = pass_on(call, Party::Agent, body);
        headers::narrow_encodings(&mut head.headers);
        let (mut head, body) = self.remote.forward(permit, head, target, body).await?.into_parts();

        let body = Gathered::from(&head.headers, body, self.pipeline.max_message()).await;
        let body =
            body.map_err(|error| Stop::Unknown(format!("its answer broke off ({})", explain(&error))))?;
        call.deliver(&head, body.readable().as_ref()).await.map_err(|cause| unrecorded_answer(&cause))?;
        headers::strip_hop_by_hop(&mut head.headers);
        head.version = http::Version::HTTP_11;
        links::lead_back(self.remote.base(), &own_origin, &mut head.headers);
        Ok(Response::from_parts(head, pass_on(call, Party::Upstream, body)))
    }

    /// The proxy's address as this agent dials it, which may be through a tunnel.
    fn own_origin(&self, head: &request::Parts) -> String {
        let is_secure = head.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        let host = headers::text(&head.headers, &HOST).unwrap_or(&self.own_address);
        format!("{}://{host}", if is_secure { "https" } else { "http" })
    }
}

fn pass_on(call: &Arc<RestCall>, from: Party, body: Gathered<impl body::Source>) -> Outgoing {
    match body {
        Gathered::Whole { wire, .. } => body::whole(wire),
        Gathered::Started(stream) => tap::record(Arc::clone(call), from, stream),
    }
}
