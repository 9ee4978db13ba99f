//! The REST door: any method, path and body.

mod errands;
mod gather;
mod links;
mod tap;

use std::sync::Arc;

use http::header::HOST;
use http::{HeaderValue, Request, Response, Uri, request};
use onrecord_recorder::journal::Party;
use onrecord_wire::reply::{RefusalCode, Stop};

use crate::http::body::{self, Outgoing, Source, respond, respond_in_words};
use crate::http::{Handler, Paced, Seated, explain, headers, respond_to_broken};
use crate::pipeline::{Readable, RestCall};
use crate::{Listener, Pipeline, Remote, Signals};
use errands::RestErrands;
use gather::Gathered;

/// Serves until a signal comes, and then seals the journal.
pub async fn serve_rest(pipeline: Arc<Pipeline>, signals: Signals, listener: Listener, remote: Remote) {
    let relay = RestRelay::new(Arc::clone(&pipeline), remote, listener.origin());
    listener.serve(Arc::new(relay), &pipeline, signals).await;
}

pub(crate) struct RestRelay {
    pipeline: Arc<Pipeline>,
    remote: Remote,
    own_origin: String,
}

impl Handler for RestRelay {
    const IS_FOR_ANY_API: bool = true;

    async fn handle(&self, request: Request<Paced>) -> Response<Outgoing> {
        let (head, body) = request.into_parts();
        self.carry(head, body).await
    }
}

impl RestRelay {
    pub(crate) fn new(pipeline: Arc<Pipeline>, mut remote: Remote, own_origin: String) -> Self {
        remote.suit_any_api();
        Self { pipeline, remote, own_origin }
    }

    async fn carry(&self, head: request::Parts, body: impl Source) -> Response<Outgoing> {
        let base = self.remote.base();
        let Some(target) = base.target(&format!("{}{}", base.prefix(), head.uri.path()), head.uri.query())
        else {
            return respond_in_words(414, "the request's path is too long");
        };
        let is_read_by_guard = self.pipeline.has_rules() && !headers::is_file(&head.headers);
        let mut body =
            match Gathered::from(&head.headers, body, self.pipeline.max_message(), is_read_by_guard).await {
                Ok(body) => body,
                Err(broken) => return respond_to_broken(&broken),
            };
        body.skim_if_dropped();
        let owner = head.extensions.get::<Seated>().map(|seated| Arc::clone(&seated.owner));
        let call = Arc::new(RestCall::new(Arc::clone(&self.pipeline), owner, false));
        self.relay(&call, head, target, body).await.unwrap_or_else(|stop| {
            let mut response = respond(stop.http_status(), "application/problem+json", call.stop(&stop));
            if let Some(refusal) = stop.refusal() {
                response
                    .headers_mut()
                    .insert("onrecord-refusal", HeaderValue::from_static(refusal.code.as_str()));
                response.headers_mut().extend(
                    refusal.retry_after_seconds.map(|seconds| (http::header::RETRY_AFTER, seconds.into())),
                );
            }
            response
        })
    }

    async fn relay(
        &self,
        call: &Arc<RestCall>,
        mut head: request::Parts,
        target: Uri,
        body: Gathered<impl Source>,
    ) -> Result<Response<Outgoing>, Stop> {
        let permit = {
            let readable = body.readable();
            call.record_request(&head, readable.as_ref()).await?;
            if !self.remote.base().prefix().is_empty() && links::climbs_out(head.uri.path()) {
                return Err(Stop::refused(
                    RefusalCode::Ambiguous,
                    "the path's `..` leads out of the API. Write the path plainly.".into(),
                ));
            }
            call.admit(&head, &target, readable.as_ref(), &RestErrands { relay: self, like: &head })
                .await
                .map_err(Stop::Refused)?
        };
        let own_origin = self.own_origin(&head);
        let mount = head.extensions.remove::<Seated>().and_then(|seated| seated.mount).unwrap_or_default();
        headers::narrow_encodings(&mut head.headers);
        let (mut head, body) =
            self.remote.forward(permit, head, target, pass_on(call, call.origin(), body)).await?.into_parts();

        let body = match Gathered::from(&head.headers, body, self.pipeline.max_message(), call.needs_answer())
            .await
        {
            Ok(body) => body,
            Err(broken) => {
                call.record_unfinished(&head, &Readable::plain(&broken.start)).await;
                return Err(Stop::Unknown(format!("its answer broke off ({})", explain(&*broken.cause))));
            }
        };
        call.deliver(&head, body.readable().as_ref()).await?;
        headers::strip_hop_by_hop(&mut head.headers);
        head.version = http::Version::HTTP_11;
        links::lead_back(self.remote.base(), &own_origin, &mount, &mut head.headers);
        Ok(Response::from_parts(head, pass_on(call, Party::Upstream, body)))
    }

    /// The proxy's address as this agent dials it, which may be through a tunnel.
    fn own_origin(&self, head: &request::Parts) -> String {
        let Some(host) = headers::text(&head.headers, &HOST) else { return self.own_origin.clone() };
        let is_secure = self.own_origin.starts_with("https")
            || head.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        format!("{}://{host}", if is_secure { "https" } else { "http" })
    }
}

fn pass_on(call: &Arc<RestCall>, from: Party, body: Gathered<impl Source>) -> Outgoing {
    match body {
        Gathered::Whole { wire, .. } => body::whole(wire),
        Gathered::Started(stream) => tap::record(Arc::clone(call), from, stream),
    }
}
