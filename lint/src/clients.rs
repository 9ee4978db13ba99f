//! What each client cuts and refuses. The facts are in `clients.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

/// Clients that break on the same faults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Anthropic,
    OpenAi,
    Gemini,
    VsCode,
    Cursor,
    #[default]
    Custom,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Client {
    pub id: String,
    pub title: String,
    pub(crate) family: Family,
    names: Vec<String>,
    last_version: Option<Vec<u64>>,
    pub instructions: Option<usize>,
    pub description: Option<usize>,
    pub schema_bytes: Option<usize>,
    pub name: Option<usize>,
    /// What it puts before a tool's name.
    pub(crate) prefix: String,
    pub tools: Option<usize>,
    pub as_of: String,
    pub evidence: String,
    pub source: String,
}

#[derive(Default, Deserialize)]
struct File {
    client: Vec<Client>,
}

static CLIENTS: LazyLock<File> =
    LazyLock::new(|| toml::from_str(include_str!("../clients.toml")).unwrap_or_default());

impl Client {
    pub fn all() -> &'static [Self] {
        &CLIENTS.client
    }

    /// A limit of the user's own, for instructions and descriptions.
    pub fn with_limit(limit: usize) -> Self {
        Self {
            id: "custom".into(),
            title: "your limit".into(),
            instructions: Some(limit),
            description: Some(limit),
            ..Self::default()
        }
    }

    /// The profile for a session's `clientInfo`.
    pub(crate) fn recognise(name: &str, version: &str) -> Option<&'static Self> {
        let (name, version): (_, Vec<u64>) = (
            name.to_lowercase(),
            version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect(),
        );
        let fits = |client: &&Self| client.last_version.as_ref().is_none_or(|last| version <= *last);
        Self::all().iter().filter(fits).find(|client| client.names.iter().any(|known| name.contains(known)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_known_by_its_name_and_version() {
        let limit = |name, version| Client::recognise(name, version).map(|client| client.instructions);
        assert_eq!(
            [limit("claude-code", "2.1.84"), limit("claude-code", "2.1.296")],
            [Some(Some(2048)), Some(Some(4096))]
        );
        assert_eq!([limit("codex-mcp-client", "0.177.3"), limit("my-script", "1")], [Some(None), None]);
        assert!(
            Client::all()
                .iter()
                .all(|client| !client.as_of.is_empty() && client.source.starts_with("https://"))
        );
    }
}
