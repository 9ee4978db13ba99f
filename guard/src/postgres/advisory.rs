//! Numbering advisory locks, and waiting for one.

use sha2::{Digest, Sha256};

/// The number of an advisory lock. All processes must agree on it, so it is a part of the store's format.
pub(super) fn lock_id(purpose: &str, name: &str) -> i64 {
    let digest = Sha256::digest(format!("onrecord\0{purpose}\0{name}"));
    digest[..8].iter().fold(0, |id, &byte| (id << 8) | i64::from(byte))
}

/// The statements that start a transaction and wait until no other has this lock. At a stricter level of isolation,
/// it would not see what the one before it wrote.
pub(super) fn begin_alone(lock: i64) -> String {
    format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock('{lock}'::bigint)")
}
