//! `onrecord mcp` and `onrecord rest`

mod listening;
mod summary;

use std::time::Duration;

use anyhow::{Context, Result};
use clap::ArgGroup;
use onrecord_proxy::{Reservation, Signals, relay_stdio, serve_mcp, serve_rest};
use onrecord_recorder::Home;
use onrecord_recorder::journal::{Door, Party};

use super::Exit;
use super::setup::{GuardArgs, RecordArgs, Started, UpstreamArgs};
use crate::values;
use listening::ListenArgs;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("upstream").required(true).args(["url", "command"])))]
#[command(
    override_usage = "onrecord mcp [OPTIONS] -- COMMAND [ARG]...\n       onrecord mcp [OPTIONS] --url URL"
)]
pub(crate) struct McpArgs {
    /// At the end of the agent's input, how long the server may be silent while answers are still due
    #[arg(long, value_name = "TIME", value_parser = values::time, default_value = "8s")]
    drain: Duration,
    /// Add a send_feedback tool, with which agents can report what surprised them
    #[arg(long)]
    feedback: bool,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("url", |url| url.required(true)), mut_arg("listen", |listen| listen.required(true)))]
#[command(mut_arg("command", |command| command.hide(true)))]
pub(crate) struct RestArgs {
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(clap::Args)]
struct CommonArgs {
    #[command(flatten)]
    upstream: UpstreamArgs,
    #[command(flatten)]
    listen: ListenArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    guard: GuardArgs,
}

impl CommonArgs {
    async fn start(&self, home: &Home, door: Door) -> Result<Started> {
        let started = self.record.start(home, door, &self.upstream, &self.guard, Party::Agent).await?;
        tracing::info!("recording run {} in {}", started.identity.run, started.journal.display());
        Ok(started)
    }
}

impl McpArgs {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let listener = self.common.listen.reserve()?;
        let signals = Signals::catch(listener.is_some())?;
        let Started { mut pipeline, opened, identity, .. } = self.common.start(home, Door::Mcp).await?;
        let (observer, _summary) = summary::start(identity.server, identity.run);
        pipeline.observe(observer);
        if self.feedback {
            pipeline.offer_feedback();
        }
        let Some(listener) = listener.map(Reservation::listen).transpose()? else {
            return Ok(Exit::Upstream(
                relay_stdio(pipeline.into(), signals, opened.upstream, self.drain).await?,
            ));
        };
        tracing::info!("listening on http://{}/mcp", listener.address());
        serve_mcp(pipeline.into(), signals, listener, opened.into_remote()?).await;
        Ok(Exit::Fine)
    }
}

impl RestArgs {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let listener = self.common.listen.reserve()?.context("--listen is required")?;
        let signals = Signals::catch(true)?;
        let Started { pipeline, opened, .. } = self.common.start(home, Door::Rest).await?;
        let listener = listener.listen()?;
        tracing::info!("listening on http://{}", listener.address());
        serve_rest(pipeline.into(), signals, listener, opened.into_remote()?).await;
        Ok(Exit::Fine)
    }
}
