//! What a process of the `onrecord` binary tells the round that started it: one JSON object a line, on its stdout.

use serde::{Deserialize, Serialize};

/// Before the command, it asks for these lines.
pub const STATUS_FLAG: &str = "--report-status";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum ProxyStatus {
    /// A proxy would start with these arguments, and take this lock.
    Checked {
        lock: Option<String>,
    },
    Waiting {
        lock: String,
        holder: String,
    },
    /// It has the lock, until the end of its input.
    Holding,
    Listening {
        url: String,
    },
    /// Why it exits.
    Failed {
        message: String,
    },
}
