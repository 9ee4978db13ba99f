//! A few connections, made when they are needed. One that fails is never used again, which is all that recovery takes.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::session::Session;
use super::{Connector, Error, Fault, TIMEOUT, schema};

/// Besides those that hold a lock.
const SIZE: usize = 4;
/// A firewall may have forgotten an older one.
const LONGEST_IDLE: Duration = Duration::from_secs(60);

pub(super) struct Pool {
    pub(super) connector: Connector,
    pub(super) key: [u8; 32],
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    resting: Vec<(Session, Instant)>,
    lent: usize,
}

/// The right to use one of the pool's connections. Unless it is given back, that connection leaves the pool.
pub(super) struct Loan<'a>(&'a Pool);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.state.lock().lent -= 1;
        self.0.returned.notify_one();
    }
}

impl Pool {
    pub(super) fn open(connector: Connector, new_key: [u8; 32]) -> Result<Self, Fault> {
        let mut session = connector.connect()?;
        schema::bring_up_to_date(&mut session, new_key)?;
        let key = schema::read_key(&mut session)?;
        let pool = Self { connector, key, state: Mutex::default(), returned: Condvar::new() };
        pool.give_back(session);
        Ok(pool)
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Session) -> Result<T, Fault>) -> Result<T, Error> {
        let (_loan, mut session) = self.borrow()?;
        let value = work(&mut session).map_err(|fault| self.failed(fault))?;
        self.give_back(session);
        Ok(value)
    }

    pub(super) fn borrow(&self) -> Result<(Loan<'_>, Session), Error> {
        let mut state = self.state.lock();
        self.returned.wait_while_for(&mut state, |state| state.lent == SIZE, TIMEOUT);
        if state.lent == SIZE {
            let fault = Fault(format!("no connection to it came free in {} s", TIMEOUT.as_secs()));
            return Err(fault.at(&self.connector.place));
        }
        state.lent += 1;
        state
            .resting
            .retain(|(session, since)| !session.client.is_closed() && since.elapsed() < LONGEST_IDLE);
        let rested = state.resting.pop().map(|(session, _)| session);
        drop(state);
        let loan = Loan(self);
        Ok((loan, rested.map_or_else(|| self.connect(), Ok).map_err(|fault| self.failed(fault))?))
    }

    /// The session must be in no transaction, and hold no lock.
    pub(super) fn give_back(&self, session: Session) {
        let mut state = self.state.lock();
        if state.resting.len() < SIZE {
            state.resting.push((session, Instant::now()));
        }
    }

    pub(super) fn failed(&self, fault: Fault) -> Error {
        self.close_resting();
        fault.at(&self.connector.place)
    }

    /// What silently broke one connection has likely broken the others.
    pub(super) fn close_resting(&self) {
        self.state.lock().resting.clear();
    }

    fn connect(&self) -> Result<Session, Fault> {
        let mut session = self.connector.connect()?;
        // Locks are named by fingerprints, so with another key this process would exclude nobody.
        if schema::read_key(&mut session)? != self.key {
            return Err(Fault(
                "it was replaced by a new store while this process ran; restart onrecord".into(),
            ));
        }
        Ok(session)
    }
}
