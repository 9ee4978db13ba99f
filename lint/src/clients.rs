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
    Meta,
    #[default]
    Custom,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Client {
    pub id: String,
    /// Other ids that `--client` takes for it.
    aliases: Vec<String>,
    pub title: String,
    pub(crate) family: Family,
    names: Vec<String>,
    last_version: Option<Vec<u64>>,
    /// Empty where that is not known.
    pub(crate) defers: String,
    pub instructions: Option<usize>,
    /// Whether it shows only their first line, and the rest once a search has loaded the server's tools.
    pub(crate) previews_instructions: bool,
    pub description: Option<usize>,
    pub schema_bytes: Option<usize>,
    pub(crate) schema_levels: Option<usize>,
    pub name: Option<usize>,
    pub(crate) refuses_leading_digit: bool,
    /// What it puts before a tool's name.
    pub(crate) prefix: String,
    pub tools: Option<usize>,
    pub(crate) result: Option<ResultLimit>,
    /// What it adds to every tool's schema for its own use, and sends on to the server.
    pub(crate) added_arguments: Vec<String>,
    pub as_of: String,
    pub evidence: String,
    pub source: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResultLimit {
    pub(crate) limit: usize,
    pub(crate) keeps: Kept,
}

/// What the model gets of a longer result.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kept {
    /// The path of a file that holds it, and a preview.
    Path,
    /// Its start and its end, if it is one text block.
    Ends,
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

    pub fn named(id: &str) -> Option<&'static Self> {
        Self::all().iter().find(|client| client.id == id || client.aliases.iter().any(|alias| alias == id))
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

    /// The profiles that a session's `clientInfo` may stand for. It does not show how the client is set up.
    pub(crate) fn recognise(name: &str, version: &str) -> Vec<&'static Self> {
        let (name, version): (_, Vec<u64>) = (
            name.to_lowercase(),
            version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect(),
        );
        let fits = |client: &&Self| client.last_version.as_ref().is_none_or(|last| version <= *last);
        let is_named = |client: &&Self| client.names.iter().any(|known| name.contains(known));
        let Some(first) = Self::all().iter().filter(fits).find(is_named) else { return Vec::new() };
        let is_same_release =
            |client: &&Self| client.names == first.names && client.last_version == first.last_version;
        Self::all().iter().filter(is_same_release).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_known_by_its_name_and_version() {
        let ids = |name, version| -> Vec<_> {
            Client::recognise(name, version).iter().map(|client| &*client.id).collect()
        };
        assert_eq!(ids("claude-code", "2.1.84"), ["claude-code-2.1.295"]);
        assert_eq!(ids("claude-code", "2.1.296"), ["claude-code"]);
        assert_eq!(ids("codex-mcp-client", "0.177.3"), ["codex", "codex-deferred"]);
        assert_eq!(ids("my-script", "1"), [""; 0]);
        assert_eq!(Client::named("claude-code-tool-search").unwrap().description, Some(16384));
        assert!(
            Client::all()
                .iter()
                .all(|client| !client.as_of.is_empty() && client.source.starts_with("https://"))
        );
    }
}
