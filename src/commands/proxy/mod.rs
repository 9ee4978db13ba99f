//! `onrecord mcp` and `onrecord rest`

mod listening;
mod naming;
mod recording;
mod remote;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::ArgGroup;
use onrecord_proxy::{Signals, relay_stdio, serve_mcp, serve_rest};
use onrecord_recorder::Home;
use onrecord_recorder::journal::Door;

use super::Exit;
use crate::values;
use listening::ListenArgs;
use recording::{RecordArgs, Upstream};
use remote::RemoteArgs;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("upstream").required(true).args(["url", "command"])))]
#[command(
    override_usage = "onrecord mcp [OPTIONS] -- COMMAND [ARG]...\n       onrecord mcp [OPTIONS] --url URL"
)]
pub(crate) struct McpArgs {
    /// The server's command, after --
    #[arg(last = true, conflicts_with_all = ["header", "ca_cert"])]
    command: Vec<OsString>,
    /// At the end of the agent's input, how long the server may be silent while answers are still due
    #[arg(long, value_name = "TIME", value_parser = values::time, default_value = "8s")]
    drain: Duration,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    listen: ListenArgs,
    #[command(flatten)]
    record: RecordArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("url", |url| url.required(true)), mut_arg("listen", |listen| listen.required(true)))]
pub(crate) struct RestArgs {
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    listen: ListenArgs,
    #[command(flatten)]
    record: RecordArgs,
}

impl McpArgs {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let signals = Signals::catch()?;
        let redactor = self.record.redactor(home)?;
        match (self.remote.open(&redactor)?, self.listen.bind().await?) {
            (None, None) => {
                let pipeline =
                    self.record.start(home, Door::Mcp, Upstream::Command(&self.command), redactor)?;
                Ok(Exit::Upstream(relay_stdio(pipeline, signals, &self.command, self.drain).await?))
            }
            (Some(remote), Some(listener)) => {
                let pipeline = self.record.start(home, Door::Mcp, Upstream::Remote(&remote), redactor)?;
                tracing::info!("listening on http://{}/mcp", listener.address());
                serve_mcp(pipeline, signals, listener, remote).await;
                Ok(Exit::Fine)
            }
            _ => bail!("--url and --listen go together"),
        }
    }
}

impl RestArgs {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let signals = Signals::catch()?;
        let redactor = self.record.redactor(home)?;
        let (Some(remote), Some(listener)) = (self.remote.open(&redactor)?, self.listen.bind().await?) else {
            bail!("--url and --listen are required");
        };
        let pipeline = self.record.start(home, Door::Rest, Upstream::Remote(&remote), redactor)?;
        tracing::info!("listening on http://{}", listener.address());
        serve_rest(pipeline, signals, listener, remote).await;
        Ok(Exit::Fine)
    }
}
