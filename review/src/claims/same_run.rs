//! Whether a transcript is of the runs that it is held against. With the wrong ones every call would look invented,
//! or none would be checked.

use std::collections::HashSet;

use onrecord_recorder::calls::Call;
use onrecord_recorder::journal::Door;

use super::claim::{Claim, Verdict};
use super::likeness::{Likeness, likeness};
use super::recorded::Recorded;
use super::sameness::is_same_request;
use crate::Transcript;
use crate::transcript::{CLOCK_SLACK, Format, Use};

/// `conversations` are those that the runs name.
pub(crate) fn check_same_run(
    transcript: &Transcript,
    calls: &[Call],
    conversations: &HashSet<String>,
    claims: &[Claim],
) -> Result<(), String> {
    let recorded: Vec<_> =
        calls.iter().filter(|call| call.is_agents_action()).map(|call| Recorded::of(call, &[])).collect();
    let claims = &claims[..transcript.uses.len()];
    let joined = claims.iter().filter(|claim| claim.call.is_some()).count();
    let invented = claims.iter().filter(|claim| claim.verdict == Verdict::Invented).count();
    let sent: HashSet<_> = recorded.iter().filter_map(|one| one.call.client_call_id.as_ref()).collect();
    let shares_id = claims.iter().any(|claim| {
        claim.call.is_some() && claim.client_call_id.as_ref().is_some_and(|id| sent.contains(id))
    });
    if shares_id || !transcript.conversations.is_disjoint(conversations) {
        return Ok(());
    }
    let is_clients = transcript.format.is_a_clients();
    let names_another = !conversations.is_empty() && !transcript.conversations.is_empty();
    let is_repeat = || {
        transcript.uses.iter().any(|used| {
            recorded.iter().any(|one| used.name.ends_with(&one.title) && is_same_request(used, one))
        })
    };
    // A REST call may have been made by a shell command, and a transcript of texts alone tells of no call.
    let would_have_one = recorded.iter().any(|one| one.call.door == Door::Mcp)
        && (is_clients || (invented == 0 && !transcript.uses.is_empty()));
    // Nothing but the time tells two of Gemini CLI's conversations apart.
    let is_timed = transcript.format == Format::Gemini && transcript.started_at.is_some();
    let is_in_time = |used: &Use| {
        calls
            .iter()
            .any(|call| used.spans(call.started_at, CLOCK_SLACK) && likeness(used, call) > Likeness::None)
    };
    if is_timed && transcript.uses.iter().any(is_in_time) {
        return Ok(());
    }
    let why = match joined {
        _ if names_another && (is_clients || joined == 0 || invented > 0) => {
            "it names another conversation than the run does"
        }
        0 if !recorded.is_empty() && (would_have_one || invented > 1 || (invented == 1 && is_repeat())) => {
            "none of its calls is among the run's"
        }
        1.. if is_timed => "its calls were made at another time than the run's",
        _ => return Ok(()),
    };
    Err(format!("it seems to be from another run: {why}. `onrecord runs` lists the runs"))
}
