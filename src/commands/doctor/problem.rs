//! One thing that is wrong, with its cure.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub(super) struct Problem {
    pub(super) code: &'static str,
    #[serde(skip)]
    pub(super) status: Status,
    pub(super) message: String,
    pub(super) fix: String,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Status {
    NotWrapped,
    Disabled,
    Ok,
    Warning,
    Undecided,
    Failed,
}

impl Problem {
    pub(super) fn new(code: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code, status: Status::Failed, message: message.into(), fix: fix.into() }
    }

    pub(super) fn only(self, status: Status) -> Self {
        Self { status, ..self }
    }
}
