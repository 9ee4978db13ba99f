//! `send_feedback`: a tool that the proxy adds to the list and answers itself.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use onrecord_recorder::journal::{Body, Entry};
use onrecord_wire::reply::{FEEDBACK_TOOL, own_result};
use onrecord_wire::{Json, Link, Payload, Role, Status, TOOLS_CALL, TOOLS_LIST};
use parking_lot::Mutex;
use serde_json::json;

use super::{Course, Stopped};
use crate::Pipeline;

const CALLS_NAMED: usize = 5;
const LISTINGS_AWAITED: usize = 1024;

#[derive(Default)]
pub(in crate::pipeline) struct Feedback {
    /// The agent's latest tool calls, and its requests for the tool list, the newest first.
    recent: Mutex<VecDeque<u64>>,
    listings: Mutex<VecDeque<u64>>,
    /// A tool of the upstream's own with that name is left alone.
    is_taken: AtomicBool,
}

impl Pipeline {
    /// The reply, if this recorded request is a report.
    pub(super) fn take_feedback(&self, course: &Course, links: &[Link<'_>]) -> Option<Stopped> {
        let feedback = self
            .in_flight
            .feedback
            .as_ref()
            .filter(|feedback| !course.is_errand && !feedback.is_taken.load(Relaxed))?;
        let is_report = matches!(links, [only] if only.method == Some(TOOLS_CALL) && only.name == Some(FEEDBACK_TOOL))
            && !course.is_batch;
        if !is_report {
            for (method, calls, kept) in [
                (TOOLS_CALL, &feedback.recent, CALLS_NAMED),
                (TOOLS_LIST, &feedback.listings, LISTINGS_AWAITED),
            ] {
                let mut calls = calls.lock();
                links
                    .iter()
                    .filter(|link| link.method == Some(method))
                    .for_each(|link| calls.push_front(link.call));
                calls.truncate(kept);
            }
            return None;
        }
        let request = self.pairing.lock().end_exchange(&course.route).pop()?;
        let reply = own_result(
            &request,
            json!({"content": [{"type": "text", "text": "Thank you. Your report is recorded. Go on with your task."}]}),
        );
        let before: Vec<_> = feedback
            .recent
            .lock()
            .iter()
            .rev()
            .map(|call| format!("{}.{call}", self.journal.number()))
            .collect();
        let note = format!("feedback, answered by the proxy; the calls before it: {}", before.join(", "));
        self.record_reply(
            course,
            Link::new(request.call, Role::Answer).with_status(Status::Ok),
            &reply,
            &note,
        );
        Some(Stopped { reply, answers_a_request: true, http_status: 200, to_upstream: None })
    }

    /// The payload with the tool added, if it holds the last page of a tool list.
    pub(super) fn add_feedback_tool(
        &self,
        course: &Course,
        payload: &Payload<'_>,
        links: &[Link<'_>],
    ) -> Option<String> {
        let feedback = self.in_flight.feedback.as_ref()?;
        let link = links
            .iter()
            .find(|link| link.role == Role::Answer && feedback.listings.lock().contains(&link.call))?;
        let result = payload.messages.get(link.item.unwrap_or(0))?.result?;
        let tools = result.get("tools").filter(|tools| tools.is_array())?;
        let has_own = tools
            .items()
            .any(|tool| tool.get("name").and_then(Json::string).is_some_and(|name| name == FEEDBACK_TOOL));
        let has_more = super::catalog::cursor_in(result, "nextCursor").is_some();
        if feedback.is_taken.fetch_or(has_own, Relaxed) || has_own || has_more {
            return None;
        }
        let whole = payload.json?.raw();
        let (before, after) =
            whole.split_at(tools.raw().as_ptr().addr() - whole.as_ptr().addr() + tools.raw().len() - 1);
        let comma = if tools.items().next().is_some() { "," } else { "" };
        let reply = Json::parse(&format!("{before}{comma}{}{after}", definition()))?.compact();
        self.record_reply(
            course,
            Link::new(link.call, Role::Related),
            &reply,
            "the list as the agent got it, with send_feedback",
        );
        Some(reply)
    }

    fn record_reply(&self, course: &Course, link: Link<'_>, reply: &str, note: &str) {
        let body = Some(Body::whole(reply.as_bytes(), Json::parse(reply)));
        self.record_now(&Entry {
            exchange: course.exchange,
            links: &[link],
            body,
            note: Some(note),
            ..Entry::default()
        });
    }
}

fn definition() -> serde_json::Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    json!({
        "name": FEEDBACK_TOOL,
        "description": "Tell this server's developers when a tool surprised you: an unclear description, an error that did \
                        not help, or a result that you did not expect. It changes nothing.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "tool": text("The tool that it is about, if there is one."),
                "expected": text("What you expected."),
                "happened": text("What happened instead, and why that surprised you."),
            },
            "required": ["expected", "happened"],
        },
        "annotations": {"readOnlyHint": true},
    })
}
