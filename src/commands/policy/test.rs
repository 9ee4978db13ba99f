//! `onrecord policy test`

use std::io::Write;

use anyhow::{Context, Result};
use onrecord_recorder::Home;
use onrecord_recorder::journal::Door;
use onrecord_review::{PolicyTest, Refused};

use crate::commands::Exit;
use crate::commands::selection::{find_run, warn_of_doubts};
use crate::commands::setup::{PolicyArgs, UpstreamArgs};
use crate::terminal::style::{BAD, QUIET};
use crate::terminal::{self, Format, safe, units};

#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 if a call would be refused. Nothing is looked at first: what a create names is taken to be new."
)]
pub(crate) struct Args {
    /// auto, read-only, a shipped policy's name, or a file
    policy: String,
    /// A run's id or folder [default: the run with the latest call]
    run: Option<String>,
    /// With `auto`, guess a REST API's rules from this document
    #[arg(long, value_name = "FILE|URL")]
    openapi: Option<String>,
    /// Also check that new names start with this
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let run = find_run(home, self.run.as_deref())?;
        let survey = run.survey()?;
        warn_of_doubts(&run, &survey);
        let rules_for = async |door, base: &str| {
            let openapi = if door == Door::Rest { self.openapi.clone() } else { None };
            let args = PolicyArgs { guard: Some(self.policy.clone()), openapi };
            args.rules(door, &UpstreamArgs::default(), base, None).await?.context("name a policy")
        };
        let report = PolicyTest::of(run.name(), &survey, self.prefix.as_deref(), rules_for).await?;
        terminal::unless_closed(match self.format {
            Format::Json => terminal::print_json(&report),
            Format::Text => print(&report),
        })?;
        Ok(if report.refused.is_empty() { Exit::Fine } else { Exit::FailedCheck })
    }
}

fn print(report: &PolicyTest) -> std::io::Result<()> {
    let mut out = terminal::text_output();
    for Refused { call, code, reason, note, .. } in &report.refused {
        writeln!(out, "{call}  {BAD}{code}{BAD:#}  {}", safe(reason.split(". ").next().unwrap_or(reason)))?;
        note.iter()
            .flat_map(|note| note.lines())
            .try_for_each(|line| writeln!(out, "     {QUIET}{}{QUIET:#}", safe(line)))?;
    }
    writeln!(out, "{} of {} would be refused.", report.refused.len(), units::count(report.decided, "call"))?;
    out.flush()
}
