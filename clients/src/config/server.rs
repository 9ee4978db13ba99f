//! One server in a client's config file.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Client, Invocation};

pub(crate) type Settings = Map<String, Value>;

/// The variable in which `wrap` leaves what `unwrap` needs. The proxy does not read it.
pub(crate) const NOTE: &str = "ONRECORD_WRAPPED";
/// How the variables start that `wrap` moves headers into.
pub(crate) const HEADER_PREFIX: &str = "ONRECORD_HEADER_";

#[derive(Clone, Debug)]
pub(crate) struct Server {
    pub(crate) client: Client,
    pub(crate) name: String,
    pub(crate) project: Option<PathBuf>,
    pub(crate) settings: Settings,
    /// The way to its settings in the file.
    pub(super) keys: Vec<String>,
}

impl Server {
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.settings.get(key)?.as_str()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.settings.get("env")?.get(name)?.as_str()
    }

    /// `cwd`, for the clients that have such a setting.
    pub(crate) fn chosen_directory(&self) -> Option<&str> {
        if matches!(self.client, Client::ClaudeDesktop | Client::ClaudeCode) {
            None
        } else {
            self.text("cwd")
        }
    }

    /// The proxy's arguments, if this server is wrapped, be it by hand.
    pub(crate) fn invocation(&self) -> Option<Invocation> {
        let is_ours = Path::new(self.text("command")?).file_stem().is_some_and(|stem| stem == "onrecord");
        if !is_ours && self.variable(NOTE).is_none() {
            return None;
        }
        Invocation::read(strings(self.settings.get("args"))?)
    }

    /// Its name, with its project if it has one.
    pub(crate) fn label(&self) -> String {
        let name = &self.name;
        self.project
            .as_ref()
            .map_or_else(|| name.clone(), |project| format!("{name} ({})", project.display()))
    }
}

/// A list of strings, which is empty if it is missing. `None` for anything else.
pub(crate) fn strings(list: Option<&Value>) -> Option<Vec<String>> {
    let Some(list) = list else { return Some(Vec::new()) };
    list.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

#[cfg(test)]
impl Server {
    pub(crate) fn sample(client: Client, settings: Value) -> Self {
        let settings = settings.as_object().unwrap().clone();
        Self { client, name: "shop".into(), project: None, settings, keys: Vec::new() }
    }
}
