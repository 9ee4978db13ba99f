//! A POST: which process it goes to, and the response that its answers make.

use std::sync::Arc;

use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Response};
use onrecord_wire::reply::Stop;
use onrecord_wire::sse::message_event;
use onrecord_wire::{Json, Message, Payload, text_of};
use tokio::time::timeout;

use super::child::{Child, Handshake};
use super::discovery::{self, is_discovery};
use super::mail::{self, Inbox, Letter};
use super::pool::Audience;
use super::renumber::splice;
use super::sending::Sending;
use super::sessions::Session;
use super::validate::{self, INVALID_REQUEST, invalid};
use super::{Caller, Host};
use crate::http::body::{Outgoing, respond, respond_in_json};
use crate::http::{decode, headers};
use crate::mcp::SESSION_ID;
use crate::pipeline::Course;

/// From 2026-07-28 on, an agent cancels by closing the response. A stdio server has to be told.
struct CancelIfClosed(Arc<Child>, Caller);

impl Drop for CancelIfClosed {
    fn drop(&mut self) {
        self.0.dismiss(&self.1);
    }
}

impl Host {
    pub(super) async fn post(
        &self,
        course: &Course,
        headers: &HeaderMap,
        body: &[u8],
        session: Option<Arc<Session>>,
    ) -> Result<Response<Outgoing>, Stop> {
        let content = decode::readable(headers, body, self.pipeline.max_message()).content;
        let text = text_of(&content);
        let payload = Payload::parse(&text);
        let messages = validate::envelopes(&payload)?;
        let is_modern =
            validate::names_modern_revision(headers) || messages.iter().any(|(_, one)| one.is_modern);
        let is_hello =
            |message: &Message<'_>| message.is_request() && message.method.as_deref() == Some("initialize");
        let (child, session) = match &messages[..] {
            [(envelope, hello)] if is_hello(hello) && !hello.is_modern => {
                return self.greet(course, *envelope, hello, session.filter(|session| session.is_2024)).await;
            }
            _ if payload.is_batch() && (is_modern || messages.iter().any(|(_, one)| is_hello(one))) => {
                return Err(invalid(INVALID_REQUEST, "this request cannot be part of a batch"));
            }
            [(_, message)] if is_modern => {
                if message.is_request() {
                    validate::mirrored(headers, message, self.pipeline.listing().as_deref())?;
                }
                if let Some(answer) = self.discovery.refusal().filter(|_| is_discovery(message)) {
                    return Ok(respond_in_json(
                        validate::modern_status(answer),
                        self.repeat(answer, message),
                    ));
                }
                (self.pool.for_modern().await?, None)
            }
            _ => match session.as_ref().map(|session| session.child()) {
                Some(child) => {
                    (child.ok_or_else(|| invalid(INVALID_REQUEST, "send initialize first"))?, session)
                }
                None => (self.pool.for_sessionless().await?, None),
            },
        };
        let caller = session.clone().map_or(Caller::Exchange(course.route.exchange), Caller::Session);
        let stream_of_2024 = session.filter(|session| session.is_2024).map(|session| session.stream());
        let (mailbox, inbox) = match stream_of_2024 {
            Some(stream) => (stream.ok_or_else(Stop::no_such_session)?, None),
            None => {
                let (mailbox, inbox) = mail::open(&self.pipeline);
                (mailbox, Some(inbox))
            }
        };
        let can_stream = inbox.is_none() || accepts_events(headers);
        let sending = Sending { child: &child, caller: caller.clone(), course, mailbox, can_stream };
        sending.send(&messages, payload.is_batch()).await?;
        let Some(inbox) = inbox.filter(|_| messages.iter().any(|(_, one)| one.is_request())) else {
            return Ok(respond(202, "text/plain", ""));
        };
        let is_undecided = child.audience() == Audience::Undecided;
        let response = self.respond(inbox, is_modern.then(|| CancelIfClosed(child, caller)), &payload);
        match &messages[..] {
            [(_, probe)] if is_modern && is_undecided && is_discovery(probe) => {
                if let Ok(Ok(response)) = timeout(discovery::PATIENCE, response).await {
                    return Ok(response);
                }
                self.pipeline
                    .note("server/discover got no answer, and the proxy says that the method is not known");
                let answer = readdress(self.discovery.note_silence(), probe);
                Ok(respond_in_json(validate::modern_status(&answer), answer))
            }
            _ => response.await,
        }
    }

    /// JSON if nothing comes but answers, and else a stream.
    async fn respond(
        &self,
        mut inbox: Inbox,
        on_end: Option<CancelIfClosed>,
        asked: &Payload<'_>,
    ) -> Result<Response<Outgoing>, Stop> {
        let mut answers: Vec<String> = Vec::new();
        while let Some(letter) = inbox.next().await {
            match letter {
                Letter::Answer(text, _) => answers.push(text),
                Letter::Lost(cause) if answers.is_empty() => return Err(Stop::Unknown(cause)),
                Letter::Lost(_) => return Ok(inbox.into_events(events(&answers), on_end)),
                Letter::Aside(text) => {
                    return Ok(inbox.into_events(events(&answers) + &message_event(&text), on_end));
                }
            }
        }
        Ok(match (&answers[..], &asked.messages[..]) {
            // Each request was cancelled.
            ([], _) => respond(202, "text/plain", ""),
            ([answer], [request]) if request.is_modern => {
                if is_discovery(request) {
                    self.discovery.note_answer(answer);
                }
                respond_in_json(validate::modern_status(answer), answers.concat())
            }
            _ if asked.is_batch() => respond_in_json(200, format!("[{}]", answers.join(","))),
            _ => respond_in_json(200, answers.concat()),
        })
    }

    /// A process has one handshake. Later sessions of its audience get the answer that the first got.
    async fn greet(
        &self,
        course: &Course,
        envelope: Json<'_>,
        hello: &Message<'_>,
        session_of_2024: Option<Arc<Session>>,
    ) -> Result<Response<Outgoing>, Stop> {
        let child = self.pool.for_handshake(Audience::of(hello, course.owner.as_deref())).await?;
        let mut handshake = child.handshake.lock().await;
        if let Handshake::NotBegun = *handshake {
            let ((mailbox, inbox), caller) =
                (mail::open(&self.pipeline), Caller::Exchange(course.route.exchange));
            Sending { child: &child, caller, course, mailbox, can_stream: false }
                .send(&[(envelope, hello)], false)
                .await?;
            *handshake = Handshake::Sent(inbox);
        }
        let answer = match &mut *handshake {
            Handshake::Answered(answer) => self.repeat(answer, hello),
            Handshake::NotBegun => return Err(Stop::no_such_session()),
            Handshake::Sent(inbox) => match inbox.next().await {
                Some(Letter::Answer(answer, _)) => readdress(&answer, hello),
                Some(Letter::Lost(cause)) => return Err(Stop::Unknown(cause)),
                _ => return Err(Stop::Unknown("its process ended".into())),
            },
        };
        let is_accepted = Json::parse(&answer).is_some_and(|answer| Message::read(answer).error.is_none());
        if is_accepted {
            *handshake = Handshake::Answered(answer.clone());
        } else {
            *handshake = Handshake::NotBegun;
            child.serve(Audience::Undecided);
        }
        if let Some(session) = session_of_2024 {
            is_accepted.then(|| session.join(&child));
            _ = session.stream().map(|stream| stream.post(Letter::Answer(answer, course.clone())));
            return Ok(respond(202, "text/plain", ""));
        }
        let mut response = respond_in_json(200, answer);
        if is_accepted {
            let session = self.sessions.open(false)?;
            session.join(&child);
            response
                .headers_mut()
                .extend(HeaderValue::try_from(&*session.id).ok().map(|id| (SESSION_ID, id)));
        }
        Ok(response)
    }

    fn repeat(&self, answer: &str, request: &Message<'_>) -> String {
        let method = request.method.as_deref().unwrap_or("");
        self.pipeline.note(&format!("{method} is answered with what the upstream said to an earlier one"));
        readdress(answer, request)
    }
}

fn readdress(answer: &str, request: &Message<'_>) -> String {
    let id = request.id.map_or("null", Json::raw);
    Json::parse(answer).map(|answer| splice(answer, &[(answer.get("id"), id)])).unwrap_or_default()
}

fn accepts_events(headers: &HeaderMap) -> bool {
    headers::text(headers, &ACCEPT)
        .is_none_or(|accept| accept.contains("text/event-stream") || accept.contains("*/*"))
}

fn events(messages: &[String]) -> String {
    messages.iter().map(|message| message_event(message)).collect()
}
