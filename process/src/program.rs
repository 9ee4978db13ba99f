//! What to start, where, and with which environment.

use std::ffi::OsString;
use std::path::PathBuf;

use tokio::process::Command;

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Its name or path, and then its arguments.
    pub words: Vec<OsString>,
    /// `None` is this process's own.
    pub folder: Option<PathBuf>,
    pub variables: Vec<(OsString, OsString)>,
    /// Whether it gets only `variables`. Otherwise it also gets this process's, but for the [`flag_variables`].
    pub has_own_environment: bool,
}

impl Program {
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// The first word, for messages.
    pub fn name(&self) -> String {
        self.words.first().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
    }

    /// The command that runs `executable` in the first word's place.
    pub(crate) fn command(&self, executable: OsString) -> Command {
        let mut command = Command::new(executable);
        command.args(self.words.iter().skip(1));
        if self.has_own_environment {
            command.env_clear();
        }
        for name in flag_variables() {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }
}

/// The variables in this environment that stand for flags. They are meant for this process, and may hold secrets.
pub fn flag_variables() -> impl Iterator<Item = OsString> {
    let is_flag = |name: &str| {
        name.strip_prefix("ONRECORD_")
            .is_some_and(|rest| !matches!(rest, "HOME" | "RUN" | "TURN" | "PREFIX" | "ROUND_DIR"))
    };
    std::env::vars_os().map(|(name, _)| name).filter(move |name| name.to_str().is_some_and(is_flag))
}
