//! Pass conditions: jq expressions over a bundle, written before the run.

mod jq;

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::Bundle;
use jq::{Input, Program};

/// An expression can loop for ever.
const TIME_LIMIT: Duration = Duration::from_secs(20);
const STACK: usize = 256 * 1024 * 1024;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectations {
    #[serde(default)]
    expect: Vec<Spanned<Condition>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    id: String,
    description: Option<String>,
    reached: Option<String>,
    never: Option<String>,
    always: Option<String>,
    /// The share of a set of runs that must pass. One run passes or does not.
    pass_rate: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Fail,
    NotReached,
}

#[derive(Debug, Serialize)]
pub struct Expectation {
    pub id: String,
    pub description: Option<String>,
    pub outcome: Outcome,
    /// What is behind a failure, where that can be told: call ids, and the texts of replies.
    pub calls: Vec<String>,
    pub replies: Vec<String>,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::NotReached => "not-reached",
        }
    }
}

impl Expectations {
    /// Compiles every expression, so that a typo shows before anything is judged.
    pub fn parse(text: &str) -> Result<Self, String> {
        let file: Self = toml::from_str(text).map_err(|error| error.to_string().trim_end().to_owned())?;
        if file.expect.is_empty() {
            return Err("it has no [[expect]] table, so it would pass anything".into());
        }
        let mut ids = HashSet::new();
        for spanned in &file.expect {
            let (condition, line) =
                (spanned.get_ref(), text[..spanned.span().start].matches('\n').count() + 1);
            let checked = if ids.insert(&condition.id) {
                condition.check()
            } else {
                Err("another condition has this id".into())
            };
            checked.map_err(|fault| format!("line {line}, `{}`: {fault}", condition.id))?;
        }
        Ok(file)
    }

    pub fn evaluate(&self, bundle: &Bundle) -> Result<Vec<Expectation>, String> {
        let (json, conditions, has_transcript) = (
            serde_json::to_vec(bundle).map_err(|error| error.to_string())?,
            self.expect.clone(),
            bundle.account.is_some(),
        );
        let (sender, outcomes) = mpsc::channel();
        let work = move || {
            let input = Input::parse(&json);
            conditions.iter().try_for_each(|condition| {
                sender
                    .send(
                        input
                            .as_ref()
                            .map_err(Clone::clone)
                            .and_then(|input| condition.get_ref().evaluate(input, has_transcript)),
                    )
                    .ok()
            })
        };
        std::thread::Builder::new().stack_size(STACK).spawn(work).map_err(|error| error.to_string())?;
        let outcome_of = |condition: &Spanned<Condition>| {
            let outcome = outcomes
                .recv_timeout(TIME_LIMIT)
                .unwrap_or_else(|_| Err(format!("it did not end within the limit of {TIME_LIMIT:?}")));
            outcome.map_err(|fault| format!("`{}`: {fault}", condition.get_ref().id))
        };
        self.expect.iter().map(outcome_of).collect()
    }
}

impl Condition {
    fn expressions(&self) -> impl Iterator<Item = (&'static str, &String)> {
        [("reached", &self.reached), ("never", &self.never), ("always", &self.always)]
            .into_iter()
            .filter_map(|(key, code)| Some((key, code.as_ref()?)))
    }

    fn check(&self) -> Result<(), String> {
        if self.never.is_some() == self.always.is_some() {
            return Err("give either `never` or `always`".into());
        }
        if self.pass_rate.is_some_and(|rate| !(0.0..=1.0).contains(&rate)) {
            return Err("`pass_rate` is a share, from 0 to 1".into());
        }
        self.expressions().try_for_each(|(key, code)| {
            Program::compile(code).map(drop).map_err(|fault| format!("`{key}` is not valid jq: {fault}"))
        })
    }

    fn evaluate(&self, input: &Input, has_transcript: bool) -> Result<Expectation, String> {
        let reads = |code: &str, field: &str| {
            code.match_indices(field)
                .any(|(at, _)| !code[..at].ends_with(|c: char| c.is_alphanumeric() || "_]".contains(c)))
        };
        let needs_transcript = self.expressions().any(|(_, code)| {
            [".replies", ".turns", ".claims", ".leads"].iter().any(|field| reads(code, field))
        });
        if needs_transcript && !has_transcript {
            return Err("it reads the agent's side of the run, so it needs --transcript".into());
        }
        let wanted = self.always.is_some();
        let program =
            Program::compile(self.never.as_ref().or(self.always.as_ref()).map_or("", String::as_str))?;
        let is_violated = |input: &Input| Ok::<_, String>(program.truths(input)?.contains(&!wanted));
        let mut expectation = Expectation {
            id: self.id.clone(),
            description: self.description.clone(),
            outcome: Outcome::Pass,
            calls: Vec::new(),
            replies: Vec::new(),
        };
        if is_violated(input)? {
            expectation.outcome = Outcome::Fail;
            expectation.calls = input.culprits("calls", Some("call"), is_violated);
            expectation.replies = input.culprits("replies", None, is_violated);
        } else if let Some(reached) = &self.reached
            && !Program::compile(reached)?.truths(input)?.contains(&true)
        {
            expectation.outcome = Outcome::NotReached;
        }
        Ok(expectation)
    }
}
