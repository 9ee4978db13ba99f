//! What `--guard` names: a policy, or a way to guess one from what the upstream shows.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::auto::{self, RestGuesser};
use crate::{Policy, PolicyError};

#[derive(Clone, Debug)]
pub enum Rules {
    Fixed(Arc<Policy>),
    /// Written by this function from the tool list.
    FromTools(fn(&[Value]) -> String),
    /// Written for each request.
    Rest(Arc<RestGuesser>),
}

#[derive(Debug, thiserror::Error)]
pub enum RulesError {
    #[error("cannot read the policy {name} (`onrecord policy list` names the shipped ones)")]
    Unreadable { name: String, source: io::Error },
    #[error(transparent)]
    Invalid(#[from] PolicyError),
}

impl Rules {
    /// Whether `name` stands for no file.
    pub fn is_built_in(name: &str) -> bool {
        matches!(name, "auto" | "read-only") || Policy::shipped(name).is_some()
    }

    /// `rest_base` is the path in a REST API's URL, and `None` for an MCP server. `read` gives a file's text.
    pub fn named(
        name: &str,
        rest_base: Option<&str>,
        read: impl FnOnce(&Path) -> io::Result<String>,
    ) -> Result<Self, RulesError> {
        let text = match (name, rest_base) {
            ("auto", None) => return Ok(Self::FromTools(auto::for_tools)),
            ("auto", Some(base)) => return Ok(Self::Rest(RestGuesser::new(base, None).into())),
            ("read-only", None) => return Ok(Self::FromTools(auto::read_only)),
            ("read-only", Some(_)) => auto::read_only(&[]),
            _ => match Policy::shipped(name) {
                Some(text) => text.to_owned(),
                None => read(Path::new(name))
                    .map_err(|source| RulesError::Unreadable { name: name.to_owned(), source })?,
            },
        };
        Ok(Policy::parse(name, &text)?.into())
    }

    /// Whether the policy depends on the tool list.
    pub fn needs_tools(&self) -> bool {
        matches!(self, Self::FromTools(_))
    }

    /// The policy for an upstream with these tools. A guess about a REST API has none for all requests.
    pub fn policy(&self, tools: &[Value]) -> Result<Arc<Policy>, PolicyError> {
        let text = match self {
            Self::Fixed(policy) => return Ok(Arc::clone(policy)),
            Self::FromTools(write) => write(tools),
            Self::Rest(_) => return Ok(Arc::default()),
        };
        Policy::parse("auto", &text).map(Arc::new)
    }
}

impl From<Policy> for Rules {
    fn from(policy: Policy) -> Self {
        Self::Fixed(Arc::new(policy))
    }
}
