//! Calls that the proxy makes itself, for the guard or for its client. They take the same way as an agent's.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use onrecord_guard::{Answer, OwnRequest};
use onrecord_wire::http::{encoding, mirror};
use onrecord_wire::json::quote;
use onrecord_wire::reply::Stop;
use onrecord_wire::{Message, REVISION_KEY};
use tokio::sync::mpsc;

use super::guard::is_credential;
use super::pipeline::Pipeline;
use super::receive::{Reply, rest_answer};
use super::request::{Caller, Head, OwnReply, Request};
use super::upstream::Upstream;

/// Says in which session, for whom and with which credentials the proxy calls.
pub(crate) struct OwnCalls<'a> {
    pub(crate) pipeline: &'a Arc<Pipeline>,
    pub(crate) upstream: &'a dyn Upstream,
    pub(crate) caller: Caller,
    /// The agent's request whose headers they repeat.
    pub(crate) like: Option<&'a Head>,
    /// The revision to name in each request, from 2026-07-28 on.
    pub(crate) revision: Option<String>,
}

/// The answer to an MCP request, whichever way it comes.
pub(super) struct Expected(mpsc::Receiver<Result<String, OwnReply>>);

impl<'a> OwnCalls<'a> {
    /// For what the proxy has to know before it can send `request`.
    pub(crate) fn before(
        pipeline: &'a Arc<Pipeline>,
        upstream: &'a dyn Upstream,
        request: &'a Request,
        revision: Option<String>,
    ) -> Self {
        Self { pipeline, upstream, caller: request.caller.internal(), like: request.head.as_ref(), revision }
    }

    /// `params` is the inside of a JSON object. With no capabilities declared, a modern server answers with neither
    /// a question nor a task.
    pub(super) fn mcp_request(&self, method: &str, params: &str) -> (Box<Request>, Expected) {
        let meta = self.revision.as_deref().map(|revision| {
            let capabilities = r#""io.modelcontextprotocol/clientCapabilities":{}"#;
            format!(r#""_meta":{{"{REVISION_KEY}":{},{capabilities}}}"#, quote(revision))
        });
        let members: Vec<_> =
            [params].into_iter().chain(meta.as_deref()).filter(|part| !part.is_empty()).collect();
        let (id, method, params) = (self.new_id(), quote(method), members.join(","));
        let mut text = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{method},"params":{{{params}}}}}"#);
        let head = self.like.map(|like| {
            let (mut parts, ()) = http::Request::new(()).into_parts();
            (parts.method, parts.uri) = (Method::POST, like.parts.uri.clone());
            parts.headers = self.headers_but(&[
                "content-length",
                "content-encoding",
                "mcp-method",
                "mcp-name",
                "mcp-param-",
            ]);
            mirror::add_headers(
                &mut parts.headers,
                &Message::parse(&text),
                self.pipeline.listing().as_deref(),
            );
            Head { parts, target: like.target.clone() }
        });
        text.extend(head.is_none().then_some('\n'));
        let (waiter, answer) = mpsc::channel(1);
        let caller = Caller { waiter: Some(waiter), ..self.caller.clone() };
        (Request::new(head, Bytes::from(text), caller), Expected(answer))
    }

    /// The request as an agent would send it, so without the base's path.
    pub(super) fn rest_request(&self, request: &OwnRequest) -> Result<Box<Request>, String> {
        let (OwnRequest::Rest { method, target, body }, Some(base)) = (request, self.upstream.base()) else {
            return Err("the policy names a tool, and this is a REST API".into());
        };
        let path = target.strip_prefix(base.prefix()).filter(|path| path.starts_with('/'));
        let path = path.ok_or_else(|| format!("the policy's path {target} is not below --url"))?;
        let json = HeaderValue::from_static("application/json");
        // Some APIs take their version from this header. A file has to be shown whatever its type.
        let agents = self
            .like
            .and_then(|like| like.parts.headers.get(ACCEPT))
            .filter(|accept| accept.as_bytes().starts_with(b"application/"));
        let accept = agents.cloned().unwrap_or(HeaderValue::from_static("application/json, */*;q=0.5"));
        let request =
            http::Request::builder().method(method.as_str()).uri(path).header(ACCEPT, accept).body(());
        let (mut parts, ()) = request.map_err(|error| error.to_string())?.into_parts();
        parts.headers.extend(body.as_ref().map(|_| (CONTENT_TYPE, json)));
        parts.headers.extend(self.headers_but(&[
            "content-",
            "if-",
            "range",
            "accept",
            "expect",
            "idempotency-",
            "x-request-id",
            "prefer",
            "depth",
            "destination",
            "overwrite",
        ]));
        parts.headers.extend((method == "PROPFIND").then(|| (HeaderName::from_static("depth"), 1.into())));
        let agents_query = self.like.and_then(|like| like.parts.uri.query()).unwrap_or("").split('&');
        let credentials =
            agents_query.filter(|pair| pair.split_once('=').is_some_and(|(name, _)| is_credential(name)));
        let query = parts.uri.query().into_iter().chain(credentials).collect::<Vec<_>>().join("&");
        let target = base.target_below(parts.uri.path(), (!query.is_empty()).then_some(&query));
        let head = Head { target: target.ok_or("the path is not valid")?, parts };
        // Nothing comes this way. It marks a call whose answer is read whole.
        let caller = Caller { waiter: Some(mpsc::channel(1).0), ..self.caller.clone() };
        Ok(Request::new(Some(head), Bytes::from(body.clone().unwrap_or_default()), caller))
    }

    pub(super) fn rest_answer(&self, reply: Reply) -> Answer {
        match reply {
            Reply::Whole(_, response) => {
                let (head, body) = response.into_parts();
                rest_answer(&head, &encoding::decoded(&head.headers, &body, self.pipeline.max_message).bytes)
            }
            Reply::Own(reply) if self.caller.is_internal => Answer::lost(reply.cause()),
            Reply::Own(reply) => Answer::of_http(reply.http_status, &HeaderMap::new(), reply.text.as_bytes()),
            _ => Answer::lost("its answer is larger than --max-message"),
        }
    }

    /// The agent's headers, without those whose names start so.
    fn headers_but(&self, starts: &[&str]) -> HeaderMap {
        let all = self.like.into_iter().flat_map(|like| &like.parts.headers);
        let kept = all.filter(|(name, _)| !starts.iter().any(|start| name.as_str().starts_with(start)));
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// In an agent's session, one that the agent cannot guess.
    fn new_id(&self) -> String {
        static LAST: AtomicU64 = AtomicU64::new(0);
        static SECRET: LazyLock<String> =
            LazyLock::new(|| hex::encode(onrecord_recorder::random::<8>().unwrap_or_default()));
        let number = LAST.fetch_add(1, Relaxed) + 1;
        if self.caller.is_internal {
            format!("\"onrecord-{}-{number}\"", *SECRET)
        } else {
            number.to_string()
        }
    }
}

impl Expected {
    /// `carried` is the request on its way. Reading its reply is what brings the answer.
    pub(super) async fn answer(mut self, carried: impl Future<Output = Reply>) -> Result<String, OwnReply> {
        match carried.await {
            Reply::Own(reply) => return self.0.try_recv().unwrap_or(Err(reply)),
            Reply::Whole(call, response) if response.status() != 202 && call.is_open() => {
                call.stop(&Stop::Unknown(format!("it answered with HTTP {}", response.status())));
            }
            Reply::Events(call, response) => {
                let mut events = response.into_body();
                while call.is_open() && events.read().await {
                    while events.next().await.is_some() {}
                }
                call.end_stream(&events.cause_of_end());
            }
            reply => reply.leave_to_session(),
        }
        self.0.recv().await.unwrap_or_else(|| Err(OwnReply::answer("no answer came".into())))
    }
}
