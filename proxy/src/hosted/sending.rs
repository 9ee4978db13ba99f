//! An agent's messages, translated for a process that other callers use too.

use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Message};

use super::Caller;
use super::child::{Child, cancellation};
use super::dispatch::Request;
use super::mail::{Letter, Mailbox};
use super::renumber::splice;
use crate::pipeline::Course;

/// One POST on its way to one process.
pub(super) struct Sending<'a> {
    pub(super) child: &'a Child,
    pub(super) caller: Caller,
    pub(super) course: &'a Course,
    pub(super) mailbox: Mailbox,
    pub(super) can_stream: bool,
}

impl Sending<'_> {
    pub(super) async fn send(
        self,
        messages: &[(Json<'_>, &Message<'_>)],
        is_batch: bool,
    ) -> Result<(), Stop> {
        // A cancellation from before now was for an earlier request with that id.
        for id in messages.iter().filter(|(_, one)| one.is_request()).filter_map(|(_, one)| one.id) {
            while self.child.traffic.lock().take_withdrawal(&self.caller, id) {}
        }
        let is_protocols_own =
            |method: &str| method == "ping" || method == "initialize" || method.ends_with("/list");
        if messages
            .iter()
            .any(|(_, one)| one.is_request() && !one.method.as_deref().is_some_and(is_protocols_own))
        {
            self.child.wait_for_turn(&self.caller).await;
        }
        let room = self.child.reserve().await?;
        let lines = messages.iter().map(|(envelope, message)| self.translate(*envelope, message));
        let lines: Vec<_> = lines.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        if !lines.is_empty() {
            room.send(if is_batch { format!("[{}]", lines.join(",")) } else { lines.concat() });
        }
        Ok(())
    }

    /// The message as the process is to get it. `None` for one that it must not get.
    fn translate(&self, envelope: Json<'_>, message: &Message<'_>) -> Result<Option<String>, Stop> {
        let mut traffic = self.child.traffic.lock();
        let unchanged = || splice(envelope, &[]);
        Ok(match (message.method.as_deref(), message.id) {
            (Some(_), Some(id)) if traffic.take_withdrawal(&self.caller, id) => {
                self.child
                    .pipeline
                    .note("a request was cancelled while it waited for its turn, and is not sent");
                None
            }
            (Some(method), Some(id)) => {
                if let Some((session, uri)) = self.caller.session().zip(message.name.as_deref())
                    && matches!(method, "resources/subscribe" | "resources/unsubscribe")
                {
                    session.set_subscribed(uri, method == "resources/subscribe");
                    if method == "resources/unsubscribe"
                        && traffic.sessions.values().any(|other| other.is_subscribed(uri))
                    {
                        self.child.pipeline.note(
                            "resources/unsubscribe is answered by the proxy: another session is subscribed",
                        );
                        let answer = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{}}}}"#, id.raw());
                        _ = self.mailbox.post(Letter::Answer(answer, self.course.clone()));
                        return Ok(None);
                    }
                }
                let token = message.meta.and_then(|meta| meta.get("progressToken"));
                let request = Request {
                    caller: self.caller.clone(),
                    course: self.course.clone(),
                    id: id.raw().to_owned(),
                    progress_token: token.map(|token| token.raw().to_owned()),
                    mailbox: Some(self.mailbox.clone()),
                    can_stream: self.can_stream,
                    is_modern: message.is_modern,
                    is_subscription: method == "subscriptions/listen",
                };
                let number = traffic.add(request)?.to_string();
                Some(splice(envelope, &[(Some(id), &number), (token, &number)]))
            }
            (Some("notifications/cancelled"), None) => {
                let id = message.params.and_then(|params| params.get("requestId"));
                let number = id.and_then(|id| traffic.cancel(&self.caller, id));
                self.child.settled.notify_waiters();
                // Written anew, so that no second `requestId` in it can name another caller's request.
                number.map(|number| {
                    cancellation(number, message.params.and_then(|params| params.get("reason")))
                })
            }
            (Some("notifications/initialized"), None) if self.caller.session().is_some() => {
                traffic.note_caller(&self.caller);
                (!std::mem::replace(&mut traffic.is_initialized, true)).then(unchanged)
            }
            (Some(_), None) => {
                traffic.note_caller(&self.caller);
                Some(unchanged())
            }
            (None, id) => id.is_some_and(|id| traffic.take_question(&self.caller, id)).then(unchanged),
        })
    }
}
