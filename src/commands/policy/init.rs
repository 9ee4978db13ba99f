//! `onrecord policy init`

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::ArgGroup;
use onrecord_guard::Policy;
use onrecord_guard::auto::{self, Shape};
use onrecord_recorder::Home;
use onrecord_recorder::journal::{Door, RunSurvey};
use serde_json::Value;

use crate::commands::Exit;
use crate::commands::setup::{Scratch, UpstreamArgs, read_document};
use crate::terminal::{self, safe_lines};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("from").required(true).multiple(true).args(["source", "run", "openapi", "url", "command"])))]
pub(crate) struct Args {
    /// A shipped policy's name, or a file with a tool list or an OpenAPI document
    #[arg(conflicts_with_all = ["run", "openapi", "command"])]
    source: Option<String>,
    /// Guess from the tool list or the REST paths in this recorded run
    #[arg(long, conflicts_with_all = ["openapi", "url", "command"])]
    run: Option<String>,
    /// Guess from this OpenAPI or Swagger document
    #[arg(long, value_name = "FILE|URL", conflicts_with = "command")]
    openapi: Option<String>,
    #[command(flatten)]
    upstream: UpstreamArgs,
}

impl Args {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let text = match (self.source.as_deref().or(self.openapi.as_deref()), &self.run) {
            (Some("read-only"), _) => auto::read_only(&if self.upstream.is_given() {
                live_tools(&self.upstream).await?
            } else {
                Vec::new()
            }),
            (Some("auto"), _) => {
                bail!(
                    "auto's rules depend on the upstream; in its place, give -- COMMAND, --url, --run or --openapi"
                )
            }
            (Some(source), _) => match Policy::shipped(source) {
                Some(text) => text.to_owned(),
                None => from_document(
                    &read_document(source, &self.upstream).await?,
                    &base_of(self.upstream.url.as_deref()),
                )
                .with_context(|| format!("{source} is neither a tool list nor an OpenAPI document"))?,
            },
            (None, Some(run)) => from_run(&home.find_run(run)?.survey()?)?,
            (None, None) => auto::for_tools(&live_tools(&self.upstream).await?),
        };
        let mut out = terminal::text_output();
        out.write_all(safe_lines(&text).as_bytes()).and_then(|()| out.flush())?;
        Ok(Exit::Fine)
    }
}

fn from_document(document: &Value, base: &str) -> Option<String> {
    let tools =
        [document, &document["tools"], &document["result"]["tools"]].into_iter().find_map(Value::as_array);
    tools.map(|tools| auto::for_tools(tools)).or_else(|| auto::for_openapi(document, base))
}

async fn live_tools(upstream: &UpstreamArgs) -> Result<Vec<Value>> {
    let advice = if upstream.url.is_some() {
        "cannot list the tools (for a REST API, pass --openapi or --run)"
    } else {
        "cannot list the tools"
    };
    let scratch = Scratch::connect(Door::Mcp, upstream, Duration::from_secs(60)).await.context(advice)?;
    let tools = scratch.client.tools().await;
    scratch.client.close().await;
    Ok(tools
        .map_err(|cause| anyhow!("{advice}: {cause}"))?
        .iter()
        .filter_map(|tool| serde_json::from_str(tool).ok())
        .collect())
}

fn from_run(survey: &RunSurvey) -> Result<String> {
    let tools: Vec<_> = super::test::tools_by_server(survey)?.into_values().flatten().collect();
    let mut shapes = BTreeSet::new();
    for call in survey.calls() {
        let call = call?;
        if call.door == Door::Rest && !matches!(&*call.method, "GET" | "HEAD" | "OPTIONS") {
            let base = base_of(survey.header_of(call.call).and_then(|header| header.upstream.url.as_deref()));
            shapes.extend(Shape::of(&format!("{base}{}", call.name.unwrap_or_default()), &base));
        }
    }
    Ok(match (tools.is_empty(), shapes.is_empty()) {
        (true, true) => bail!("that run has no tool list, and no REST request that changes anything"),
        (false, _) => auto::for_tools(&tools),
        (true, false) => auto::for_shapes(shapes.iter().map(|shape| (shape, shape.is_collection(None)))),
    })
}

pub(super) fn base_of(url: Option<&str>) -> String {
    let without_query = url.and_then(|url| url.split('?').next()?.parse::<http::Uri>().ok());
    without_query.map(|uri| uri.path().trim_end_matches('/').to_owned()).unwrap_or_default()
}
