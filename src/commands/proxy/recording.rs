//! The flags that say how a run is recorded.

use std::env;
use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Context, Result};
use onrecord_proxy::{Pipeline, Remote};
use onrecord_recorder::journal::{self, Door, Header, Journal};
use onrecord_recorder::redact::{MIN_DECLARED_LENGTH, Pattern, Redactor};
use onrecord_recorder::{Home, RunId};

use super::naming::server_name;
use super::remote::secret_from;
use crate::values;

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub(super) struct RecordArgs {
    /// Record into this run, which other servers may share [default: a new run]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
    /// The server's name in the record [default: from its command or URL]
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Label the run
    #[arg(long, value_name = "KEY=VALUE", value_parser = values::tag)]
    tag: Vec<(String, String)>,
    /// Have each message on disk before it is passed on, so that the record survives power loss
    #[arg(long)]
    sync: bool,
    /// Also redact what matches this
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new)]
    redact: Vec<Pattern>,
    /// The variable that holds the upstream's credential
    #[arg(long, value_name = "VAR")]
    credential_env: Option<String>,
    /// Refuse larger MCP messages, and record only the start of larger REST bodies
    #[arg(long, value_name = "SIZE", value_parser = values::size, default_value = "64MiB")]
    max_message: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Upstream<'a> {
    Command(&'a [OsString]),
    Remote(&'a Remote),
}

impl RecordArgs {
    pub(super) fn redactor(&self, home: &Home) -> Result<Redactor> {
        let redactor = Redactor::new(home.fingerprint_key()?, self.redact.clone());
        redactor.declare_environment(
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())),
        );
        if let Some(variable) = &self.credential_env {
            let credential = secret_from(variable).context("--credential-env")?;
            if credential.len() < MIN_DECLARED_LENGTH {
                tracing::warn!(
                    "{variable} is shorter than {MIN_DECLARED_LENGTH} characters, and is not redacted"
                );
            }
            redactor.declare_header(&credential);
        }
        Ok(redactor)
    }

    /// Starts this process's journal.
    pub(super) fn start(
        &self,
        home: &Home,
        door: Door,
        upstream: Upstream<'_>,
        redactor: Redactor,
    ) -> Result<Arc<Pipeline>> {
        let id = self.run.clone().map_or_else(RunId::fresh, Ok)?;
        let described = upstream.describe();
        let default_name = match upstream {
            Upstream::Command(_) => server_name(&redactor.command(&described.command)),
            Upstream::Remote(remote) => remote.authority().to_owned(),
        };
        let header = Header {
            run: id.to_string(),
            server: self.server.clone().unwrap_or(default_name),
            door,
            owner: id.to_string(),
            tags: self.tag.iter().cloned().collect(),
            // Claude Code names its conversation only to the processes that it starts.
            conversation: env::var("CLAUDE_CODE_SESSION_ID")
                .ok()
                .filter(|_| matches!(upstream, Upstream::Command(_))),
            upstream: described,
        };
        let journal = Journal::create(&home.run(&id), header, redactor, self.sync)?;
        tracing::info!("recording run {id} in {}", journal.path().display());
        Ok(Arc::new(Pipeline::new(journal, self.max_message.try_into().unwrap_or(usize::MAX))))
    }
}

impl Upstream<'_> {
    fn describe(self) -> journal::Upstream {
        match self {
            Self::Command(command) => journal::Upstream {
                command: command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
                directory: env::current_dir().ok().map(|directory| directory.to_string_lossy().into_owned()),
                ..Default::default()
            },
            Self::Remote(remote) => journal::Upstream {
                url: Some(remote.url().to_owned()),
                headers: remote.own_header_names(),
                ..Default::default()
            },
        }
    }
}
