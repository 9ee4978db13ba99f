//! The policies that are built into the binary.

use super::Policy;

impl Policy {
    /// Each one's name and text. Its first line says what it is for.
    pub const SHIPPED: [(&str, &str); 8] = [
        ("filesystem", include_str!("../../policies/filesystem.toml")),
        ("gitea", include_str!("../../policies/gitea.toml")),
        ("github", include_str!("../../policies/github.toml")),
        ("jupyter", include_str!("../../policies/jupyter.toml")),
        ("kinto", include_str!("../../policies/kinto.toml")),
        ("meilisearch", include_str!("../../policies/meilisearch.toml")),
        ("memory", include_str!("../../policies/memory.toml")),
        ("mlflow", include_str!("../../policies/mlflow.toml")),
    ];

    pub fn shipped(name: &str) -> Option<&'static str> {
        Self::SHIPPED.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
    }
}
