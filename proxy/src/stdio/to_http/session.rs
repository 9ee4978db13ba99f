//! The bridge's requests: their headers, and the session that the revisions before 2026-07-28 need.

use std::mem;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method, Request, Response, Uri, request};
use onrecord_wire::{Json, text_of};

use super::responses::Reading;
use super::{Bridge, Line};
use crate::http::OWN_USER_AGENT;
use crate::http::body::Outgoing;
use crate::mcp::{HttpCourier, Message, SESSION_ID, mirror};
use crate::pipeline::{RpcErrands, Runner};

const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

#[derive(Default)]
pub(super) struct Session {
    /// Where to POST, if a 2024 stream has named another place than `/mcp`.
    pub(super) address: Option<Uri>,
    pub(super) id: Option<HeaderValue>,
    pub(super) revision: Option<HeaderValue>,
    /// The agent's `initialize`, kept to open another session when this one expires.
    hello: Option<Bytes>,
    pub(super) is_2024: bool,
    /// Its GET stream is opened again once the upstream takes a POST.
    pub(super) has_lost_stream: bool,
}

impl Bridge {
    /// One line from the agent, and all that answers it.
    pub(super) async fn exchange(self: &Arc<Self>, line: &Line, message: Message) {
        // Lines that come while a session is being opened wait for it, but for answers, which it may be waiting for.
        let opening = match &*line.method {
            "" => None,
            method => Some(self.opening.lock().await).filter(|_| method == "initialize"),
        };
        if opening.is_some() {
            let mut session = self.session.lock();
            (session.id, session.revision, session.hello) = (None, None, message.clone().ok());
        }
        let session_id = self.session.lock().id.clone().filter(|_| !line.is_modern);
        let mut response = self.post(line, &message).await;
        // Each of these statuses says that the request was not run, so sending it again repeats nothing.
        let is_sent_again = match response.status().as_u16() {
            400 | 404 | 405 if opening.is_some() => self.open_2024_stream().await,
            404 if session_id.is_some() => self.renew(session_id).await && !line.ids.is_empty(),
            _ => false,
        };
        if is_sent_again {
            response = self.post(line, &message).await;
        }
        if opening.is_some() {
            self.session.lock().id = response.headers().get(SESSION_ID).cloned();
        }
        if response.status().is_success()
            && (mem::take(&mut self.session.lock().has_lost_stream)
                || line.method == "notifications/initialized")
        {
            self.listen();
        }
        self.read_answers(response, Reading { line, opening, is_for_agent: true }).await;
    }

    pub(super) async fn close_session(&self) {
        if self.session.lock().id.is_some() {
            _ = self.relay.carry_errand(self.head(Method::DELETE, false), Bytes::new()).await;
        }
    }

    pub(super) fn head(&self, method: Method, is_sessionless: bool) -> request::Parts {
        let session = self.session.lock();
        let (mut head, ()) = Request::new(()).into_parts();
        let accepted =
            if method == Method::GET { "text/event-stream" } else { "application/json, text/event-stream" };
        head.headers.insert(USER_AGENT, HeaderValue::from_static(OWN_USER_AGENT));
        head.headers.insert(ACCEPT, HeaderValue::from_static(accepted));
        head.headers.extend(
            (method == Method::POST).then_some((CONTENT_TYPE, HeaderValue::from_static("application/json"))),
        );
        if !is_sessionless {
            head.headers.extend(session.id.clone().map(|id| (SESSION_ID, id)));
            head.headers.extend(session.revision.clone().map(|revision| (mirror::REVISION, revision)));
        }
        (head.method, head.uri) = (method, session.address.clone().unwrap_or(Uri::from_static("/mcp")));
        head
    }

    async fn post(&self, line: &Line, message: &Message) -> Response<Outgoing> {
        let text = text_of(message.as_deref().unwrap_or_default());
        let request = Json::parse(&text).map(onrecord_wire::Message::read).unwrap_or_default();
        let mut head = self.head(Method::POST, request.is_modern);
        let mut listing = self.pipeline.listing();
        let is_known = || {
            listing
                .as_ref()
                .zip(request.name.as_ref())
                .is_some_and(|(listing, name)| listing.tool(name).is_some())
        };
        // Its headers depend on the tool's schema, and the agent may have that from a cache.
        if request.is_modern && request.is_tool_call() && !is_known() {
            let courier = HttpCourier::new(&self.relay, &head);
            listing = RpcErrands {
                pipeline: &self.pipeline,
                courier: &courier,
                revision: request.revision().map(Into::into),
            }
            .list_tools()
            .await
            .ok();
        }
        mirror::add_headers(&mut head.headers, &request, listing.as_deref());
        self.unposted.lock().remove(&line.ids);
        self.relay.carry(head, message.clone()).await
    }

    /// Opens a new session in place of the expired one, unless another request already has.
    async fn renew(self: &Arc<Self>, expired: Option<HeaderValue>) -> bool {
        let _opening = self.opening.lock().await;
        let hello = Some(self.session.lock())
            .filter(|session| session.id == expired)
            .and_then(|session| session.hello.clone());
        let Some(hello) = hello else { return true };
        let head = self.head(Method::POST, true);
        let Some(response) =
            self.relay.carry_errand(head, hello).await.ok().filter(|response| response.status().is_success())
        else {
            return false;
        };
        self.session.lock().id = response.headers().get(SESSION_ID).cloned();
        self.read_answers(response, Reading { line: &Line::default(), opening: None, is_for_agent: false })
            .await;
        let is_open =
            self.relay.carry_errand(self.head(Method::POST, false), INITIALIZED.into()).await.is_ok();
        self.listen();
        is_open
    }
}
