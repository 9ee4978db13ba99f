//! What the guard keeps from call to call.

use std::sync::Arc;

use onrecord_guard::ledger::{Claimant, Workspace};
use onrecord_guard::locks::Locks;
use onrecord_guard::{Plan, RateLimiter};
use onrecord_recorder::journal::Entry;
use onrecord_wire::reply::Refusal;
use onrecord_wire::{Link, Role};
use parking_lot::Mutex;

use super::blocking::SharedLedger;
use super::clearance::{Pending, WatchedRead};
use super::order::Queue;
use super::rules::Rulebook;
use super::settings::{Account, GuardSettings, Identity};
use super::turns::Turns;
use crate::call::catalog::Catalog;
use crate::call::record::Record;

pub(in crate::call) struct Guard {
    pub(super) record: Arc<Record>,
    pub(super) rules: Option<(Rulebook, Arc<SharedLedger>)>,
    pub(super) is_audit: bool,
    pub(super) prefix: Option<String>,
    pub(super) turns: Option<Turns>,
    pub(super) rate: Option<Mutex<RateLimiter>>,
    pub(super) locks: Locks,
    pub(super) identity: Identity,
    pub(super) queue: Queue,
}

impl Guard {
    pub(in crate::call) fn new(settings: GuardSettings, record: Arc<Record>, catalog: Arc<Catalog>) -> Self {
        let GuardSettings { rules, is_audit, prefix, lock, rate, locks, identity } = settings;
        Self {
            rules: rules.map(|(rules, ledger)| (Rulebook::new(rules, catalog), SharedLedger::new(ledger))),
            turns: lock.map(|lock| Turns::new(lock, locks.clone(), Arc::clone(&record))),
            rate: rate.map(|rate| Mutex::new(RateLimiter::new(rate))),
            queue: Queue::default(),
            record,
            is_audit,
            prefix,
            locks,
            identity,
        }
    }

    pub(in crate::call) fn has_rules(&self) -> bool {
        self.rules.is_some()
    }

    pub(in crate::call) async fn finish_undoing(&self) {
        if let Some((_, ledger)) = &self.rules {
            ledger.finish_undoing().await;
        }
    }

    pub(in crate::call) async fn finish(&self) {
        if let Some((_, ledger)) = &self.rules {
            ledger.finish().await;
        }
    }

    /// Has the ledger learn what a read's answer shows.
    pub(super) fn watch(&self, plan: Plan, account: &Account) -> Option<Pending> {
        let (_, ledger) = self.rules.as_ref().filter(|_| plan.shows_things())?;
        let workspace =
            self.identity.workspace_id(self.record.redactor().key(), account.credential.as_deref());
        let (record, ledger) = (Arc::clone(&self.record), Arc::clone(ledger));
        Some(Pending::Read(Box::new(WatchedRead { record, ledger, plan, workspace })))
    }

    /// Passes a refusal on or, in an audit, records it for these calls and gives `None`.
    pub(in crate::call) fn enforce<T>(
        &self,
        calls: impl IntoIterator<Item = u64>,
        verdict: Result<T, Refusal>,
    ) -> Result<Option<T>, Refusal> {
        match verdict {
            Err(refusal) if self.is_audit => {
                let links: Vec<_> = calls.into_iter().map(|call| Link::new(call, Role::Related)).collect();
                self.record.log_refusal("would refuse", &refusal);
                self.record.write_now(&Entry {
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

    pub(super) fn claimant(&self, account: &Account, call: Option<u64>) -> Claimant {
        let (Identity { run, tags, server, .. }, redactor) = (&self.identity, self.record.redactor());
        let id = self.identity.workspace_id(redactor.key(), account.credential.as_deref());
        let conceal = |text: &str| redactor.text(text).into_owned();
        Claimant {
            workspace: Arc::new(Workspace { id, server: Some(conceal(server)) }),
            owner: account.owner.to_string(),
            run: run.clone(),
            // A call with no id gets no answer, so nothing will look for its mark.
            call: self.record.call_id(call.unwrap_or(0)),
            tags: tags.iter().map(|(key, value)| (key.clone(), conceal(value))).collect(),
        }
    }
}
