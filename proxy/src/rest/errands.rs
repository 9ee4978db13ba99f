//! REST requests that the proxy makes itself.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Request, request};
use http_body_util::{BodyExt, Full};
use onrecord_guard::{Answer, OwnRequest};
use onrecord_wire::reply::Stop;

use super::RestRelay;
use crate::http::{body, decode, explain};
use crate::pipeline::{ERRAND_TIMEOUT, Listing, Readable, RestCall, Runner, answer, is_credential};

/// Errands on behalf of one request, with its credentials.
pub(super) struct RestErrands<'a> {
    pub(super) relay: &'a RestRelay,
    pub(super) like: &'a request::Parts,
}

impl Runner for RestErrands<'_> {
    async fn run(&self, request: &OwnRequest) -> Answer {
        let (mut head, body) = match self.relay.own_request(request) {
            Ok(request) => request,
            Err(cause) => return Answer::lost(&cause),
        };
        let is_kept = |name: &str| {
            !["content-", "if-", "accept-encoding", "range", "expect", "idempotency-", "x-request-id"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        head.headers.extend(
            self.like
                .headers
                .iter()
                .filter(|(name, _)| is_kept(name.as_str()))
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        let credentials = self
            .like
            .uri
            .query()
            .unwrap_or("")
            .split('&')
            .filter(|pair| pair.split_once('=').is_some_and(|(name, _)| is_credential(name)));
        let query: Vec<_> = head.uri.query().into_iter().chain(credentials).collect();
        let query = Some(query.join("&")).filter(|query| !query.is_empty());
        let call = RestCall::new(Arc::clone(&self.relay.pipeline), None, true);
        let outcome =
            tokio::time::timeout(ERRAND_TIMEOUT, self.send(&call, head, query.as_deref(), body)).await;
        outcome
            .unwrap_or_else(|_| {
                Err(Stop::Unknown(format!("no answer came in {} s", ERRAND_TIMEOUT.as_secs())))
            })
            .unwrap_or_else(|stop| {
                call.stop(&stop);
                Answer::lost(stop.cause())
            })
    }

    async fn list_tools(&self) -> Result<Arc<Listing>, String> {
        Err("a REST API has no tools".into())
    }
}

impl RestErrands<'_> {
    async fn send(
        &self,
        call: &RestCall,
        head: request::Parts,
        query: Option<&str>,
        body: Bytes,
    ) -> Result<Answer, Stop> {
        let (remote, limit) = (&self.relay.remote, self.relay.pipeline.max_message());
        let permit = call.admit_errand(&head, &Readable::plain(&body)).await?;
        let target = remote.base().target(&format!("{}{}", remote.base().prefix(), head.uri.path()), query);
        let target = target.ok_or_else(|| Stop::Unsent("the path is not valid".into()))?;
        let (head, body) = remote.forward(permit, head, target, body::whole(body)).await?.into_parts();
        let body =
            body::read_message(body, limit).await.map_err(|broken| Stop::Unknown(explain(&*broken.cause)))?;
        let body = body.map_err(|_| Stop::Unknown("its answer is larger than --max-message".into()))?;
        let readable = decode::readable(&head.headers, &body, limit);
        call.deliver(&head, Some(&readable)).await?;
        Ok(answer(&head, &readable.content))
    }
}

impl RestRelay {
    /// Makes a request that the guard decides like an agent's.
    pub(crate) async fn ask(&self, request: &OwnRequest) -> Result<Answer, String> {
        let (head, body) = self.own_request(request)?;
        let (head, body) =
            self.carry(head, Full::new(body).map_err(|never| match never {})).await.into_parts();
        let body = body.collect().await.map_err(|error| error.to_string())?.to_bytes();
        Ok(answer(&head, &decode::readable(&head.headers, &body, self.pipeline.max_message()).content))
    }

    /// The request as an agent would send it, so without the base's path.
    fn own_request(&self, request: &OwnRequest) -> Result<(request::Parts, Bytes), String> {
        let OwnRequest::Rest { method, target, body } = request else {
            return Err("the policy names a tool, and this is a REST API".into());
        };
        let path = target.strip_prefix(self.remote.base().prefix()).filter(|path| path.starts_with('/'));
        let path = path.ok_or_else(|| format!("the policy's path {target} is not below --url"))?;
        let json = HeaderValue::from_static("application/json");
        let mut request = Request::builder()
            .method(method.as_str())
            .uri(path)
            .header(ACCEPT, &json)
            .body(())
            .map_err(|error| error.to_string())?;
        request.headers_mut().extend(body.as_ref().map(|_| (CONTENT_TYPE, json)));
        Ok((request.into_parts().0, body.clone().unwrap_or_default().into()))
    }
}
