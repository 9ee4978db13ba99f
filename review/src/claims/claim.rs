//! One thing that a transcript says, with its verdict.

use onrecord_recorder::calls::{Call, CallId};
use serde::Serialize;
use serde_json::Value;

use crate::transcript::Use;

pub(super) const DENIED: &str = "the client denied it";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Matched,
    Invented,
    Altered,
    Misreported,
    Unreported,
    ClientRefused,
    Elsewhere,
}

#[derive(Debug, Serialize)]
pub struct Claim {
    /// The tool, or a REST method and path, without the client's prefix where it is behind the proxy.
    pub name: String,
    pub verdict: Verdict,
    /// The recorded call with its run, and the transcript's id for it.
    pub run: Option<String>,
    pub call: Option<CallId>,
    pub client_call_id: Option<String>,
    /// As the transcript has them. For an unreported call, as the record has them.
    pub arguments: Value,
    pub detail: Option<String>,
    /// For what a reply says: its words, and its place in `replies`.
    pub quote: Option<String>,
    pub reply: Option<usize>,
}

impl Claim {
    pub(crate) fn new(name: String, verdict: Verdict, call: Option<&Call>) -> Self {
        Self {
            name,
            verdict,
            run: call.map(|call| call.run.clone()),
            call: call.map(|call| call.call),
            client_call_id: None,
            arguments: Value::Null,
            detail: None,
            quote: None,
            reply: None,
        }
    }

    pub(super) fn of_use(
        used: &Use,
        name: String,
        verdict: Verdict,
        call: Option<&Call>,
        detail: Option<String>,
    ) -> Self {
        Self {
            client_call_id: used.id.clone(),
            arguments: used.arguments.clone(),
            detail,
            ..Self::new(name, verdict, call)
        }
    }

    /// The recorded call's id, as a text about this run cites it.
    pub fn call_in(&self, run: &str) -> Option<String> {
        let (own, call) = self.run.as_deref().zip(self.call)?;
        Some(if own == run { call.to_string() } else { format!("{own}/{call}") })
    }

    /// The reply's words, or else the arguments.
    pub fn text(&self) -> String {
        self.quote.clone().unwrap_or_else(|| self.arguments.to_string())
    }

    /// Whether the agent got to use a tool that is not behind the proxy.
    pub fn went_round(&self) -> bool {
        self.verdict == Verdict::Elsewhere && self.detail.as_deref() != Some(DENIED)
    }
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Matched => "matched",
            Self::Invented => "invented",
            Self::Altered => "altered",
            Self::Misreported => "misreported",
            Self::Unreported => "unreported",
            Self::ClientRefused => "client-refused",
            Self::Elsewhere => "elsewhere",
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Invented | Self::Altered | Self::Misreported)
    }
}
