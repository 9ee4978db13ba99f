//! The ledger, locks, seats and fingerprint key in PostgreSQL, for proxies on several machines.
//!
//! Every call blocks its thread, for a bounded time. The connections live on a thread of their own, so that a lock's
//! heartbeat goes on whatever its holder does.

mod address;
mod lease;
mod ledger;
mod locks;
mod pool;
mod schema;
mod seats;
mod session;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

pub use address::Address;
pub(crate) use lease::Lease;
pub(crate) use locks::AdvisoryLocks;
use pool::Pool;
use session::{Connector, Fault};

use crate::Ledger;
use crate::locks::Locks;
use crate::seats::Seats;

/// The variable that stands in for `--store`.
pub const STORE_VARIABLE: &str = "ONRECORD_STORE";

/// The longest wait for a free connection, for a new one, and for each statement.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// None of these quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store's URL (--store or ONRECORD_STORE) {0}")]
    Url(&'static str),
    #[error("the store at {place}: {cause}")]
    Unusable { place: String, cause: String },
}

#[derive(Clone)]
pub struct Database {
    pool: Arc<Pool>,
    locks: Arc<AdvisoryLocks>,
}

impl Database {
    /// Connects, and creates the schema if there is none. `roots` is the text of the address's `root_file`, and
    /// `new_key` becomes the fingerprint key of a new store.
    pub fn open(address: &Address, roots: Option<&str>, new_key: [u8; 32]) -> Result<Self, Error> {
        let pool = Connector::new(address, roots).and_then(|connector| Pool::open(connector, new_key));
        let pool = Arc::new(pool.map_err(|fault| fault.at(&address.place))?);
        Ok(Self { locks: Arc::new(AdvisoryLocks::new(Arc::clone(&pool))), pool })
    }

    pub fn fingerprint_key(&self) -> [u8; 32] {
        self.pool.key
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::in_store(Box::new(self.clone()))
    }

    pub fn seats(&self) -> Seats {
        Seats(Arc::new(self.clone()))
    }

    pub fn locks(&self) -> Locks {
        Locks::advisory(Arc::clone(&self.locks))
    }
}

/// The number of an advisory lock. All processes must agree on it, so it is a part of the store's format.
fn lock_id(purpose: &str, name: &str) -> i64 {
    let digest = Sha256::digest(format!("onrecord\0{purpose}\0{name}"));
    digest[..8].iter().fold(0, |id, &byte| (id << 8) | i64::from(byte))
}

/// The statements that start a transaction and wait until no other has this lock. At a stricter level of isolation,
/// it would not see what the one before it wrote.
fn begin_alone(lock: i64) -> String {
    format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock('{lock}'::bigint)")
}
