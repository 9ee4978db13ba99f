//! The ledger, locks, seats and fingerprint key in PostgreSQL, for proxies on several machines.
//!
//! Every call blocks its thread, for a bounded time. The connections live on a thread of their own, so that a lock's
//! heartbeat goes on whatever its holder does.

mod address;
mod advisory;
mod error;
mod lease;
mod ledger;
mod locks;
mod pool;
mod rows;
mod schema;
mod seats;
mod session;
mod table;
mod tls;

use std::sync::Arc;

pub use address::Address;
use advisory::{begin_alone, lock_id};
pub use error::Error;
use error::Fault;
pub(crate) use lease::Lease;
pub(crate) use locks::AdvisoryLocks;
use pool::Pool;
use session::Connector;
pub use session::TIMEOUT;

use crate::Ledger;
use crate::locks::Locks;
use crate::seats::Seats;

/// The variable that stands in for `--store`.
pub const STORE_VARIABLE: &str = "ONRECORD_STORE";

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
