//! The guard at work in the pipeline: its settings, and the path for calls that need no waiting.

mod case;
mod clearance;
mod rules;
mod turns;
mod waiting;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use onrecord_guard::ledger::{Claimant, Workspace};
use onrecord_guard::locks::Locks;
use onrecord_guard::{Action, Answer, Ledger, OwnRequest, Rate, RateLimiter, Rules};
use onrecord_recorder::journal::{Entry, Http};
use onrecord_recorder::redact::{credential_in, is_credential_header};
use onrecord_wire::reply::Refusal;
use onrecord_wire::{Link, Role};
use parking_lot::Mutex;

pub(super) use case::{Case, Place};
pub(super) use clearance::Clearance;
pub use turns::LockSettings;

use super::mcp::Listing;
use crate::Pipeline;

/// How long the proxy waits for the answer to a request of its own.
pub(crate) const ERRAND_TIMEOUT: Duration = Duration::from_secs(30);

pub struct GuardSettings {
    /// With the ledger that they need. `None` where there is only a lock or a rate.
    pub rules: Option<(Rules, Arc<Ledger>)>,
    pub is_audit: bool,
    pub prefix: Option<String>,
    pub lock: Option<LockSettings>,
    pub rate: Option<Rate>,
    pub locks: Locks,
    pub identity: Identity,
}

/// Who the process acts for, and on what.
#[derive(Clone, Debug)]
pub struct Identity {
    pub owner: Arc<str>,
    pub run: String,
    pub tags: BTreeMap<String, String>,
    pub server: String,
    /// The name that pins the workspace.
    pub workspace: Option<String>,
    /// The upstream's URL, or its command and directory.
    pub upstream: String,
    /// The credential that the proxy holds. Without one, each request's own counts.
    pub credential: Option<String>,
}

/// Makes the proxy's own requests, by the way that the agent's request came.
pub(crate) trait Runner: Sync {
    fn run(&self, request: &OwnRequest) -> impl Future<Output = Answer> + Send;

    fn list_tools(&self) -> impl Future<Output = Result<Arc<Listing>, String>> + Send;
}

pub(super) struct Caller {
    owner: Arc<str>,
    credential: Option<String>,
}

pub(super) struct Guard {
    rules: Option<(rules::Rulebook, Arc<Ledger>)>,
    is_audit: bool,
    prefix: Option<String>,
    turns: Option<turns::Turns>,
    rate: Option<Mutex<RateLimiter>>,
    locks: Locks,
    identity: Identity,
    /// On stdio, calls reach the upstream in the order in which they came. They queue here.
    queue: Arc<tokio::sync::Mutex<()>>,
    queued: AtomicUsize,
    /// Has a receiver for each unsent call that is being undone in the background.
    undoing: tokio::sync::watch::Sender<()>,
}

impl Guard {
    pub(super) fn new(settings: GuardSettings) -> Self {
        let GuardSettings { rules, is_audit, prefix, lock, rate, locks, identity } = settings;
        Self {
            rules: rules.map(|(rules, ledger)| (rules.into(), ledger)),
            turns: lock.map(|lock| turns::Turns::new(lock, locks.clone())),
            rate: rate.map(|rate| Mutex::new(RateLimiter::new(rate))),
            queue: Arc::default(),
            queued: AtomicUsize::new(0),
            undoing: Default::default(),
            is_audit,
            prefix,
            locks,
            identity,
        }
    }

    pub(super) fn has_rules(&self) -> bool {
        self.rules.is_some()
    }

    pub(super) fn caller(&self, owner: Option<&Arc<str>>, request: Option<Http<'_>>) -> Caller {
        let credential = self.identity.credential.clone().or_else(|| credential_of(request?));
        Caller { owner: Arc::clone(owner.unwrap_or(&self.identity.owner)), credential }
    }

    /// Clears actions that need nothing from the ledger and no new lock, which is every read. `None` for all others.
    pub(super) fn pass_at_once(
        &self,
        pipeline: &Pipeline,
        actions: &[(Option<u64>, Action<'_>)],
        keeps_order: bool,
        caller: impl FnOnce() -> Caller,
    ) -> Option<Vec<(u64, Clearance)>> {
        if actions.is_empty() {
            return Some(Vec::new());
        }
        let is_free = |(_, action): &(_, Action<'_>)| {
            let Some((rules, _)) = &self.rules else { return true };
            rules
                .ready(pipeline, action)
                .is_some_and(|policy| matches!(policy.plan(action, &|text| text.into()), Ok(None)))
        };
        if self.rate.is_some()
            || (keeps_order && self.queued.load(Ordering::Relaxed) > 0)
            || !actions.iter().all(is_free)
        {
            return None;
        }
        let Some(turns) = &self.turns else { return Some(Vec::new()) };
        let caller = caller();
        let turn = Arc::new(turns.join(&turns.name(self, pipeline, &caller), &caller.owner)?);
        Some(
            actions
                .iter()
                .filter_map(|(call, _)| Some(((*call)?, Clearance::new(Some(Arc::clone(&turn))))))
                .collect(),
        )
    }

    /// Passes a refusal on or, in an audit, records it for these calls and gives `None`.
    pub(super) fn enforce<T>(
        &self,
        pipeline: &Pipeline,
        calls: impl IntoIterator<Item = u64>,
        verdict: Result<T, Refusal>,
    ) -> Result<Option<T>, Refusal> {
        match verdict {
            Err(refusal) if self.is_audit => {
                let links: Vec<_> = calls.into_iter().map(|call| Link::new(call, Role::Related)).collect();
                pipeline.tell_person(&refusal, false, true);
                pipeline.record_now(&Entry {
                    refusal: Some(&refusal),
                    is_audit: true,
                    note: refusal.note.as_deref(),
                    ..Entry::note("", &links)
                });
                Ok(None)
            }
            verdict => verdict.map(Some),
        }
    }

    fn claimant(&self, pipeline: &Pipeline, caller: &Caller, call: Option<u64>) -> Claimant {
        let Identity { run, tags, server, .. } = self.identity.clone();
        let id = self.identity.workspace_id(pipeline.redactor().key(), caller.credential.as_deref());
        let conceal = |text: &str| pipeline.redactor().text(text).into_owned();
        // A call with no id gets no answer, so nothing will look for its mark.
        let call = format!("{}.{}", pipeline.journal.number(), call.unwrap_or(0));
        let tags = tags.into_iter().map(|(key, value)| (key, conceal(&value))).collect();
        Claimant {
            workspace: Arc::new(Workspace { id, server: Some(conceal(&server)) }),
            owner: caller.owner.to_string(),
            run,
            call,
            tags,
        }
    }
}

impl Identity {
    pub fn workspace_id(
        &self,
        key: &onrecord_recorder::redact::FingerprintKey,
        credential: Option<&str>,
    ) -> String {
        self.workspace.clone().unwrap_or_else(|| {
            key.fingerprint(format!("{}\0{}", self.upstream, credential.unwrap_or("")).as_bytes())
        })
    }
}

/// `Authorization`, else another credential header, else a credential in the query. Cookies change too often to count.
fn credential_of(request: Http<'_>) -> Option<String> {
    let Http::Request { headers, target, .. } = request else { return None };
    let others = || {
        headers
            .iter()
            .filter(|(name, _)| *name != http::header::COOKIE && is_credential(name.as_str()))
            .min_by_key(|(name, _)| name.as_str())
    };
    let in_header = headers.get(http::header::AUTHORIZATION).or_else(|| others().map(|(_, value)| value));
    in_header
        .map(|value| credential_in(&String::from_utf8_lossy(value.as_bytes())))
        .or_else(|| credential_in_query(target))
}

pub fn credential_in_query(url: &str) -> Option<String> {
    let mut parameters = url::form_urlencoded::parse(url.split_once('?')?.1.as_bytes());
    parameters.find(|(name, _)| is_credential(name)).map(|(_, value)| value.into_owned())
}

/// A secret that differs with each request selects no account.
pub(crate) fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_credential_header(&name)
        && !["csrf", "xsrf", "signature", "mcp-param-"].iter().any(|word| name.contains(word))
}
