//! The credential locks that this process holds, and its waits for them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use onrecord_guard::locks::{Held, Holder, Locks};
use onrecord_wire::reply::{Refusal, RefusalCode};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use super::blocking::{ask_locks, retry_interval};
use super::settings::{Account, Identity, LockName, LockSettings};
use crate::call::record::Record;

pub(super) struct Turns {
    settings: LockSettings,
    locks: Locks,
    record: Arc<Record>,
    held: Arc<Mutex<ByKeyAndOwner>>,
}

type ByKeyAndOwner = HashMap<(String, Arc<str>), Arc<Mutex<Use>>>;

struct Use {
    held: Held,
    outstanding: usize,
    last_used: Instant,
}

impl Use {
    fn idle_since(&self) -> Option<Instant> {
        (self.outstanding == 0).then_some(self.last_used)
    }
}

/// Keeps a lock from going idle while a call is outstanding.
pub(super) struct Turn(Arc<Mutex<Use>>);

impl Turn {
    fn on(lock: &Arc<Mutex<Use>>) -> Option<Self> {
        let mut used = lock.lock();
        used.held.is_held().then(|| {
            used.outstanding += 1;
            Self(Arc::clone(lock))
        })
    }

    /// False once the lock may have gone with its connection to the store. Only a new turn takes it again.
    pub(super) fn is_held(&self) -> bool {
        self.0.lock().held.is_held()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut lock = self.0.lock();
        (lock.outstanding, lock.last_used) = (lock.outstanding - 1, Instant::now());
    }
}

impl Turns {
    pub(super) fn new(settings: LockSettings, locks: Locks, record: Arc<Record>) -> Self {
        Self { settings, locks, record, held: Arc::default() }
    }

    pub(super) fn longest_wait(&self) -> Duration {
        self.settings.wait
    }

    pub(super) fn name(&self, identity: &Identity, account: &Account) -> LockName {
        self.settings.name_for(self.record.redactor().key(), identity, account.credential.as_deref())
    }

    /// A turn on a lock that this owner already holds here.
    pub(super) fn join(&self, name: &LockName, owner: &Arc<str>) -> Option<Turn> {
        Turn::on(self.held.lock().get(&(name.key.clone(), Arc::clone(owner)))?)
    }

    pub(super) async fn take(&self, name: &LockName, us: Holder, deadline: Instant) -> Result<Turn, Refusal> {
        let (owner, mut is_noted) = (Arc::from(&*us.owner), false);
        loop {
            if let Some(turn) = self.join(name, &owner) {
                return Ok(turn);
            }
            self.forget_if_lost(name, &owner);
            let us = Holder {
                lock: name.title.clone(),
                since: std::time::SystemTime::now().try_into().unwrap_or_default(),
                ..us.clone()
            };
            let (key, asking) = (name.key.clone(), us.clone());
            let attempt = ask_locks(&self.locks, move |locks| locks.share(&key, &asking)).await;
            match attempt.map_err(|cause| unusable(&cause))? {
                Ok(held) => return Ok(self.keep(name, owner, held)),
                Err(Some(holder)) if Instant::now() >= deadline => return Err(locked(&holder)),
                Err(Some(holder)) if !std::mem::replace(&mut is_noted, true) => {
                    let note =
                        format!("{owner} waits for the lock on {}, which {} holds", name.title, holder.owner);
                    tracing::info!("{note}");
                    self.record.note(&note);
                }
                // Another process is at the gate, which takes a moment unless that process is stopped.
                Err(None) if Instant::now() >= deadline + Duration::from_secs(1) => {
                    return Err(locked(&Holder { owner: "another process".into(), ..us }));
                }
                Err(_) => {}
            }
            sleep(retry_interval(&self.locks)).await;
        }
    }

    fn forget_if_lost(&self, name: &LockName, owner: &Arc<str>) {
        let (id, mut all) = ((name.key.clone(), Arc::clone(owner)), self.held.lock());
        if all.get(&id).is_some_and(|lock| !lock.lock().held.is_held()) {
            all.remove(&id);
            drop(all);
            let note = format!("{owner} lost the lock on {} with its connection to the store", name.title);
            tracing::warn!("{note}");
            self.record.note(&note);
        }
    }

    fn keep(&self, name: &LockName, owner: Arc<str>, held: Held) -> Turn {
        let (id, mut all) = ((name.key.clone(), Arc::clone(&owner)), self.held.lock());
        // Another call of this owner's may have taken it meanwhile.
        if let Some(turn) = all.get(&id).and_then(Turn::on) {
            return turn;
        }
        let lock = Arc::new(Mutex::new(Use { held, outstanding: 1, last_used: Instant::now() }));
        all.insert(id.clone(), Arc::clone(&lock));
        drop(all);
        self.record.note(&format!("{owner} took the lock on {}", name.title));
        let note = format!("{owner} let go of the idle lock on {}", name.title);
        let (all, ours, record) = (Arc::clone(&self.held), Arc::downgrade(&lock), Arc::clone(&self.record));
        let (idle, shortest) = (self.settings.idle, retry_interval(&self.locks));
        tokio::spawn(async move {
            loop {
                let due = {
                    let mut all = all.lock();
                    // One that was lost has been forgotten, or replaced.
                    let Some(lock) = all.get(&id).filter(|lock| Arc::as_ptr(lock) == ours.as_ptr()) else {
                        return;
                    };
                    let idle_since = lock.lock().idle_since();
                    match idle_since {
                        Some(since) if since + idle <= Instant::now() => {
                            all.remove(&id);
                            break;
                        }
                        Some(since) => since + idle,
                        None => Instant::now() + idle.max(shortest),
                    }
                };
                sleep_until(due).await;
            }
            record.note(&note);
        });
        Turn(lock)
    }
}

fn locked(holder: &Holder) -> Refusal {
    let reason = format!(
        "{} is using this account, and has been since {:.0}. Only one agent at a time may use it, and the server itself \
         is fine. Try again later.",
        holder.owner, holder.since
    );
    Refusal::new(RefusalCode::Locked, reason).with_note(format!(
        "the lock on {} was taken by run {} (process {} on {})",
        holder.lock, holder.run, holder.pid, holder.host
    ))
}

pub(super) fn unusable(cause: &dyn std::fmt::Display) -> Refusal {
    let reason = format!(
        "the guard cannot keep its records ({cause}). This is no fault of the call or the upstream. Tell the user."
    );
    Refusal::new(RefusalCode::Unrecorded, reason)
}
