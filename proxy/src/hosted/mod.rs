//! The bridge from HTTP agents to a stdio upstream. It plays an HTTP server behind the relay, which does the recording.

mod child;
mod discovery;
mod dispatch;
mod mail;
mod pool;
mod post;
mod renumber;
mod sending;
mod sessions;
mod validate;

use std::ffi::OsString;
use std::sync::Arc;

use bytes::Bytes;
use http::header::ALLOW;
use http::{HeaderValue, Method, Response, Uri, request};
use onrecord_wire::reply::Stop;

use crate::http::body::{Outgoing, respond};
use crate::http::headers;
use crate::mcp::SESSION_ID;
use crate::pipeline::{Course, Permit};
use crate::{Error, Pipeline};
use discovery::Discovery;
use pool::Pool;
use sessions::{Session, Sessions};

/// The address that the relay takes for the upstream's. Nothing dials it.
pub(crate) const URL: &str = "http://stdio.invalid/mcp";
/// Where a client of 2024 posts, with its session's id as the query.
const MESSAGES: &str = "/messages";

pub(crate) struct Host {
    pipeline: Arc<Pipeline>,
    pool: Pool,
    sessions: Sessions,
    discovery: Discovery,
}

impl Host {
    /// Starts the first process at once, so that a wrong command is known before any agent comes.
    pub(crate) async fn start(
        pipeline: Arc<Pipeline>,
        command: Vec<OsString>,
        max_children: usize,
    ) -> Result<Self, Error> {
        let pool = Pool::start(Arc::clone(&pipeline), command, max_children).await?;
        Ok(Self { pipeline, pool, sessions: Sessions::default(), discovery: Discovery::default() })
    }

    pub(crate) async fn forward(
        &self,
        _: Permit,
        course: &Course,
        head: &request::Parts,
        target: &Uri,
        body: Bytes,
    ) -> Result<Response<Outgoing>, Stop> {
        let id = if target.path() == MESSAGES {
            target.query()
        } else {
            headers::text(&head.headers, &SESSION_ID)
        };
        let is_modern = validate::names_modern_revision(&head.headers);
        let session = id.filter(|_| !is_modern).map(|id| self.sessions.find(id)).transpose()?;
        match (&head.method, session) {
            (&Method::POST, session) => self.post(course, &head.headers, &body, session).await,
            (&Method::GET, Some(session)) if !session.is_2024 => Ok(session.listen(&self.pipeline, None)),
            // A client that names a revision has had its handshake, and is no client of 2024.
            (&Method::GET, None) if !head.headers.contains_key(crate::mcp::mirror::REVISION) => {
                let session = self.sessions.open(true)?;
                let endpoint = format!("event: endpoint\ndata: {MESSAGES}?{}\n\n", session.id);
                Ok(session.listen(&self.pipeline, Some(endpoint)))
            }
            (&Method::DELETE, Some(session)) => {
                self.sessions.close(&session);
                Ok(respond(200, "text/plain", ""))
            }
            _ => {
                let mut response = respond(405, "text/plain", "");
                response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
                Ok(response)
            }
        }
    }

    /// Ends every process, and waits for them.
    pub(crate) async fn close(&self) {
        self.pool.close().await;
    }
}

/// Who a request is from. Requests of one caller may hear each other's questions and logs.
#[derive(Clone)]
enum Caller {
    Session(Arc<Session>),
    Exchange(u64),
}

impl Caller {
    fn session(&self) -> Option<&Arc<Session>> {
        if let Self::Session(session) = self { Some(session) } else { None }
    }
}

impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Session(ours), Self::Session(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::Exchange(ours), Self::Exchange(theirs)) => ours == theirs,
            _ => false,
        }
    }
}
