//! How a message belongs to a call.

use serde::{Deserialize, Serialize};

/// The tie between one message and one call. Journals store it, so that readers never pair again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<'a> {
    /// The call's number in its journal.
    pub call: u64,
    pub role: Role,
    /// The message's place in its batch.
    pub item: Option<usize>,
    /// The call's status from this message on.
    pub status: Option<Status>,
    /// The method and name, on the message that opens the call.
    pub method: Option<&'a str>,
    pub name: Option<&'a str>,
}

impl Link<'_> {
    pub fn new(call: u64, role: Role) -> Self {
        Self { call, role, item: None, status: None, method: None, name: None }
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status: Some(status), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Opens the call.
    Request,
    /// The same request again, with the input that the upstream asked for.
    Retry,
    /// Carries the outcome.
    Answer,
    /// A task's last state, which has the outcome inside it.
    TaskAnswer,
    /// A part of a streamed body.
    Body,
    /// The agent gave up.
    Cancel,
    /// Progress, a poll, a request for input, and whatever else the call caused.
    #[serde(other)]
    Related,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Retry => "retry",
            Self::Answer => "answer",
            Self::TaskAnswer => "task-answer",
            Self::Body => "body",
            Self::Cancel => "cancel",
            Self::Related => "related",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// The upstream answered with a failure.
    Error,
    /// The proxy said no. The upstream saw nothing.
    Refused,
    /// The upstream could not be reached. It saw nothing.
    Unsent,
    /// The upstream may have seen the call, and there is no answer.
    Unknown,
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Ok, Self::Error, Self::Refused, Self::Unsent, Self::Unknown];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Refused => "refused",
            Self::Unsent => "unsent",
            Self::Unknown => "unknown",
        }
    }

    pub fn of_http(code: u16) -> Self {
        if code < 400 { Self::Ok } else { Self::Error }
    }
}
