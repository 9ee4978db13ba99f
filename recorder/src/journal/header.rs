//! The first line of a journal: who talked to what.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::redact::Redactor;

/// The version of the journal format that this build writes, and the newest that it reads.
pub const FORMAT: u64 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Door {
    #[default]
    Mcp,
    Rest,
}

impl Door {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Rest => "rest",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub run: String,
    pub server: String,
    pub door: Door,
    pub owner: String,
    pub tags: BTreeMap<String, String>,
    pub upstream: Upstream,
    /// The conversation that the client named in the proxy's environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The policy in force, as `--guard` named it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Upstream {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The names of the headers that the proxy sends in place of the agent's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
}

impl Header {
    pub(super) fn redacted(mut self, redactor: &Redactor) -> Self {
        self.upstream.command = redactor.command(&self.upstream.command);
        let Upstream { directory, url, .. } = &mut self.upstream;
        for text in self.tags.values_mut().chain(directory).chain(url).chain([&mut self.server]) {
            *text = redactor.text(text).into_owned();
        }
        self
    }
}
