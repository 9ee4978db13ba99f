//! The policy in force. One that is guessed follows the upstream, and may have to ask it first.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use onrecord_guard::auto::{Known, Question, RestGuesser};
use onrecord_guard::ledger::Claimant;
use onrecord_guard::{
    Action, Answer, Conceal, OwnRequest, Pinned, Plan, Policy, PolicyError, Rules, ToolRules,
};
use onrecord_wire::Listing;
use onrecord_wire::reply::{Refusal, RefusalCode};
use parking_lot::Mutex;

use super::blocking::SharedLedger;
use super::turns::unusable;
use crate::call::catalog::Catalog;

/// Makes the guard's own requests, by the way that the agent's request came.
pub(in crate::call) trait Prober: Sync {
    fn run<'a>(&'a self, request: &'a OwnRequest) -> BoxFuture<'a, Answer>;

    fn list_tools(&self) -> BoxFuture<'_, Result<Arc<Listing>, String>>;
}

pub(super) struct Rulebook {
    rules: Rules,
    catalog: Arc<Catalog>,
    /// What holds before anything is known of the upstream.
    initial: Arc<Policy>,
    by_listing: Mutex<ByListing>,
}

#[derive(Default)]
struct ByListing {
    listing: Option<Arc<Listing>>,
    pinned: Pinned,
}

/// What decides one action.
pub(super) enum Decider {
    Policy(Arc<Policy>),
    Tool(ToolRules),
    Read(Arc<RestGuesser>),
}

impl Decider {
    pub(super) fn plan(&self, action: &Action<'_>, conceal: Conceal<'_>) -> Result<Option<Plan>, Refusal> {
        match self {
            Self::Policy(policy) => policy.plan(action, conceal),
            Self::Tool(rules) => rules.plan(action, conceal),
            Self::Read(guesser) => Ok(guesser.read(action)),
        }
    }
}

impl Rulebook {
    pub(super) fn new(rules: Rules, catalog: Arc<Catalog>) -> Self {
        Self { initial: or_empty(rules.policy(&[])), rules, catalog, by_listing: Mutex::default() }
    }

    /// What decides this action, if nothing has to be asked for it.
    pub(super) fn ready(&self, action: &Action<'_>) -> Option<Decider> {
        match (&self.rules, action.tool()) {
            (Rules::FromTools(_), Some(tool)) => {
                let (rules, is_listed) = self.for_tool(tool, self.catalog.listing()?);
                is_listed.then_some(rules)
            }
            (Rules::Rest(guesser), _) => {
                guesser.is_plain_read(action).then(|| Decider::Read(Arc::clone(guesser)))
            }
            _ => Some(Decider::Policy(Arc::clone(&self.initial))),
        }
    }

    pub(super) async fn decider(
        &self,
        action: &Action<'_>,
        who: &Arc<Claimant>,
        ledger: &SharedLedger,
        prober: &dyn Prober,
    ) -> Result<Decider, Refusal> {
        if let Some(decider) = self.ready(action) {
            return Ok(decider);
        }
        let Rules::Rest(guesser) = &self.rules else {
            let listing = prober.list_tools().await.map_err(|cause| {
                let reason = format!("the guard decides by the server's tool list, and could not get it ({cause}). Try again, or tell the user.");
                Refusal::new(RefusalCode::NoRule, reason)
            })?;
            return Ok(self.for_tool(action.tool().unwrap_or(""), listing).0);
        };
        let mut known = Known::default();
        loop {
            match guesser.write(action, &known) {
                Ok(text) => return Ok(Decider::Policy(or_empty(Policy::parse("auto", &text).map(Arc::new)))),
                Err(Question::Look(request)) => {
                    let answer = prober.run(&request).await;
                    known.add_answer(request, answer);
                }
                Err(Question::Right(names)) => {
                    let (asked, who) = (names.clone(), Arc::clone(who));
                    let right = ledger.ask(move |ledger| ledger.right_to(&asked, &who)).await;
                    known.add_right(names, right.map_err(|cause| unusable(&cause))?);
                }
            }
        }
    }

    /// With whether the listing has the tool.
    fn for_tool(&self, tool: &str, listing: Arc<Listing>) -> (Decider, bool) {
        let mut known = self.by_listing.lock();
        let last = known.listing.replace(Arc::clone(&listing));
        if last.is_none_or(|last| !Arc::ptr_eq(&last, &listing) && !last.has_same_tools(&listing)) {
            known.pinned.follow(or_empty(self.rules.policy(listing.tools())));
        }
        (Decider::Tool(known.pinned.rules_for(tool)), known.pinned.has(tool))
    }
}

/// A guess that does not parse has no rules, so it refuses all.
fn or_empty(guess: Result<Arc<Policy>, PolicyError>) -> Arc<Policy> {
    guess.inspect_err(|error| tracing::error!("the guessed policy is not valid: {error}")).unwrap_or_default()
}
