//! What a sweep asks of the proxy.

use serde_json::Value;

use crate::{Answer, OwnRequest};

/// The way to the upstream, through a guard that has the sweep's ledger and rules.
pub trait Connection {
    fn tools(&self) -> impl Future<Output = Result<Vec<Value>, String>>;

    fn ask(&self, request: &OwnRequest) -> impl Future<Output = Answer>;

    /// Makes the requests that follow this owner's.
    fn act_for(&self, owner: &str);

    /// Adds a line to the sweep's record.
    fn note(&self, text: &str);
}
