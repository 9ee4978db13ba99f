//! Locks as advisory locks, each on a connection of its own. The server frees them when that connection ends.
//!
//! An owner's processes take a lock in shared mode, and each says who it is in `holders`. Whoever joins them has the
//! lock's gate to itself for that transaction.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_postgres::types::Json;

use super::lease::Moment;
use super::session::Session;
use super::{Error, Fault, Lease, Pool, begin_alone, lock_id};
use crate::locks::Holder;

pub(crate) struct AdvisoryLocks {
    pool: Arc<Pool>,
    /// By lock and owner, so that a burst of first calls does not take a connection each.
    shared: Mutex<HashMap<(i64, String), Weak<Lease>>>,
}

/// When the lock was taken, or else who has it if that can be told.
type Attempt = Result<Moment, Option<Holder>>;

impl AdvisoryLocks {
    pub(super) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, shared: Mutex::default() }
    }

    pub(crate) fn share(&self, key: &str, us: &Holder) -> Result<Result<Arc<Lease>, Option<Holder>>, Error> {
        let (id, (_loan, mut session)) = ((lock_id("lock", key), us.owner.clone()), self.pool.borrow()?);
        if let Some(lease) =
            self.shared.lock().get(&id).and_then(Weak::upgrade).filter(|lease| lease.is_held())
        {
            self.pool.give_back(session);
            return Ok(Ok(lease));
        }
        let attempt = join(&mut session, id.0, lock_id("gate", key), us);
        Ok(self.conclude(session, attempt)?.inspect(|lease| {
            let mut shared = self.shared.lock();
            shared.retain(|_, lease| lease.strong_count() > 0);
            shared.insert(id, Arc::downgrade(lease));
        }))
    }

    pub(crate) fn exclusive(&self, key: &str) -> Result<Option<Arc<Lease>>, Error> {
        let (_loan, mut session) = self.pool.borrow()?;
        let attempt = take_alone(&mut session, lock_id("turn", key));
        Ok(self.conclude(session, attempt)?.ok())
    }

    /// For each lock, the process that has held it longest.
    pub(crate) fn list(&self) -> Result<Vec<Holder>, Error> {
        let holders = self.pool.with(|session| holders(session, None))?;
        let mut holders: Vec<_> =
            holders.into_iter().filter_map(|(lock, holder)| Some((lock, holder?))).collect();
        holders.sort_by_key(|(_, holder)| holder.since);
        Ok(BTreeMap::from_iter(holders.into_iter().rev()).into_values().collect())
    }

    fn conclude(
        &self,
        session: Session,
        attempt: Result<Attempt, Fault>,
    ) -> Result<Result<Arc<Lease>, Option<Holder>>, Error> {
        Ok(match attempt.map_err(|fault| self.pool.failed(fault))? {
            Ok(start) => Ok(Arc::new(Lease::start(&self.pool, session, start))),
            Err(holder) => {
                self.pool.give_back(session);
                Err(holder)
            }
        })
    }
}

fn join(session: &mut Session, lock: i64, gate: i64, us: &Holder) -> Result<Attempt, Fault> {
    // Those who only wait stay away from the gate.
    if let Some(rival) = rival(session, lock, us)? {
        return Ok(Err(rival));
    }
    session.run(&begin_alone(gate))?;
    if let Some(rival) = rival(session, lock, us)? {
        return session.run("ROLLBACK").map(|()| Err(rival));
    }
    let start = Lease::prepare(session)?;
    session.query(
        "DELETE FROM onrecord.holders WHERE lock = $1
         AND (backend = pg_backend_pid() OR holder->>'owner' <> $2 OR backend NOT IN (SELECT pid FROM pg_stat_activity))",
        &[&lock, &us.owner],
    )?;
    session.query("INSERT INTO onrecord.holders VALUES ($1, pg_backend_pid(), $2)", &[&lock, &Json(us)])?;
    session.run(&format!("SELECT pg_advisory_lock_shared('{lock}'::bigint); COMMIT")).map(|()| Ok(start))
}

fn take_alone(session: &mut Session, lock: i64) -> Result<Attempt, Fault> {
    let start = Lease::prepare(session)?;
    if session.query("SELECT WHERE pg_try_advisory_lock($1)", &[&lock])?.is_empty() {
        return session.run("RESET idle_session_timeout").map(|()| Err(None));
    }
    Ok(Ok(start))
}

/// A holder that is not known to be of our owner. One with a name comes first.
fn rival(session: &mut Session, lock: i64, us: &Holder) -> Result<Option<Option<Holder>>, Fault> {
    let holders = holders(session, Some(lock))?.into_iter().map(|(_, holder)| holder);
    let rivals = holders.filter(|holder| holder.as_ref().is_none_or(|holder| holder.owner != us.owner));
    Ok(rivals.min_by_key(|holder| holder.as_ref().map_or(jiff::Timestamp::MAX, |holder| holder.since)))
}

/// Each session that has an advisory lock, with its row if it has one.
fn holders(session: &mut Session, lock: Option<i64>) -> Result<Vec<(i64, Option<Holder>)>, Fault> {
    let query = "
        SELECT lock, holder FROM (
            SELECT (classid::bigint << 32) | objid::bigint AS lock, pid AS backend FROM pg_locks
            WHERE locktype = 'advisory' AND objsubid = 1 AND granted
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        ) AS held LEFT JOIN onrecord.holders USING (lock, backend) WHERE $1::bigint IS NULL OR lock = $1";
    let rows = session.query(query, &[&lock])?.into_iter();
    rows.map(|row| Ok((row.try_get(0)?, row.try_get::<_, Option<Json<_>>>(1)?.map(|Json(holder)| holder))))
        .collect()
}
