//! A request that the proxy makes itself: a look, or a step of a sweep.

use std::fmt;

/// Arguments and bodies are JSON text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OwnRequest {
    Tool {
        name: String,
        arguments: String,
    },
    /// `target` is the upstream's path and query.
    Rest {
        method: String,
        target: String,
        body: Option<String>,
    },
}

impl OwnRequest {
    /// The same REST request with a last slash if it has none, and else without.
    pub(crate) fn with_other_ending(&self) -> Option<Self> {
        let Self::Rest { method, target, body } = self else { return None };
        let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let path = path.strip_suffix('/').map_or(format!("{path}/"), str::to_owned);
        Some(Self::Rest { method: method.clone(), target: path + query, body: body.clone() })
    }
}

impl fmt::Display for OwnRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tool { name, arguments } => write!(formatter, "{name} {arguments}"),
            Self::Rest { method, target, .. } => write!(formatter, "{method} {target}"),
        }
    }
}
