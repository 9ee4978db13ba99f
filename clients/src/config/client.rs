//! The clients, and where each keeps its servers.

use std::path::{self, Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
    Gemini,
}

/// A config file, which need not exist.
#[derive(Clone, Debug)]
pub struct Place {
    pub(crate) path: PathBuf,
    /// The folder that it is for, unless it is the user's own.
    pub(crate) project: Option<PathBuf>,
}

impl Client {
    pub const ALL: [Self; 6] =
        [Self::ClaudeDesktop, Self::ClaudeCode, Self::Cursor, Self::Vscode, Self::Codex, Self::Gemini];

    /// Its name on the command line, and as an owner.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "claude-desktop",
            Self::ClaudeCode => "claude-code",
            Self::Cursor => "cursor",
            Self::Vscode => "vscode",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    /// Whether it may be started from the desktop, without the PATH that a shell sets up.
    pub(crate) fn is_desktop_app(self) -> bool {
        matches!(self, Self::ClaudeDesktop | Self::Cursor | Self::Vscode)
    }

    /// The file that the user chose, or else the user's own files and that of the current folder.
    pub(crate) fn places(self, chosen: Option<&Path>) -> Result<Vec<Place>> {
        let own = self.own_files();
        let is_own = |path: &Path| own.iter().any(|own| is_same_file(own, path));
        let place = |path: PathBuf| Place {
            project: if is_own(&path) { None } else { self.project_of(&path) },
            path,
        };
        if let Some(path) = chosen {
            return Ok(vec![place(path::absolute(path).context("--config")?)]);
        }
        let here =
            self.project_file().and_then(|file| path::absolute(file).ok()).filter(|path| !is_own(path));
        Ok(own.iter().cloned().chain(here).map(place).collect())
    }

    /// The keys that lead to a table of servers.
    pub(super) fn server_tables(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::Vscode => &[&["servers"], &["mcp", "servers"], &["mcpServers"]],
            Self::Codex => &[&["mcp_servers"]],
            _ => &[&["mcpServers"]],
        }
    }

    fn own_files(self) -> Vec<PathBuf> {
        let moved = |variable| env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let (home, settings) = (dirs::home_dir(), dirs::config_dir());
        let (folders, file): (Vec<_>, _) = match self {
            Self::ClaudeDesktop => (
                store_app_folders().into_iter().chain(settings).collect(),
                "Claude/claude_desktop_config.json",
            ),
            Self::ClaudeCode => (Vec::from_iter(moved("CLAUDE_CONFIG_DIR").or(home)), ".claude.json"),
            Self::Cursor => (Vec::from_iter(home), ".cursor/mcp.json"),
            Self::Vscode => (Vec::from_iter(settings), "Code/User/mcp.json"),
            Self::Codex => {
                (Vec::from_iter(moved("CODEX_HOME").or(home.map(|home| home.join(".codex")))), "config.toml")
            }
            Self::Gemini => (Vec::from_iter(moved("GEMINI_CLI_HOME").or(home)), ".gemini/settings.json"),
        };
        folders.iter().filter_map(|folder| path::absolute(folder.join(file)).ok()).collect()
    }

    fn project_file(self) -> Option<&'static Path> {
        let file = match self {
            Self::ClaudeDesktop => return None,
            Self::ClaudeCode => ".mcp.json",
            Self::Cursor => ".cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
        };
        Some(Path::new(file))
    }

    fn project_of(self, path: &Path) -> Option<PathBuf> {
        let file = self.project_file().filter(|file| path.ends_with(file))?;
        path.ancestors().nth(file.components().count()).map(Path::to_owned)
    }
}

impl fmt::Display for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other
        || fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}

/// Windows gives a packaged Claude Desktop a private copy of `%APPDATA%`.
fn store_app_folders() -> Vec<PathBuf> {
    let local = if cfg!(windows) { dirs::data_local_dir() } else { None };
    let packages = local.and_then(|local| fs::read_dir(local.join("Packages")).ok());
    let packages = packages.into_iter().flatten().flatten();
    packages
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join("LocalCache/Roaming"))
        .collect()
}
