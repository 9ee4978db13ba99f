//! Policies and the ledger together, with no transport.

#![cfg(test)]

mod auto;
mod github;
mod language;
mod model;
mod rest;

use std::cell::Cell;

use http::HeaderMap;
use onrecord_guard::ledger::{Claimant, Selection};
use onrecord_guard::{Action, Answer, Ledger, Plan, Policy, RestBody};
use onrecord_wire::Json;
use onrecord_wire::reply::Refusal;
use serde_json::{Value, json};

struct Desk {
    policy: Policy,
    ledger: Ledger,
    calls: Cell<u32>,
}

impl Desk {
    fn new(policy: &str) -> Self {
        let policy = Policy::parse("test", policy).unwrap_or_else(|error| panic!("{error}"));
        Self { policy, ledger: Ledger::in_memory().unwrap(), calls: Cell::new(0) }
    }

    /// Decides an action. `upstream` answers its probes.
    fn begin(
        &self,
        owner: &str,
        action: &Action<'_>,
        upstream: impl Fn(&str) -> Answer,
    ) -> Result<Option<(Plan, Claimant)>, Refusal> {
        let Some(plan) = self.policy.plan(action, &|text| text.into())? else { return Ok(None) };
        let who = Claimant {
            owner: owner.into(),
            call: self.calls.replace(self.calls.get() + 1).to_string(),
            ..Claimant::default()
        };
        for probe in self.ledger.probes(&plan, &who).unwrap() {
            plan.check_probe(&probe, &upstream(&probe.request.to_string()))?;
        }
        self.ledger.begin(&plan, &who, true, &|text| text.into()).unwrap().map(|()| Some((plan, who)))
    }

    fn settle(&self, begun: Option<(Plan, Claimant)>, answer: &Answer) {
        if let Some((plan, who)) = begun {
            self.ledger.settle(&plan, &who, answer, true, &|text| text.into()).unwrap();
        }
    }

    /// A whole call, with every probe finding nothing. Returns `ok` or the refusal's code.
    fn act(&self, owner: &str, action: Result<Action<'_>, Refusal>, answer: &Answer) -> &'static str {
        let begun = action
            .and_then(|action| self.begin(owner, &action, |_| Answer::of_http(404, None, b"not found")));
        begun.map_or_else(
            |refusal| refusal.code.as_str(),
            |begun| {
                self.settle(begun, answer);
                "ok"
            },
        )
    }

    fn call(&self, owner: &str, tool: &str, arguments: Value, answer: &Answer) -> &'static str {
        self.act(owner, Ok(Action::of_tool(tool, Json::parse(&arguments.to_string()))), answer)
    }

    /// `request` is a method and a target, and then a header on each line.
    fn request(&self, owner: &str, request: &str, body: &str, answer: &Answer) -> &'static str {
        let mut lines = request.lines();
        let (method, target) = lines.next().unwrap().split_once(' ').unwrap();
        let mut headers =
            HeaderMap::from_iter([(http::header::CONTENT_TYPE, "application/json".parse().unwrap())]);
        for (name, value) in lines.filter_map(|line| line.split_once(": ")) {
            headers.insert(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
        }
        self.act(
            owner,
            Action::of_request(method, target, &headers, RestBody::Plain(body.as_bytes())),
            answer,
        )
    }

    fn owned(&self) -> Vec<String> {
        let holdings = self
            .ledger
            .holdings(&Selection::default())
            .unwrap()
            .into_iter()
            .filter(|holding| holding.leaving.is_none());
        let mut names: Vec<_> = holdings.map(|holding| holding.resource.to_string()).collect();
        names.sort();
        names
    }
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
    Answer::of_http(status, None, body.to_string().as_bytes())
}
