//! Who has a lock.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Holder {
    /// What is locked, in words that hold no secret.
    pub lock: String,
    pub owner: String,
    /// The run, machine and process that took it first.
    pub run: String,
    pub host: String,
    pub pid: u32,
    pub since: Timestamp,
}

impl Holder {
    pub fn this_process(owner: &str, run: &str) -> Self {
        let host = gethostname::gethostname().to_string_lossy().into_owned();
        Self { owner: owner.into(), run: run.into(), host, pid: std::process::id(), ..Self::default() }
    }
}
