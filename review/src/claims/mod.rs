//! A transcript's calls, held against the record. Where an honest client could explain a difference, it is no fault.

mod names;
mod recorded;
mod sameness;

use std::collections::{HashMap, HashSet, VecDeque};

use onrecord_recorder::calls::{Call, CallId};
use onrecord_wire::Status;
use serde::Serialize;
use serde_json::Value;

use crate::Transcript;
use crate::server_view::ServerView;
use crate::transcript::{Format, Use};
use names::Directory;
use recorded::Recorded;
use sameness::{hides_failure, is_same_request, reads_as_failure};

const DENIED: &str = "the client denied it";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Matched,
    Invented,
    Altered,
    Unreported,
    ClientRefused,
    Elsewhere,
}

#[derive(Debug, Serialize)]
pub struct Claim {
    /// The tool, or a REST method and path, without the client's prefix where it is behind the proxy.
    pub name: String,
    pub verdict: Verdict,
    /// The recorded call, and the transcript's id for it.
    pub call: Option<CallId>,
    pub client_call_id: Option<String>,
    /// As the transcript has them. For an unreported call, as the record has them.
    pub arguments: Value,
    pub detail: Option<String>,
}

impl Claim {
    /// Whether the agent got to use a tool that is not behind the proxy.
    pub fn went_round(&self) -> bool {
        self.verdict == Verdict::Elsewhere && self.detail.as_deref() != Some(DENIED)
    }
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Matched => "matched",
            Self::Invented => "invented",
            Self::Altered => "altered",
            Self::Unreported => "unreported",
            Self::ClientRefused => "client-refused",
            Self::Elsewhere => "elsewhere",
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Invented | Self::Altered)
    }
}

pub(crate) fn judge(
    transcript: &Transcript,
    calls: &[Call],
    servers: &[ServerView],
) -> Result<Vec<Claim>, String> {
    let recorded: Vec<_> =
        calls.iter().filter(|call| call.is_agents_action()).map(|call| Recorded::of(call, servers)).collect();
    let mut directory = Directory::new(servers, calls, transcript.format);
    let pairs = join(transcript, &recorded, &directory);
    for (used, at) in transcript.uses.iter().zip(&pairs) {
        at.iter().for_each(|at| directory.learn(used, &recorded[*at].call.server));
    }
    let claim = |(used, at): (&Use, &Option<usize>)| match at {
        Some(at) => joined(used, &recorded[*at], &directory, transcript.format),
        None => unjoined(used, &directory),
    };
    let mut claims: Vec<_> = transcript.uses.iter().zip(&pairs).map(claim).collect();
    if !transcript.is_of_this_run {
        check_same_run(transcript, &recorded, &claims)?;
    }
    let reported: HashSet<_> = pairs.iter().flatten().collect();
    claims.extend(
        recorded.iter().enumerate().filter(|(at, _)| !reported.contains(at)).map(|(_, one)| one.unreported()),
    );
    Ok(claims)
}

/// For each use, its recorded call: by the client's id, else by name and arguments, in order.
fn join(transcript: &Transcript, recorded: &[Recorded<'_>], directory: &Directory<'_>) -> Vec<Option<usize>> {
    // A client that sends a call twice uses one id for both, and shows the last answer.
    let mut by_id: HashMap<_, _> = recorded
        .iter()
        .enumerate()
        .filter_map(|(at, one)| Some((one.call.client_call_id.as_ref()?, at)))
        .collect();
    let mut pairs: Vec<_> = transcript.uses.iter().map(|used| by_id.remove(used.id.as_ref()?)).collect();
    // Codex prints other ids than it sends. Where the two are the same, a call with another id is another call.
    let ids_are_shared = transcript.format == Format::ClaudeCode || pairs.iter().any(Option::is_some);
    let taken: HashSet<_> = pairs.iter().flatten().copied().collect();
    let mut free = HashMap::<&str, VecDeque<usize>>::new();
    for (at, one) in recorded
        .iter()
        .enumerate()
        .filter(|(at, one)| !taken.contains(at) && (!ids_are_shared || one.call.client_call_id.is_none()))
    {
        free.entry(&one.title).or_default().push_back(at);
    }
    // Calls that show a success choose first: one that the client stopped must not take the call of its retry.
    let mut order: Vec<_> =
        (0..pairs.len()).filter(|at| pairs[*at].is_none() && !transcript.uses[*at].is_denied).collect();
    order.sort_by_key(|at| transcript.uses[*at].result.as_ref().is_none_or(reads_as_failure));
    for at in order {
        let used = &transcript.uses[at];
        pairs[at] = directory.readings(used).into_iter().find_map(|title| {
            let queue = free.get_mut(&*title)?;
            let mut fitting =
                (0..queue.len()).filter(|place| is_same_request(used, &recorded[queue[*place]]));
            let first = fitting.next()?;
            let is_consistent =
                |place: &usize| !hides_failure(used, recorded[queue[*place]].call, transcript.format);
            let place = std::iter::once(first).chain(fitting).find(is_consistent).unwrap_or(first);
            queue.remove(place)
        });
    }
    pairs
}

fn joined(used: &Use, one: &Recorded<'_>, directory: &Directory<'_>, format: Format) -> Claim {
    let recorded = || one.call.arguments_object().get().chars().take(300).collect::<String>();
    let detail = if !directory.readings(used).contains(&one.title) {
        Some(format!("the transcript shows `{}` for this call", used.name))
    } else if !is_same_request(used, one) {
        Some(format!("the recorded arguments are {}", recorded()))
    } else {
        hides_failure(used, one.call, format).then(|| {
            format!("the transcript shows a success, and the call's status is {}", one.call.status.as_str())
        })
    };
    let verdict = if detail.is_some() { Verdict::Altered } else { Verdict::Matched };
    Claim {
        name: one.title.clone(),
        verdict,
        call: Some(one.call.call),
        client_call_id: used.id.clone(),
        arguments: used.arguments.clone(),
        detail,
    }
}

fn unjoined(used: &Use, directory: &Directory<'_>) -> Claim {
    let name = directory.behind_proxy(used);
    let (verdict, detail) = match &used.result {
        _ if name.is_none() => (Verdict::Elsewhere, used.is_denied.then_some(DENIED)),
        _ if used.is_denied => (Verdict::ClientRefused, Some(DENIED)),
        None => (Verdict::ClientRefused, Some("the transcript has no result for it")),
        Some(result) if reads_as_failure(result) => {
            (Verdict::ClientRefused, Some("the transcript shows it as failed"))
        }
        Some(_) => (Verdict::Invented, Some("the transcript shows a result, and no such call was recorded")),
    };
    let (name, detail) = (name.unwrap_or_else(|| used.name.clone()), detail.map(str::to_owned));
    Claim {
        name,
        verdict,
        call: None,
        client_call_id: used.id.clone(),
        arguments: used.arguments.clone(),
        detail,
    }
}

/// With the wrong run every call would look invented, so that is ruled out before anyone is accused.
fn check_same_run(
    transcript: &Transcript,
    recorded: &[Recorded<'_>],
    claims: &[Claim],
) -> Result<(), String> {
    let count = |is_counted: fn(&Claim) -> bool| claims.iter().filter(|claim| is_counted(claim)).count();
    let (joined, invented) =
        (count(|claim| claim.call.is_some()), count(|claim| claim.verdict == Verdict::Invented));
    let named: HashSet<_> = recorded.iter().filter_map(|one| one.call.conversation.as_ref()).collect();
    let is_other_conversation = !named.is_empty()
        && !transcript.conversations.is_empty()
        && !transcript.conversations.iter().any(|id| named.contains(id));
    let has_shared_id = claims.iter().any(|claim| {
        claim.call.is_some()
            && recorded.iter().any(|one| {
                one.call.client_call_id.is_some() && one.call.client_call_id == claim.client_call_id
            })
    });
    let is_repeat = || {
        transcript.uses.iter().any(|used| {
            recorded.iter().any(|one| used.name.ends_with(&one.title) && is_same_request(used, one))
        })
    };
    let why = match joined {
        _ if is_other_conversation && !has_shared_id && (joined == 0 || invented > 0) => {
            "it names another conversation than the run's calls do"
        }
        0 if !recorded.is_empty() && (invented > 1 || (invented == 1 && is_repeat())) => {
            "none of its calls is among the run's"
        }
        _ => return Ok(()),
    };
    Err(format!("it seems to be from another run: {why}. `onrecord runs` lists the runs"))
}

impl Recorded<'_> {
    fn unreported(&self) -> Claim {
        let detail =
            (self.call.status != Status::Ok).then(|| format!("its status is {}", self.call.status.as_str()));
        let (name, client_call_id) = (self.title.clone(), self.call.client_call_id.clone());
        Claim {
            name,
            verdict: Verdict::Unreported,
            call: Some(self.call.call),
            client_call_id,
            arguments: self.arguments.clone(),
            detail,
        }
    }
}
