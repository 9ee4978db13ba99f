//! How a client starts a server: with which arguments and variables, and in which folder.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use onrecord_recorder::read_text;
use serde_json::Value;

use super::problem::Problem;
use super::variables::Expander;
use crate::config::{Client, Invocation, SHORT_PATH, Server, strings};

/// What Claude Desktop and Codex pass on of their own environment.
#[cfg(not(windows))]
const BASIC: &[&str] = &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
#[cfg(windows)]
const BASIC: &[&str] = &[
    "APPDATA",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];
const BASIC_TO_CODEX: [&str; 4] = ["LANG", "LC_ALL", "TMPDIR", "TZ"];
/// Gemini CLI withholds the variables with these in their names.
const WITHHELD_BY_GEMINI: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "AUTH", "CREDENTIAL", "PRIVATE"];

pub(super) struct Launch {
    pub(super) binary: String,
    pub(super) invocation: Invocation,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) directory: PathBuf,
}

impl Launch {
    pub(super) fn new(server: &Server, mut invocation: Invocation) -> Result<Self, Vec<Problem>> {
        let mut expander =
            Expander::new(server, |name| if is_ours(name) { None } else { env::var(name).ok() });
        let binary = expander.expand(server.text("command").unwrap_or_default());
        for word in invocation.flags.iter_mut().chain(&mut invocation.command) {
            *word = expander.expand(word);
        }
        let mut directory = match server.client {
            Client::ClaudeDesktop => PathBuf::from("/"),
            _ => server.project.clone().or_else(|| env::current_dir().ok()).unwrap_or_default(),
        };
        let mut environment = inherited(server);
        if matches!(server.client, Client::Cursor | Client::Vscode)
            && let Some(file) = server.text("envFile")
        {
            let file = directory.join(expander.expand(file));
            if expander.problems.is_empty() {
                environment.extend(read_variables(&file).map_err(|problem| vec![problem])?);
            }
        }
        directory.extend(server.chosen_directory().map(|chosen| expander.expand(chosen)));
        for (name, value) in server.settings.get("env").and_then(Value::as_object).into_iter().flatten() {
            match value {
                Value::Null => environment.remove(name),
                Value::String(text) => environment.insert(name.clone(), expander.expand(text)),
                other => environment.insert(name.clone(), other.to_string()),
            };
        }
        if !expander.problems.is_empty() {
            return Err(expander.problems);
        }
        Ok(Self { binary, invocation, environment, directory })
    }

    /// A flag's value, or that of the variable which stands in for it.
    pub(super) fn setting(&self, flag: &str, variable: &str) -> Option<&str> {
        self.invocation.value(flag).or_else(|| self.environment.get(variable).map(String::as_str))
    }

    pub(super) fn find(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.environment.get("PATH"), &self.directory).ok()
    }
}

/// Those of this process would change what the proxy does, and the client does not have them.
fn is_ours(name: &str) -> bool {
    name.to_ascii_uppercase().starts_with("ONRECORD_")
}

fn inherited(server: &Server) -> BTreeMap<String, String> {
    let listed = strings(server.settings.get("env_vars")).unwrap_or_default();
    let is_passed_on = |name: &String| match server.client {
        Client::ClaudeDesktop => BASIC.contains(&&**name),
        Client::Codex => {
            BASIC.contains(&&**name) || BASIC_TO_CODEX.contains(&&**name) || listed.contains(name)
        }
        Client::Gemini => !WITHHELD_BY_GEMINI.iter().any(|word| name.to_ascii_uppercase().contains(word)),
        Client::ClaudeCode | Client::Cursor | Client::Vscode => true,
    };
    let own =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut variables: BTreeMap<_, _> = own
        .map(|(name, value)| (if cfg!(windows) { name.to_ascii_uppercase() } else { name }, value))
        .filter(|(name, _)| !is_ours(name) && is_passed_on(name))
        .collect();
    if cfg!(unix) && server.client == Client::ClaudeDesktop {
        variables.insert("PATH".into(), SHORT_PATH.into());
    }
    variables
}

/// The `NAME=VALUE` lines of an `envFile`.
fn read_variables(file: &Path) -> Result<Vec<(String, String)>, Problem> {
    let text = read_text(file).map_err(|error| {
        Problem::new(
            "missing-variable",
            format!("cannot read {}: {error}", file.display()),
            "mend its `envFile`",
        )
    })?;
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let pairs = lines.filter_map(|line| line.trim_start_matches("export ").split_once('='));
    Ok(pairs
        .map(|(name, value)| (name.trim().into(), value.trim().trim_matches(['"', '\'']).into()))
        .collect())
}
