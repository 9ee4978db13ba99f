//! `onrecord wrap` and `onrecord unwrap`

mod diff;
mod entry;
mod hosted;
mod local;
mod note;
mod report;
mod rewrite;

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use onrecord_recorder::Home;

use super::Exit;
use super::clients::{Client, ConfigFile, Server, passing_redactor};
use crate::terminal::{self, Format};
use entry::Entry;
use report::{FileReport, Outcome, Report, ServerReport};
use rewrite::{Flags, Wrapper};
pub(super) use rewrite::{check_policy, store_for_clients};

#[derive(clap::Args)]
pub(crate) struct WrapArgs {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub(crate) struct UnwrapArgs {
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct Target {
    /// Whose servers
    client: Client,
    /// Only these servers [default: all]
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// The client's config file [default: the user's own, and that of the project in this folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl WrapArgs {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let wrapper = Wrapper::new(home, self.flags).await?;
        let files = self.target.read()?;
        if files.iter().all(|file| file.servers().is_empty()) {
            let paths = listed(files.iter().map(|file| file.place.path.display()));
            bail!("{} has no MCP server in {paths}; add one there first", self.target.client.title());
        }
        let outcome =
            |server: &Server| if server.invocation().is_some() { Outcome::Updated } else { Outcome::Wrapped };
        self.target.rewrite(files, |server| Ok((wrapper.wrap(server)?, outcome(server))))
    }
}

impl UnwrapArgs {
    pub(super) fn run(self) -> Result<Exit> {
        self.target.rewrite(self.target.read()?, |server| Ok((rewrite::unwrap(server)?, Outcome::Unwrapped)))
    }
}

impl Target {
    /// All are read before any is written, so that a fault in one leaves all as they were.
    fn read(&self) -> Result<Vec<ConfigFile>> {
        let mut places = self.client.places(self.config.as_deref())?;
        let tried = listed(places.iter().map(|place| place.path.display()));
        places.retain(|place| self.config.is_some() || place.path.exists());
        ensure!(
            !places.is_empty(),
            "{} has no config file at {tried}; add a server to it first, or name the file with --config",
            self.client.title()
        );
        let files = places.into_iter().map(|place| ConfigFile::read(self.client, place));
        let files =
            files.collect::<Result<Vec<_>>>().map_err(|error| anyhow!("{error:#}; nothing was changed"))?;
        let names: Vec<_> = files.iter().flat_map(ConfigFile::servers).map(|server| server.name).collect();
        if let Some(unknown) = self.servers.iter().find(|name| !names.contains(name)) {
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            bail!("{} has no server {unknown}; it has {known}", self.client.title());
        }
        Ok(files)
    }

    fn rewrite(
        &self,
        mut files: Vec<ConfigFile>,
        rewrite: impl Fn(&Server) -> Result<(Entry<'_>, Outcome)>,
    ) -> Result<Exit> {
        let mut report = Report { client: self.client, dry_run: self.dry_run, files: Vec::new() };
        for file in &mut files {
            let mut servers = file.servers();
            servers.retain(|server| self.servers.is_empty() || self.servers.contains(&server.name));
            let servers = servers.iter().map(|server| self.change(file, server, rewrite(server)));
            let servers = servers.collect::<Result<_>>()?;
            report.files.push(FileReport { path: file.place.path.clone(), backup: None, servers });
        }
        for (file, told) in files.iter().zip(&mut report.files).filter(|_| !self.dry_run) {
            told.backup = file.save()?;
            if file.place.project.is_some()
                && told.servers.iter().any(|server| server.outcome == Outcome::Wrapped)
            {
                tracing::warn!(
                    "{} now has this machine's paths; commit neither it nor its backup",
                    told.path.display()
                );
            }
        }
        terminal::unless_closed(match self.format {
            Format::Json => terminal::print_json(&report),
            Format::Text => report.print(),
        })?;
        Ok(if !self.servers.is_empty() && report.has(Outcome::Skipped) {
            Exit::FailedCheck
        } else {
            Exit::Fine
        })
    }

    fn change(
        &self,
        file: &mut ConfigFile,
        server: &Server,
        rewritten: Result<(Entry<'_>, Outcome)>,
    ) -> Result<ServerReport> {
        let (outcome, notes, diff) = match rewritten {
            Err(reason) => (Outcome::Skipped, vec![format!("{reason:#}")], None),
            Ok((entry, _)) if entry.settings == server.settings => (Outcome::Unchanged, entry.advice, None),
            Ok((entry, outcome)) => {
                file.change(server, &entry.settings)?;
                let diff = diff::between(server, &entry.settings, &passing_redactor()?);
                (outcome, entry.advice, self.dry_run.then_some(diff))
            }
        };
        Ok(ServerReport {
            name: server.name.clone(),
            project: server.project.clone(),
            label: server.label(),
            outcome,
            notes,
            diff,
        })
    }
}

fn listed(items: impl Iterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.map(|item| item.to_string())).join(" or ")
}
