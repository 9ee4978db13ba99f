//! Posting spans to an OpenTelemetry collector.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use onrecord_guard::{Outcome, OwnRequest};
use onrecord_recorder::calls::Call;
use onrecord_recorder::export::{self, SpanContent};
use onrecord_recorder::journal::Door;

use crate::commands::Exit;
use crate::commands::setup::{Scratch, UpstreamArgs, split_origin};
use crate::terminal::units;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[group(id = "collector")]
pub(super) struct Args {
    /// For otlp: post the spans to this collector. With no path, /v1/traces is added
    #[arg(long, value_name = "URL", conflicts_with = "output")]
    pub(super) endpoint: Option<String>,
    /// Send this header to the collector; ${VAR} is expanded
    #[arg(short = 'H', long, value_name = "'Name: ${VAR}'", requires = "endpoint")]
    header: Vec<String>,
}

impl Args {
    /// Each trace is its seed and its calls.
    pub(super) async fn post(
        &self,
        traces: impl Iterator<Item = (String, impl Iterator<Item = io::Result<Call>>)>,
        content: SpanContent,
    ) -> Result<Exit> {
        let (origin, mut target) = split_origin(self.endpoint.as_deref().unwrap_or(""));
        let collector =
            Scratch::connect(Door::Rest, &UpstreamArgs::at(&origin, self.header.clone()), TIMEOUT)
                .await
                .context("--endpoint")?;
        if target == "/" || target.starts_with("/?") {
            target.insert_str(1, "v1/traces");
        }
        let mut posted = 0;
        for (seed, calls) in traces {
            let mut calls = calls.peekable();
            while calls.peek().is_some() {
                let (body, count) = export::otlp_batch(&mut calls, &seed, content)?;
                let request = OwnRequest::Rest {
                    method: "POST".into(),
                    target: target.clone(),
                    body: Some(String::from_utf8(body)?),
                };
                let answer = collector.client.ask(&request).await;
                let rejected = answer
                    .result()
                    .and_then(|result| result.get("partialSuccess")?.get("rejectedSpans"))
                    .filter(|count| !matches!(count.raw(), "0" | "\"0\""));
                ensure!(
                    answer.outcome == Outcome::Succeeded && rejected.is_none(),
                    "the collector took {}, and then: {}",
                    units::count(posted, "span"),
                    answer.summary()
                );
                posted += count;
            }
        }
        tracing::info!("posted {}", units::count(posted, "span"));
        Ok(Exit::Fine)
    }
}
