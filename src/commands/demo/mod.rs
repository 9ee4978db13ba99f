//! `onrecord demo`: a real client and a real server, with the real proxy between them.

mod agent;
mod server;

use std::io::Write;

use anyhow::Result;
use onrecord_recorder::{Home, RunId};
use rmcp::ServiceExt;

use super::{Exit, calls};
use crate::terminal::style::HEADING;
use crate::terminal::{self, safe};

pub(super) async fn run(home: &Home) -> Result<Exit> {
    let id: RunId = format!("demo-{}", RunId::fresh()?).parse()?;
    agent::act(home, &id).await?;
    let run = home.run(&id);
    let survey = run.survey()?;

    let mut out = terminal::text_output();
    writeln!(out, "A scripted agent has used a small MCP server, with onrecord between them.\n")?;
    writeln!(out, "{HEADING}The record{HEADING:#}")?;
    out.flush()?;
    calls::print_table(survey.calls())?;
    writeln!(out, "\nIt is {}, in {}", survey.integrity().as_str(), safe(&run.folder().to_string_lossy()))?;
    writeln!(out, "\n{HEADING}Try next{HEADING:#}")?;
    for (command, what) in [
        ("onrecord calls 1.4", "one call in full; the key in its answer is redacted"),
        ("onrecord verify", "check that the record is as it was written"),
        ("onrecord export --format jsonl", "the calls, for a judge or a script"),
        ("onrecord mcp -- COMMAND", "your own server: put this in your client's config"),
    ] {
        writeln!(out, "  {command:<32}{what}")?;
    }
    out.flush()?;
    Ok(Exit::Fine)
}

pub(super) async fn serve() -> Result<Exit> {
    server::Widgets::new().serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(Exit::Fine)
}
