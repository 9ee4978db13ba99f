//! The proxy's part around one run: locks, sweeps, listeners and the client's config.
//!
//! Each is a process of the `onrecord` binary with the server's own arguments, so they cannot mean two things.

use std::collections::BTreeMap;
use std::time::Duration;

use onrecord_process::{Child, Pipes};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::ChildStdin;
use tokio::time::timeout;

use super::Director;
use crate::Slot;
use crate::command::{Launch, STORE, read_end};
use crate::plan::Server;

const START_TIME: Duration = Duration::from_secs(60);
const SWEEP_TIME: Duration = Duration::from_secs(600);
/// More than a listener's own `--drain`.
const STOP_TIME: Duration = Duration::from_secs(12);

/// What one run adds to each server's arguments.
#[derive(Default)]
pub(super) struct Part {
    pub(super) flags: Vec<String>,
    pub(super) prefix: String,
}

/// It ends when this is dropped.
pub(super) struct Helper {
    group: Child,
    _input: ChildStdin,
}

impl Helper {
    pub(super) async fn stop(mut self) {
        self.group.signal(onrecord_process::Signal::TERMINATE);
        _ = timeout(STOP_TIME, self.group.wait()).await;
    }
}

impl Director<'_> {
    /// The name of the server's lock, if it takes one.
    pub(super) async fn check(&self, server: &Server) -> Result<Option<String>, String> {
        let part = Part { prefix: "prefix-".into(), ..Part::default() };
        let ended = self.launch(&["round-step", "check"], server, &part).run(b"", START_TIME).await;
        match &ended.failure {
            None => Ok(Some(ended.printed().trim().to_owned()).filter(|lock| !lock.is_empty())),
            Some(failure) => Err(complaint(&String::from_utf8_lossy(&ended.errors))
                .unwrap_or_else(|| format!("onrecord {failure}"))),
        }
    }

    /// Waits for as long as it takes. All rounds take locks in one order, so none waits for another in a ring.
    pub(super) async fn take_locks(&self, slot: &Slot, part: &Part) -> Result<Vec<Helper>, String> {
        let mut holders = Vec::new();
        for server in self.locks_of(slot).into_values() {
            holders.push(self.start(&["round-step", "hold"], server, part, "holding ").await?.0);
        }
        Ok(holders)
    }

    /// Removes what ended runs of rounds have left. Returns what it could not do.
    pub(super) async fn sweep(&self, slot: &Slot, part: &Part) -> Vec<String> {
        let mut warnings = Vec::new();
        for server in self.plan.servers_of(slot).filter(|_| self.plan.sweeps) {
            let ended = self.launch(&["round-step", "sweep"], server, part).run(b"", SWEEP_TIME).await;
            if let Some(failure) = &ended.failure {
                let why =
                    complaint(&String::from_utf8_lossy(&ended.errors)).unwrap_or_else(|| failure.clone());
                warnings.push(format!("the sweep of {}: {why}", server.name));
            }
        }
        warnings
    }

    /// With its URL.
    pub(super) async fn listen(&self, server: &Server, part: &Part) -> Result<(Helper, String), String> {
        let started = timeout(START_TIME, self.start(&[], server, part, "listening on ")).await;
        started
            .unwrap_or_else(|_| Err(format!("the proxy for {} did not start in {START_TIME:?}", server.name)))
    }

    /// An entry of `mcpServers` that the agent starts. Some clients pass on no variable but those in `env`.
    pub(super) fn config_entry(&self, server: &Server, part: &Part) -> Value {
        let words: Vec<_> = self
            .launch(&[], server, part)
            .words
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let needed = server.secrets().variables.into_iter().chain([STORE.to_owned()]);
        let env: BTreeMap<_, _> =
            needed.filter_map(|name| Some((name.clone(), self.variable(&name)?))).collect();
        json!({"command": words.first(), "args": words.get(1..), "env": env})
    }

    fn variable(&self, name: &str) -> Option<String> {
        if name == STORE { self.home.store().map(Into::into) } else { std::env::var(name).ok() }
    }

    fn launch(&self, step: &[&str], server: &Server, part: &Part) -> Launch {
        let folder = self.plan.folder();
        let mut words = vec![
            self.program.clone().into(),
            "--home".into(),
            self.home.path().into(),
            "--directory".into(),
            folder.into(),
        ];
        words.extend(step.iter().map(Into::into));
        words.extend(server.arguments_with(&part.flags, &part.prefix).into_iter().map(Into::into));
        let launch = Launch { words, folder: folder.to_owned(), variables: Vec::new() };
        self.variable(STORE).into_iter().fold(launch, |launch, store| launch.with(STORE, store))
    }

    /// Starts a process, and waits for the line in which it says that it is ready. Returns the rest of that line.
    async fn start(
        &self,
        step: &[&str],
        server: &Server,
        part: &Part,
        sign: &str,
    ) -> Result<(Helper, String), String> {
        let failed = |why: String| format!("the proxy for {} did not start: {why}", server.name);
        let (group, Pipes { input, errors, .. }) = self.launch(step, server, part).start().map_err(failed)?;
        let (mut errors, mut said) = (BufReader::new(errors), String::new());
        while let Some(line) = next_line(&mut errors).await {
            match line.strip_prefix("onrecord: ") {
                Some(own) if own.starts_with(sign) => {
                    tokio::spawn(async move { read_end(errors, &mut Vec::new()).await });
                    return Ok((Helper { group, _input: input }, own[sign.len()..].trim().to_owned()));
                }
                Some(own) if own.starts_with("waiting for") => tracing::info!("{}", own.trim_end()),
                _ => said += &line,
            }
        }
        Err(failed(complaint(&said).unwrap_or_else(|| "it exited".into())))
    }
}

async fn next_line(stream: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    let mut line = Vec::new();
    stream.read_until(b'\n', &mut line).await.ok().filter(|count| *count > 0)?;
    Some(String::from_utf8_lossy(&line).into_owned())
}

/// The error in onrecord's stderr, without the usage that follows a wrong flag.
fn complaint(errors: &str) -> Option<String> {
    let (_, error) = errors.split_once("error: ")?;
    let lines = error.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    Some(lines.map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" "))
}
