//! What to start, where, and with which environment.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;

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

    /// A line for the system's shell.
    pub fn in_shell(line: &str) -> Self {
        let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] };
        Self::new([shell, flag, line])
    }

    pub fn in_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// The first word, for messages.
    pub fn name(&self) -> String {
        self.words.first().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
    }

    /// For a program that is the user's from then on, such as a browser. It has no streams, and outlives this process.
    pub fn start_detached(&self) -> io::Result<()> {
        let mut command = self.command(self.first_word()?.clone());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
    }

    pub(crate) fn first_word(&self) -> io::Result<&OsString> {
        self.words.first().ok_or_else(|| io::Error::other("the command is empty"))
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
