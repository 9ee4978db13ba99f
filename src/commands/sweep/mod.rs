//! `onrecord sweep`

mod broom;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::ArgGroup;
use onrecord_guard::ledger::{Holding, Selection};
use onrecord_guard::{Policy, Rules};
use onrecord_proxy::Client;
use onrecord_recorder::journal::{Door, Party};
use onrecord_recorder::{Home, RunId};

use super::Exit;
use super::owned::{SelectionArgs, describe};
use super::setup::{GuardArgs, LockArgs, PolicyArgs, RecordArgs, UpstreamArgs, open_ledger};
use crate::terminal::{self, Format};
use broom::Broom;
use report::{Fate, Item, Report};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(group(ArgGroup::new("whose").required(true).multiple(true).args(["owner", "run", "tag", "prefix"])))]
#[command(group(ArgGroup::new("upstream").required(true).args(["url", "command"])))]
#[command(
    after_help = "Name the upstream, its credential and the policy as you did for the proxy. Exits 1 if something is left."
)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Also remove whatever nobody owns and has a name that starts with this, whoever made it
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    prefix: Option<String>,
    /// Remove them. Without this they are only listed
    #[arg(long)]
    yes: bool,
    /// The URL is a REST API's [default: as the ledger suggests]
    #[arg(long, requires = "url")]
    rest: bool,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    upstream: UpstreamArgs,
    #[command(flatten)]
    lock: LockArgs,
}

impl Args {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let (format, is_real) = (self.format, self.yes);
        let report = self.sweep(home, RecordArgs::default(), None).await?;
        terminal::unless_closed(match format {
            Format::Json => terminal::print_json(&report),
            Format::Text => report.print(is_real),
        })?;
        Ok(if is_real && report.has_left_any() { Exit::FailedCheck } else { Exit::Fine })
    }

    /// With `runs`, what those made is chosen.
    async fn sweep(
        mut self,
        home: &Home,
        record: RecordArgs,
        runs: Option<&BTreeSet<String>>,
    ) -> Result<Report> {
        let ledger = open_ledger(home)?;
        let SelectionArgs { owner, run, tag, workspace } = &self.selection;
        let is_by_ledger = owner.is_some() || run.is_some() || !tag.is_empty() || runs.is_some();
        let mut selection = Selection::from(&self.selection);
        let everywhere = ledger.holdings(&selection)?;
        let is_rest = self.rest
            || self.policy.openapi.is_some()
            || (self.upstream.url.is_some()
                && runs.is_none()
                && everywhere.iter().any(|holding| created_at(holding).is_some()));
        let door = if is_rest { Door::Rest } else { Door::Mcp };

        self.policy.guard.get_or_insert_with(|| "auto".into());
        let guard = GuardArgs {
            policy: self.policy.clone(),
            workspace: workspace.clone(),
            lock: self.lock.clone(),
            ..GuardArgs::default()
        };
        let run: RunId = format!("sweep-{}", RunId::fresh()?).parse()?;
        let started =
            record.in_run(run.clone()).start(home, door, &self.upstream, &guard, Party::Proxy).await?;
        let base = started.opened.base_path().to_owned();
        let here = started
            .identity
            .workspace_id(started.pipeline.redactor().key(), started.identity.credential.as_deref());
        selection.workspace = Some(here.clone());
        let (mut holdings, doubts) = if is_by_ledger {
            (ledger.holdings(&selection)?, ledger.doubts(&selection)?)
        } else {
            Default::default()
        };
        holdings.retain(|holding| runs.is_none_or(|runs| runs.contains(&holding.run)));
        // Ids mean other things in another account, so nothing is deleted on a guess.
        if let Some(other) = everywhere
            .first()
            .filter(|_| is_by_ledger && holdings.is_empty() && doubts.is_empty() && self.prefix.is_none())
        {
            started.pipeline.seal("nothing to sweep in this workspace");
            let other = ledger
                .workspaces()?
                .iter()
                .find(|known| known.id == other.workspace)
                .map_or(other.workspace.clone(), describe);
            bail!(
                "what you chose is in workspace {other}, and this upstream is workspace {here}. Give the same command, directory, URL and credential as the proxy had, or its --workspace"
            );
        }

        let rules = self.policy.rules(door, &self.upstream, &base).await?;
        let client = started.into_client(door, PATIENCE).await?;
        let outcome = async {
            let policy = recipes(rules, &client, if is_by_ledger { &holdings } else { &everywhere }).await?;
            let broom = Broom {
                client: &client,
                pipeline: client.pipeline(),
                ledger: &ledger,
                policy: &policy,
                workspace: &here,
                run: run.as_str(),
            };
            broom.sweep(holdings, doubts, self.prefix.as_deref(), self.yes).await
        };
        let outcome = outcome.await;
        client.close().await;
        outcome
    }
}

/// Removes what these runs made in a workspace, under a lock that the caller holds. Returns what is left, with why.
pub(super) async fn sweep_runs(
    home: &Home,
    door: Door,
    record: RecordArgs,
    upstream: UpstreamArgs,
    policy: PolicyArgs,
    workspace: String,
    runs: &BTreeSet<String>,
) -> Result<Vec<(Option<String>, String)>> {
    let selection = SelectionArgs { owner: None, run: None, tag: Vec::new(), workspace: Some(workspace) };
    let (rest, format, lock) = (door == Door::Rest, Format::Text, LockArgs::default());
    let report = Args { selection, prefix: None, yes: true, rest, format, policy, upstream, lock }
        .sweep(home, record, Some(runs))
        .await?;
    let left = report.resources.into_iter().filter_map(|Item { resource, owner, fate }| match fate {
        Fate::Left(why) => Some((owner, format!("{resource} is left: {why}"))),
        _ => None,
    });
    Ok(left.collect())
}

/// The path of the REST request that made it.
fn created_at(holding: &Holding) -> Option<&str> {
    holding.made_by.as_deref()?.split_once(' ').map(|(_, path)| path).filter(|path| path.starts_with('/'))
}

async fn recipes(rules: Option<Rules>, client: &Client, holdings: &[Holding]) -> Result<Arc<Policy>> {
    let Some(rules) = rules else { return Ok(Arc::default()) };
    let mut tools = Vec::new();
    if rules.needs_tools() {
        let listed =
            client.tools().await.map_err(|cause| anyhow!("cannot list the server's tools: {cause}"))?;
        tools.extend(listed.iter().filter_map(|tool| serde_json::from_str(tool).ok()));
    }
    let shapes: BTreeSet<_> =
        holdings.iter().filter_map(|holding| rules.shape_of(created_at(holding)?)).collect();
    Ok(rules.policy(&tools, shapes.iter().map(|shape| (shape, true)))?)
}
