//! `onrecord doctor`

mod diagnosis;
mod inspection;
mod launch;
mod problem;
mod report;
mod trial;
mod variables;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use onrecord_recorder::redact::Redactor;
use onrecord_recorder::{Home, RunId};
use serde_json::json;

use super::Exit;
use super::clients::{Client, ConfigFile, Invocation, Place, Server, passing_redactor};
use crate::terminal::{self, Format};
use crate::values;
use diagnosis::Case;
use launch::Launch;
use problem::{Problem, Status};
use report::{FileReport, ServerReport};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whose servers [default: those in every client's own file, and in no project's]
    client: Option<Client>,
    /// The client's config file [default: the user's own, and that of the project in this folder]
    #[arg(long, value_name = "FILE", requires = "client")]
    config: Option<PathBuf>,
    /// How long a server may take over each answer
    #[arg(long, value_name = "TIME", value_parser = values::time, default_value = "30s")]
    timeout: Duration,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The global `--store`, which each server should then have too.
    #[arg(skip)]
    shared_store: Option<String>,
}

impl Args {
    pub(super) async fn run(mut self, home: &Home) -> Result<Exit> {
        self.shared_store = home.store().map(str::to_owned);
        // Dropping the work ends the server under trial, and deletes its run.
        let files = tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => bail!("interrupted"),
            files = self.check_files() => files?,
        };
        if self.format == Format::Json {
            terminal::unless_closed(terminal::print_json(&json!({"files": files})))?;
        }
        let is_checked = |server: &ServerReport| server.status >= Status::Ok;
        Ok(match files.iter().flat_map(FileReport::statuses).max() {
            Some(Status::Failed) => Exit::FailedCheck,
            Some(Status::Undecided) => Exit::Undecided,
            _ if files.iter().flat_map(|file| &file.servers).any(is_checked) => Exit::Fine,
            _ => {
                let client = self.client.map_or("CLIENT".into(), |client| client.to_string());
                tracing::info!(
                    "there is no wrapped server to check; wrap some with `onrecord wrap {client}`"
                );
                Exit::Undecided
            }
        })
    }

    async fn check_files(&self) -> Result<Vec<FileReport>> {
        if let Some(path) = &self.config {
            ensure!(path.try_exists()?, "there is no file {}", path.display());
        }
        let mut files = Vec::new();
        for &client in self.client.as_ref().map_or(Client::value_variants(), std::slice::from_ref) {
            // A project's file may have come with a download, so its commands run only when they are asked for.
            let is_wanted =
                |place: &Place| place.path.exists() && (self.client.is_some() || place.project.is_none());
            for place in client.places(self.config.as_deref())?.into_iter().filter(is_wanted) {
                let file = self.check_file(client, place).await?;
                if self.format == Format::Text && file.statuses().next().is_some() {
                    terminal::unless_closed(file.print())?;
                }
                files.push(file);
            }
        }
        Ok(files)
    }

    async fn check_file(&self, client: Client, place: Place) -> Result<FileReport> {
        let mut report =
            FileReport { client, path: place.path.clone(), problems: Vec::new(), servers: Vec::new() };
        let file = match ConfigFile::read(client, place) {
            Ok(file) => file,
            Err(error) => {
                let fix = "mend it, or put back a backup that `wrap` left beside it";
                report.problems.push(Problem::new("bad-config", format!("{error:#}"), fix));
                return Ok(report);
            }
        };
        report.problems.extend(file.line_too_lax().map(|line| {
            let message =
                format!("line {line} is not plain JSON, which is all that {} reads", client.title());
            Problem::new("bad-config", message, "take out comments and trailing commas").only(Status::Warning)
        }));
        for server in file.servers() {
            report.servers.push(self.check_server(&server).await?);
        }
        Ok(report)
    }

    async fn check_server(&self, server: &Server) -> Result<ServerReport> {
        let mut report = ServerReport {
            name: server.name.clone(),
            project: server.project.clone(),
            label: server.label(),
            status: Status::NotWrapped,
            tools: None,
            problems: Vec::new(),
            stderr: Vec::new(),
        };
        let is_set = |key, value: bool| server.settings.get(key).is_some_and(|setting| *setting == value);
        match server.invocation() {
            None => {}
            Some(_) if is_set("enabled", false) || is_set("disabled", true) => {
                report.status = Status::Disabled
            }
            Some(invocation) => {
                report.problems = self.examine(server, invocation, &mut report).await?;
                report.status =
                    report.problems.iter().map(|problem| problem.status).max().unwrap_or(Status::Ok);
            }
        }
        Ok(report)
    }

    async fn examine(
        &self,
        server: &Server,
        invocation: Invocation,
        report: &mut ServerReport,
    ) -> Result<Vec<Problem>> {
        let mut launch = match Launch::new(server, invocation) {
            Ok(launch) => launch,
            Err(problems) => return Ok(problems),
        };
        let home =
            Home::locate(launch.setting("--home", "ONRECORD_HOME").map(|home| launch.directory.join(home)))?;
        // So that the run is certain to be where it is deleted from.
        launch.invocation.set("--home", &home.path().to_string_lossy());
        let redactor = &redactor_for(&launch)?;
        let mut problems = inspection::problems(server, &launch, &home, &self.wrap_command(server)).await;
        if !problems.is_empty() {
            problems
                .iter_mut()
                .for_each(|problem| problem.message = redactor.text(&problem.message).into_owned());
            return Ok(problems);
        }
        let trial = match trial::run(&launch, home.run(&RunId::fresh()?), self.timeout).await {
            Ok(trial) => trial,
            Err(error) => {
                let message = format!("cannot start {}: {error}", launch.binary);
                return Ok(vec![Problem::new("proxy-failed", message, "install onrecord again")]);
            }
        };
        let case = Case { launch: &launch, home: &home, trial: &trial, patience: self.timeout, redactor };
        (report.tools, report.stderr) = (trial.outcome.as_ref().ok().copied(), case.stderr());
        let apart = self
            .shared_store
            .as_ref()
            .and_then(|store| inspection::other_store(&launch, store, &self.wrap_command(server)));
        Ok(case.problems().into_iter().chain(apart).collect())
    }

    fn wrap_command(&self, server: &Server) -> String {
        let config = self.config.as_ref().map(|path| format!(" --config {}", shell_word(path)));
        format!("onrecord wrap {} {}{}", server.client, shell_word(&server.name), config.unwrap_or_default())
    }
}

fn redactor_for(launch: &Launch) -> Result<Redactor> {
    let redactor = passing_redactor()?;
    redactor.declare_environment(launch.environment.clone());
    for value in inspection::secret_variables(launch).filter_map(|name| launch.environment.get(name)) {
        redactor.declare_header(value);
    }
    // It learns the secrets that follow flags.
    redactor.command(&launch.invocation.arguments());
    Ok(redactor)
}

/// For a command that the user may paste.
fn shell_word(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c));
    if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
