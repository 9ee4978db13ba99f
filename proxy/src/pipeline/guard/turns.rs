//! The credential locks that this process holds, and its waits for them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use onrecord_guard::locks::{Held, Holder, Locks};
use onrecord_recorder::journal::{Entry, Journal};
use onrecord_wire::reply::{Refusal, RefusalCode};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Caller, Guard};
use crate::Pipeline;

/// A file lock cannot be awaited, so it is tried this often.
pub(super) const RETRY_INTERVAL: Duration = Duration::from_millis(15);

pub struct LockSettings {
    pub name: Option<String>,
    pub wait: Duration,
    pub idle: Duration,
}

/// A lock's file name, and its name for people.
pub(super) struct LockName {
    key: String,
    title: String,
}

pub(super) struct Turns {
    settings: LockSettings,
    locks: Locks,
    held: Arc<Mutex<ByKeyAndOwner>>,
}

type ByKeyAndOwner = HashMap<(String, Arc<str>), Arc<Mutex<Use>>>;

struct Use {
    _held: Held,
    outstanding: usize,
    idle_since: Instant,
}

/// Keeps a lock from going idle while a call is outstanding.
pub(in crate::pipeline) struct Turn(Arc<Mutex<Use>>);

impl Drop for Turn {
    fn drop(&mut self) {
        let mut lock = self.0.lock();
        (lock.outstanding, lock.idle_since) = (lock.outstanding - 1, Instant::now());
    }
}

impl Turns {
    pub(super) fn new(settings: LockSettings, locks: Locks) -> Self {
        Self { settings, locks, held: Arc::default() }
    }

    pub(super) fn patience(&self) -> Duration {
        self.settings.wait
    }

    pub(super) fn name(&self, guard: &Guard, pipeline: &Pipeline, caller: &Caller) -> LockName {
        let key = pipeline.redactor().key();
        let title = match (&self.settings.name, &caller.credential) {
            (Some(name), _) => format!("name {name}"),
            (None, Some(credential)) => format!("credential {}", key.fingerprint(credential.as_bytes())),
            (None, None) => format!("workspace {}", guard.identity.workspace_id(key, None)),
        };
        LockName { key: key.fingerprint(title.as_bytes()), title }
    }

    /// A turn on a lock that this owner already holds here.
    pub(super) fn join(&self, name: &LockName, owner: &Arc<str>) -> Option<Turn> {
        let held = self.held.lock();
        let lock = held.get(&(name.key.clone(), Arc::clone(owner)))?;
        lock.lock().outstanding += 1;
        Some(Turn(Arc::clone(lock)))
    }

    pub(super) async fn take(
        &self,
        pipeline: &Pipeline,
        name: &LockName,
        us: Holder,
        deadline: Instant,
    ) -> Result<Turn, Refusal> {
        let (owner, mut is_noted) = (Arc::from(&*us.owner), false);
        loop {
            if let Some(turn) = self.join(name, &owner) {
                return Ok(turn);
            }
            let us = Holder {
                lock: name.title.clone(),
                since: std::time::SystemTime::now().try_into().unwrap_or_default(),
                ..us.clone()
            };
            match self.locks.share(&name.key, &us).map_err(|cause| unusable(&cause))? {
                Ok(held) => return Ok(self.keep(pipeline, name, owner, held)),
                Err(Some(holder)) if Instant::now() >= deadline => return Err(locked(&holder)),
                Err(Some(holder)) if !std::mem::replace(&mut is_noted, true) => {
                    let note =
                        format!("{owner} waits for the lock on {}, which {} holds", name.title, holder.owner);
                    tracing::info!("{note}");
                    pipeline.record_now(&Entry::note(&note, &[]));
                }
                // Another process is at the gate, which takes a moment unless that process is stopped.
                Err(None) if Instant::now() >= deadline + Duration::from_secs(1) => {
                    return Err(locked(&Holder { owner: "another process".into(), ..us }));
                }
                Err(_) => {}
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    fn keep(&self, pipeline: &Pipeline, name: &LockName, owner: Arc<str>, held: Held) -> Turn {
        pipeline.record_now(&Entry::note(&format!("{owner} took the lock on {}", name.title), &[]));
        let note = format!("{owner} let go of the idle lock on {}", name.title);
        let lock = Arc::new(Mutex::new(Use { _held: held, outstanding: 1, idle_since: Instant::now() }));
        let (id, all, idle) = ((name.key.clone(), owner), Arc::clone(&self.held), self.settings.idle);
        all.lock().insert(id.clone(), Arc::clone(&lock));
        let journal: Arc<Journal> = Arc::clone(&pipeline.journal);
        tokio::spawn(async move {
            let due = || {
                let mut all = all.lock();
                let lock = all
                    .get(&id)
                    .map(|lock| lock.lock())
                    .map(|lock| (lock.outstanding, lock.idle_since + idle))?;
                match lock {
                    (0, due) if due <= Instant::now() => all.remove(&id).and(None),
                    (0, due) => Some(due),
                    _ => Some(Instant::now() + idle.max(RETRY_INTERVAL)),
                }
            };
            while let Some(due) = due() {
                sleep_until(due).await;
            }
            _ = journal.commit(&journal.queue(&Entry::note(&note, &[])));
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
        "the lock on {} was taken by run {} (process {})",
        holder.lock, holder.run, holder.pid
    ))
}

pub(super) fn unusable(cause: &dyn std::fmt::Display) -> Refusal {
    let reason = format!(
        "the guard cannot keep its records ({cause}). This is no fault of the call or the upstream. Tell the user."
    );
    Refusal::new(RefusalCode::Unrecorded, reason)
}
