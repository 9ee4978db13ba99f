//! One thing that is wrong, with how to fix it.

use std::path::Path;

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Problem {
    pub code: &'static str,
    #[serde(skip)]
    pub status: Status,
    pub message: String,
    pub fix: String,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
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

/// For a command that the user may paste.
pub(super) fn shell_word(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c));
    if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
