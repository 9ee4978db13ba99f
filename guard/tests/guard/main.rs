//! Policies and the ledger together, with no transport.

#![cfg(test)]

mod auto;
mod evidence;
mod github;
mod language;
mod lending;
mod model;
mod rest;

use std::cell::Cell;

use http::HeaderMap;
use onrecord_guard::ledger::{Claimant, Leave, Right, Selection};
use onrecord_guard::{Action, Answer, Conceal, Ledger, Plan, Policy, RestBody, Seen};
use onrecord_wire::Json;
use onrecord_wire::reply::Refusal;
use serde_json::{Value, json};

struct Desk {
    policy: Policy,
    ledger: Ledger,
    calls: Cell<u32>,
}

/// A call that the guard has let through.
#[derive(Debug)]
struct Begun {
    plan: Plan,
    who: Claimant,
    seen: Seen,
}

const AS_IT_IS: Conceal<'static> = &|text| text.into();

impl Desk {
    fn new(policy: &str) -> Self {
        Self { policy: parsed(policy), ledger: Ledger::in_memory().unwrap(), calls: Cell::new(0) }
    }

    fn claimant(&self, owner: &str) -> Claimant {
        let call = self.calls.replace(self.calls.get() + 1).to_string();
        Claimant { owner: owner.into(), call, ..Claimant::default() }
    }

    /// Decides an action. `upstream` answers its looks.
    fn begin(
        &self,
        owner: &str,
        action: &Action<'_>,
        upstream: impl Fn(&str) -> Answer,
    ) -> Result<Option<Begun>, Refusal> {
        self.policy.plan(action, AS_IT_IS)?.map(|plan| self.begin_plan(owner, plan, upstream)).transpose()
    }

    fn begin_plan(
        &self,
        owner: &str,
        plan: Plan,
        upstream: impl Fn(&str) -> Answer,
    ) -> Result<Begun, Refusal> {
        let (who, mut seen) = (self.claimant(owner), Seen::default());
        if plan.needs_ledger() {
            for look in self.ledger.prepare(&plan, &who, &|_| "mark".into()).unwrap().looks {
                plan.take_in(&look, &upstream(&look.request.to_string()), &mut seen, AS_IT_IS)?;
            }
            self.ledger.begin(&plan, &who, &seen, Leave::None, AS_IT_IS).unwrap()?;
        }
        Ok(Begun { plan, who, seen })
    }

    fn settle(&self, begun: Option<Begun>, answer: &Answer) {
        let Some(Begun { plan, who, seen }) = begun else { return };
        if plan.needs_ledger() {
            self.ledger.settle(&plan, &who, answer, Some(&seen), AS_IT_IS).unwrap();
        } else {
            let (shown, is_gone) = plan.shown(answer, AS_IT_IS);
            self.ledger.note_shown(&who.workspace.id, &shown, is_gone);
        }
    }

    fn lend(&self, resource: &str, owner: &str, right: Right) {
        self.ledger.lend(&resource.parse().unwrap(), &self.claimant(owner), right).unwrap();
    }

    fn leftovers(&self) -> usize {
        self.ledger.doubts(&Selection::default()).unwrap().len()
    }

    /// A whole call. Returns `ok` or the refusal's code.
    fn act(
        &self,
        owner: &str,
        action: Result<Action<'_>, Refusal>,
        looks: impl Fn(&str) -> Answer,
        answer: &Answer,
    ) -> &'static str {
        let begun = action.and_then(|action| self.begin(owner, &action, looks));
        begun.map(|begun| self.settle(begun, answer)).map_or_else(|refusal| refusal.code.as_str(), |()| "ok")
    }

    /// In these two, every look finds nothing.
    fn call(&self, owner: &str, tool: &str, arguments: Value, answer: &Answer) -> &'static str {
        self.call_after(owner, tool, arguments, &http(404, json!("not found")), answer)
    }

    fn request(&self, owner: &str, request: &str, body: &str, answer: &Answer) -> &'static str {
        self.act(owner, action_of(request, body), |_| http(404, json!("not found")), answer)
    }

    fn call_after(
        &self,
        owner: &str,
        tool: &str,
        arguments: Value,
        look: &Answer,
        answer: &Answer,
    ) -> &'static str {
        self.act(
            owner,
            Ok(Action::of_tool(tool, Json::parse(&arguments.to_string()))),
            |_| look.clone(),
            answer,
        )
    }

    fn owned(&self) -> Vec<String> {
        let holdings = self
            .ledger
            .holdings(&Selection::default())
            .unwrap()
            .into_iter()
            .filter(|holding| holding.leaving.is_none() && holding.alias_of.is_none());
        let mut names: Vec<_> = holdings.map(|holding| holding.resource.to_string()).collect();
        names.sort();
        names
    }
}

fn parsed(policy: &str) -> Policy {
    Policy::parse("test", policy).unwrap_or_else(|error| panic!("{error}"))
}

/// `request` is a method and a target, and then a header on each line.
fn action_of<'a>(request: &str, body: &'a str) -> Result<Action<'a>, Refusal> {
    let mut lines = request.lines();
    let (method, target) = lines.next().unwrap().split_once(' ').unwrap();
    let mut headers =
        HeaderMap::from_iter([(http::header::CONTENT_TYPE, "application/json".parse().unwrap())]);
    for (name, value) in lines.filter_map(|line| line.split_once(": ")) {
        headers.insert(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
    }
    Action::of_request(method, target, &headers, RestBody::Plain(body.as_bytes()))
}

fn said(text: impl ToString) -> Answer {
    Answer::of_rpc(
        Json::parse(&json!({"content": [{"type": "text", "text": text.to_string()}]}).to_string()),
        None,
    )
}

fn failed(text: &str) -> Answer {
    Answer::of_rpc(
        Json::parse(&json!({"isError": true, "content": [{"type": "text", "text": text}]}).to_string()),
        None,
    )
}

fn http(status: u16, body: Value) -> Answer {
    Answer::of_http(status, &HeaderMap::new(), body.to_string().as_bytes())
}
