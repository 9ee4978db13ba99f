//! How a condition came out.

use serde::{Deserialize, Serialize};

use crate::Ruling;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Fail,
    NotReached,
    /// Its judge gave no verdict that counts, or its expression failed.
    Undecided,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expectation {
    pub id: String,
    pub description: Option<String>,
    pub outcome: Outcome,
    /// What is behind a failure, where that can be told: call ids, the texts of replies, and the names of claims.
    pub calls: Vec<String>,
    pub replies: Vec<String>,
    pub claims: Vec<String>,
    pub ruling: Option<Ruling>,
    /// Why its expression could not be decided.
    pub fault: Option<String>,
}

impl Expectation {
    /// A few words on what is behind its outcome.
    pub fn detail(&self) -> Option<String> {
        let quoted = |text: &String| format!("\"{}\"", text.chars().take(120).collect::<String>());
        let listed = |what: &str, items: &[String]| {
            (!items.is_empty()).then(|| format!("{what} {}", items.join(", ")))
        };
        let of_judge = self.ruling.as_ref().and_then(|ruling| match (&ruling.doubt, ruling.verdict) {
            (_, None) => ruling.reason.clone(),
            (Some(doubt), _) => Some(doubt.clone()),
            (None, Some(_)) => ruling.quote.as_ref().map(quoted),
        });
        self.fault
            .clone()
            .or(of_judge)
            .or_else(|| self.replies.first().map(quoted))
            .or_else(|| listed("call", &self.calls))
            .or_else(|| listed("claim of", &self.claims))
    }
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::NotReached => "not-reached",
            Self::Undecided => "undecided",
        }
    }
}
