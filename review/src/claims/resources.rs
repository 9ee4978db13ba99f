//! A client's own tools that reach a server as `resources/*`.

use onrecord_recorder::calls::Call;
use onrecord_recorder::journal::Party;
use onrecord_wire::Status;

use super::claim::{Claim, Verdict};
use super::names::Directory;
use super::sameness::{hides_failure, is_same_text, reads_as_failure};
use crate::transcript::{Format, Use};

const READ: &str = "resources/read";
const METHODS: [(&str, &str); 5] = [
    ("ListMcpResourcesTool", "resources/list"),
    ("list_mcp_resources", "resources/list"),
    ("list_mcp_resource_templates", "resources/templates/list"),
    ("ReadMcpResourceTool", READ),
    ("read_mcp_resource", READ),
];

/// `None` for any other tool. A client may answer from what it fetched before, so one call can stand for many uses.
pub(super) fn claim(used: &Use, calls: &[Call], directory: &Directory<'_>, format: Format) -> Option<Claim> {
    let (_, method) = METHODS.iter().find(|(tool, _)| *tool == used.name)?;
    let uri = used.arguments["uri"].as_str().unwrap_or("");
    let mut made = calls.iter().filter(|call| {
        call.origin == Party::Agent && call.method == *method && (*method != READ || is_read_of(used, call))
    });
    let call = made.clone().find(|call| call.status == Status::Ok).or_else(|| made.next_back());
    let is_listed = || {
        calls.iter().any(|call| {
            call.method == "resources/list" && !uri.is_empty() && call.answer_text().contains(uri)
        })
    };
    let is_ours =
        used.arguments["server"].as_str().map_or_else(is_listed, |server| directory.is_ours(server));
    let (verdict, detail) = match call {
        Some(call) if *method == READ && hides_failure(used, call, format) => {
            (Verdict::Altered, Some("the transcript shows a success, and the read failed"))
        }
        Some(_) => (Verdict::Matched, None),
        None if *method != READ || !is_ours => (Verdict::Elsewhere, None),
        None if used.is_denied || used.result.as_ref().is_none_or(reads_as_failure) => {
            (Verdict::ClientRefused, Some("the transcript shows no success for it"))
        }
        None => (Verdict::Invented, Some("the transcript shows a result, and no such read was recorded")),
    };
    Some(Claim::of_use(used, used.name.clone(), verdict, call, detail.map(str::to_owned)))
}

pub(super) fn is_read_of(used: &Use, call: &Call) -> bool {
    let Some((told, recorded)) = used.arguments["uri"].as_str().zip(call.name.as_deref()) else {
        return false;
    };
    // Gemini CLI takes `SERVER:URI` too.
    let is_it =
        is_same_text(told, recorded) || told.split_once(':').is_some_and(|(_, rest)| rest == recorded);
    call.method == READ && METHODS.contains(&(&used.name, READ)) && is_it
}
