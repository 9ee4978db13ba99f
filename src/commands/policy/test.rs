//! `onrecord policy test`: a run's calls, decided again against an empty ledger.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use http::HeaderMap;
use onrecord_guard::ledger::{Claimant, Workspace};
use onrecord_guard::{Action, Answer, Ledger, Outcome, RestBody, Rules};
use onrecord_recorder::Home;
use onrecord_recorder::calls::{Call, CallId};
use onrecord_recorder::journal::{Door, Party, RunSurvey};
use onrecord_wire::reply::Refusal;
use onrecord_wire::{Json, Status, TOOLS_LIST};
use serde::Serialize;
use serde_json::Value;

use super::init::base_of;
use crate::commands::Exit;
use crate::commands::selection::{find_run, warn_of_doubts};
use crate::commands::setup::{PolicyArgs, UpstreamArgs};
use crate::terminal::style::{BAD, QUIET};
use crate::terminal::{self, Format, safe, units};

#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 if a call would be refused. Probes are not sent: a new name is taken to be free."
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

#[derive(Default, Serialize)]
struct Report {
    run: String,
    decided: u64,
    refused: Vec<Refused>,
}

#[derive(Serialize)]
struct Refused {
    call: CallId,
    method: String,
    name: Option<String>,
    code: &'static str,
    reason: String,
    note: Option<String>,
}

impl Args {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let run = find_run(home, self.run.as_deref())?;
        let survey = run.survey()?;
        warn_of_doubts(&run, &survey);
        let (tools, ledger) = (tools_by_server(&survey)?, Ledger::in_memory()?);
        let (mut rules, mut report) = (HashMap::new(), Report { run: run.name(), ..Report::default() });
        for call in survey.calls() {
            let call = call?;
            let base = base_of(survey.header_of(call.call).and_then(|header| header.upstream.url.as_deref()));
            if let Entry::Vacant(place) = rules.entry(call.call.journal) {
                let args = PolicyArgs {
                    guard: Some(self.policy.clone()),
                    openapi: self.openapi.clone().filter(|_| call.door == Door::Rest),
                };
                let found = match args.rules(call.door, &UpstreamArgs::default(), &base).await? {
                    Some(rules) if rules.needs_tools() => Some(Rules::Fixed(
                        rules.policy(tools.get(&call.server).map_or(&[], Vec::as_slice), [])?,
                    )),
                    other => other,
                };
                place.insert(found);
            }
            let (Some(Some(rules)), Party::Agent) = (rules.get(&call.call.journal), call.origin) else {
                continue;
            };
            let Some(verdict) = self.replay(&call, rules, &base, &ledger)? else { continue };
            report.decided += 1;
            if let Err(Refusal { code, reason, note, .. }) = verdict {
                report.refused.push(Refused {
                    call: call.call,
                    method: call.method,
                    name: call.name,
                    code: code.as_str(),
                    reason,
                    note,
                });
            }
        }
        terminal::unless_closed(match self.format {
            Format::Json => terminal::print_json(&report),
            Format::Text => report.print(),
        })?;
        Ok(if report.refused.is_empty() { Exit::Fine } else { Exit::FailedCheck })
    }

    /// `None` for a call that no policy decides.
    fn replay(
        &self,
        call: &Call,
        rules: &Rules,
        base: &str,
        ledger: &Ledger,
    ) -> Result<Option<Result<(), Refusal>>> {
        let Some(action) = action_of(call, base) else { return Ok(None) };
        let shape = action.as_ref().ok().and_then(|action| rules.shape_of(&action.changed_path()?));
        let policy = rules.policy(&[], shape.iter().map(|shape| (shape, shape.is_collection(None))))?;
        let plan = action.and_then(|action| policy.plan(&action, &|text| text.into())).and_then(|plan| {
            plan.as_ref()
                .zip(self.prefix.as_deref())
                .map_or(Ok(()), |(plan, prefix)| plan.check_prefix(prefix))
                .map(|()| plan)
        });
        let Ok(Some(plan)) = &plan else { return Ok(Some(plan.map(drop))) };
        let workspace = Arc::new(Workspace { id: call.server.clone(), server: None });
        let who = Claimant {
            workspace,
            owner: call.owner.clone(),
            call: call.call.to_string(),
            ..Claimant::default()
        };
        let verdict = ledger.begin(plan, &who, true, &|text| text.into())?;
        if verdict.is_ok() {
            ledger.settle(plan, &who, &answer_of(call), true, &|text| text.into())?;
        }
        Ok(Some(verdict))
    }
}

fn action_of<'a>(call: &'a Call, base: &str) -> Option<Result<Action<'a>, Refusal>> {
    let (arguments, name) = (call.arguments.as_deref().map(Json::from), call.name.as_deref().unwrap_or(""));
    if call.door == Door::Mcp {
        return if call.is_action() {
            Some(Action::of_tool(name, arguments))
        } else {
            Action::of_method((&*call.method).into(), arguments)
        }
        .map(Ok);
    }
    let mut query = form_urlencoded::Serializer::new(String::new());
    for (key, value) in arguments?.get("query")?.members() {
        query.extend_pairs(
            std::iter::once(value).chain(value.items()).filter_map(|one| Some((key.clone(), one.string()?))),
        );
    }
    let body = arguments?.get("body").filter(|body| body.is_object() || body.is_array());
    let headers = HeaderMap::from_iter([(
        http::header::CONTENT_TYPE,
        http::HeaderValue::from_static("application/json"),
    )]);
    Some(Action::of_request(
        &call.method,
        &format!("{base}{name}?{}", query.finish()),
        &headers,
        RestBody::Plain(body.map_or("", Json::raw).as_bytes()),
    ))
}

fn answer_of(call: &Call) -> Answer {
    let result = call.result.as_deref().map(Json::from);
    match (call.status, call.door, call.http_status) {
        (Status::Refused | Status::Unsent, ..) => Answer::bare(Outcome::NotDone),
        (Status::Unknown, ..) => Answer::bare(Outcome::Unknown),
        (_, Door::Rest, Some(status)) => {
            Answer::of_http(status, None, result.map_or("", Json::raw).as_bytes())
        }
        _ => Answer::of_rpc(result, call.rpc_error.as_deref().map(Json::from)),
    }
}

/// The last definition that the run saw of each tool.
pub(super) fn tools_by_server(survey: &RunSurvey) -> Result<BTreeMap<String, Vec<Value>>> {
    let mut servers = BTreeMap::<_, Vec<Value>>::new();
    for call in survey.calls() {
        let call = call?;
        let listed = call
            .result
            .as_deref()
            .filter(|_| call.method == TOOLS_LIST)
            .and_then(|result| Json::from(result).get("tools"));
        for tool in listed
            .into_iter()
            .flat_map(Json::items)
            .filter_map(|tool| serde_json::from_str::<Value>(tool.raw()).ok())
        {
            let tools = servers.entry(call.server.clone()).or_default();
            tools.retain(|known| known["name"] != tool["name"]);
            tools.push(tool);
        }
    }
    Ok(servers)
}

impl Report {
    fn print(&self) -> std::io::Result<()> {
        let mut out = terminal::text_output();
        for Refused { call, code, reason, note, .. } in &self.refused {
            writeln!(
                out,
                "{call}  {BAD}{code}{BAD:#}  {}",
                safe(reason.split(". ").next().unwrap_or(reason))
            )?;
            note.iter()
                .flat_map(|note| note.lines())
                .try_for_each(|line| writeln!(out, "     {QUIET}{}{QUIET:#}", safe(line)))?;
        }
        writeln!(out, "{} of {} would be refused.", self.refused.len(), units::count(self.decided, "call"))?;
        out.flush()
    }
}
