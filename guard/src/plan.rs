//! From a call to what it needs and would do: a pure function of the policy and the call.

use std::borrow::Cow;
use std::sync::Arc;

use onrecord_wire::Json;
use onrecord_wire::json::quote;
use onrecord_wire::reply::{Refusal, RefusalCode};
use regex::Regex;

use crate::action::{Body, Target, Unclear, brief, repeated_key};
use crate::policy::{Matcher, Rule};
use crate::template::{Gaps, Root, Scope, Template};
use crate::{Action, Answer, Outcome, OwnRequest, Policy, Resource};

/// Replaces the secrets in a value, which must not reach the ledger.
pub type Conceal<'a> = &'a dyn Fn(&str) -> Cow<'_, str>;

/// What a call needs from the ledger, and what it may change there.
#[derive(Debug)]
pub struct Plan {
    pub(crate) rule: Arc<Rule>,
    pub(crate) action: Action<'static>,
    captures: String,
    /// It includes what is released or moved.
    pub(crate) required: Vec<Resource>,
    pub(crate) within: Vec<Resource>,
    pub(crate) released: Vec<Resource>,
    pub(crate) moved: Option<Resource>,
    /// What the call will bring into being under a name that the agent chose.
    pub(crate) claimed: Vec<Resource>,
    probes: Vec<OwnRequest>,
    names: Result<Vec<String>, Unclear>,
}

/// A read that must show a thing to be absent before the call may make it.
#[derive(Clone, Debug)]
pub struct Probe {
    pub request: OwnRequest,
    /// What it looks for, in words.
    sought: String,
    absent: Option<Regex>,
}

/// What a successful call has done to the ledger's world.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub(crate) granted: Vec<Resource>,
    pub(crate) aliases: Vec<Resource>,
    pub(crate) stamps: Vec<String>,
    pub(crate) moved_to: Option<Resource>,
}

impl Policy {
    pub fn names_tool(&self, name: &str) -> bool {
        self.rules
            .iter()
            .flat_map(|rule| &rule.matchers)
            .any(|matcher| matches!(matcher, Matcher::Tool(known) if known == name))
    }

    /// The first rule that matches decides. `None` lets the call through with nothing to check.
    pub fn plan(&self, action: &Action<'_>, conceal: Conceal<'_>) -> Result<Option<Plan>, Refusal> {
        let mut near_miss = None;
        for rule in &self.rules {
            let unclear = |unclear: Unclear| rule.signed(unclear.refusal(&action.title()));
            let Some(captures) = rule.captures(action).map_err(unclear)? else { continue };
            let scope = Scope { action: Some(action), captures: Some(&captures), answer: None, conceal };
            if !rule.when.hold(&scope).map_err(unclear)? {
                if near_miss.is_none() && rule.refuse.is_none() {
                    near_miss = rule.when.unmet(&scope);
                }
                continue;
            }
            if let Some(reason) = &rule.refuse {
                return Err(no_rule(action, reason, Some(rule)));
            }
            let plan = (rule.needs_ledger() || rule.name.is_some()).then(|| Plan::new(rule, action, &scope));
            let plan = plan.transpose().map_err(unclear)?;
            return match rule.unlisted_argument(action).map_err(unclear)? {
                Some(key) => Err(no_rule(
                    action,
                    &format!("it allows this call only without `{}`", brief(&key)),
                    Some(rule),
                )),
                None => Ok(plan),
            };
        }
        Err(no_rule(
            action,
            &near_miss.map(|unmet| format!("it allows this call only where {unmet}")).unwrap_or_default(),
            None,
        ))
    }
}

fn no_rule(action: &Action<'_>, why: &str, rule: Option<&Rule>) -> Refusal {
    let (title, colon) = (action.title(), if why.is_empty() { "" } else { ": " });
    let reason = format!(
        "the policy of this shared workspace does not allow {title}{colon}{}. You may read, create new things, and change \
         what you created with other calls. If you need this one, ask the user.",
        why.trim_end_matches('.')
    );
    let key = match action.target {
        Target::Tool(_) => "tool",
        Target::Method(_) => "method",
        Target::Request(_) => "request",
    };
    let matcher = format!("{key} = {}", quote(&brief(&action.name())));
    let place = rule.map(|rule| format!(" above {}", rule.label)).unwrap_or_default();
    let note = format!(
        "to allow it, use a policy that covers it (`onrecord policy list`), or add this to yours{place} (`onrecord policy init` \
         prints a built-in one), with `requires` if it changes anything:\n[[rule]]\n{matcher}"
    );
    Refusal::new(RefusalCode::NoRule, reason).with_note(note)
}

impl Rule {
    pub(crate) fn signed(&self, refusal: Refusal) -> Refusal {
        refusal.with_note(format!("decided by the rule at {}", self.label))
    }

    fn captures(&self, action: &Action<'_>) -> Result<Option<String>, Unclear> {
        self.matchers.iter().find_map(|matcher| matcher.matches(action).transpose()).transpose()
    }

    fn unlisted_argument(&self, action: &Action<'_>) -> Result<Option<String>, Unclear> {
        let Some(allowed) = &self.only else { return Ok(None) };
        let objects = match action.request() {
            Some(request) => [Some(&*request.query), request.body.fields(None)?],
            None => [action.arguments.as_deref(), None],
        };
        let mut keys =
            objects.into_iter().flatten().filter_map(Json::parse).flat_map(Json::members).map(|(key, _)| key);
        Ok(keys.find(|key| !allowed.iter().any(|allowed| allowed == key)).map(Cow::into_owned))
    }
}

impl Plan {
    fn new(rule: &Arc<Rule>, action: &Action<'_>, scope: &Scope<'_>) -> Result<Self, Unclear> {
        let body = action.request().and_then(|request| match &request.body {
            Body::Fields(fields) if !request.is_read() => Some(&**fields),
            _ => None,
        });
        action.arguments.as_deref().or(body).and_then(Json::parse).map_or(Ok(()), repeated_key)?;
        let all = |templates: &mut dyn Iterator<Item = &Template>| -> Result<Vec<_>, Unclear> {
            templates
                .map(|template| template.resources(scope, Gaps::Refuse))
                .collect::<Result<Vec<_>, _>>()
                .map(|found| found.concat())
        };
        let mut released = all(&mut rule.releases.iter())?;
        released.sort();
        released.dedup();
        let moved = all(&mut rule.moves.iter().map(|(from, _)| from))?;
        if moved.len() > 1 {
            return Err(Unclear("it moves several things at once; move one in each call".into()));
        }
        let claims = rule.grants.iter().chain(rule.moves.iter().map(|(_, to)| to));
        Ok(Self {
            required: [all(&mut rule.requires.iter())?, released.clone(), moved.clone()].concat(),
            within: all(&mut rule.within.iter())?,
            claimed: all(&mut claims.filter(|claim| !claim.reads_answer()))?,
            probes: rule
                .probe
                .as_ref()
                .map(|probe| probe.request.fill(scope))
                .transpose()?
                .unwrap_or_default(),
            names: rule.name.as_ref().map_or(Ok(Vec::new()), |name| name.texts(scope, Gaps::Refuse)),
            moved: moved.into_iter().next(),
            released,
            rule: Arc::clone(rule),
            action: action.to_static(),
            captures: scope.captures.unwrap_or("").to_owned(),
        })
    }

    pub fn rule(&self) -> &str {
        &self.rule.label
    }

    /// False for a plan that only names a new thing, for `--prefix`.
    pub fn needs_ledger(&self) -> bool {
        self.rule.needs_ledger()
    }

    /// Whether the ledger has anything to learn from its answer.
    pub fn changes_ledger(&self) -> bool {
        !self.rule.grants.is_empty() || !self.released.is_empty() || self.moved.is_some()
    }

    pub fn has_probe(&self) -> bool {
        self.rule.probe.is_some()
    }

    pub fn check_prefix(&self, prefix: &str) -> Result<(), Refusal> {
        let title = self.action.title();
        let reason = match self
            .names
            .as_ref()
            .map(|names| names.iter().find(|name| !name.starts_with(prefix)))
        {
            Ok(None) => return Ok(()),
            Ok(Some(name)) => format!(
                "{title} would make something named `{0}`. Here new names start with `{prefix}`, so call it `{prefix}{0}`.",
                brief(name)
            ),
            Err(unclear) => format!(
                "{title} must give what it makes a name that starts with `{prefix}`, but {}.",
                unclear.0
            ),
        };
        Err(self.rule.signed(Refusal::new(RefusalCode::Prefix, reason)))
    }

    /// The kind of thing whose name this call chooses. Two such calls at once could both seem to have made it.
    pub fn contested_kind(&self) -> Option<&str> {
        let call = self
            .action
            .arguments
            .as_deref()
            .or_else(|| self.action.request()?.body.fields(None).ok()?)
            .unwrap_or("");
        let is_echoed = |grant: &&Template| {
            let mut selectors = grant.expressions().flat_map(|expression| expression.selectors());
            selectors.any(|(root, keys)| {
                root == Root::Result && keys.last().is_some_and(|key| call.contains(&format!("\"{key}\"")))
            })
        };
        let named = || self.rule.grants.iter().find(|grant| self.rule.probe.is_some() || is_echoed(grant));
        self.claimed.first().map(Resource::kind).or_else(|| named().map(Template::kind))
    }

    /// The probes for those claims that the agent does not already own. Where only the answer names the new thing, all.
    pub(crate) fn probes_for(&self, unowned: &[&Resource]) -> Vec<Probe> {
        let Some(rule) = &self.rule.probe else { return Vec::new() };
        let sought = |at: usize| match unowned.first() {
            _ if self.claimed.is_empty() => Some(format!("what `{}` finds", self.probes[at])),
            _ if self.probes.len() == self.claimed.len() => {
                unowned.contains(&&self.claimed[at]).then(|| self.claimed[at].to_string())
            }
            first => first.map(ToString::to_string),
        };
        let probe = |(at, request): (usize, &OwnRequest)| {
            Some(Probe { request: request.clone(), sought: sought(at)?, absent: rule.absent.clone() })
        };
        self.probes.iter().enumerate().filter_map(probe).collect()
    }

    /// Only a definite "not found" means absent.
    pub fn check_probe(&self, probe: &Probe, answer: &Answer) -> Result<(), Refusal> {
        let is_absent = match &probe.absent {
            Some(pattern) => !answer.is_lost && pattern.is_match(&answer.text()),
            None => answer.outcome == Outcome::Missing,
        };
        let finding = match answer.outcome {
            _ if is_absent => return Ok(()),
            Outcome::Succeeded => {
                "already exists, and you did not create it. You may read it, or choose a new name".to_owned()
            }
            _ => format!(
                "may exist already: the check for it gave no clear answer ({})",
                brief(answer.text().trim())
            ),
        };
        let reason =
            format!("{} would write to {}, which {finding}.", self.action.title(), brief(&probe.sought));
        Err(self.rule.signed(Refusal::new(RefusalCode::NotOwned, reason)))
    }

    /// The answer's outcome, after the rule's own test of success.
    pub(crate) fn outcome(&self, answer: &Answer) -> Outcome {
        match answer.outcome {
            Outcome::Succeeded
                if self.rule.success.hold(&self.scope(answer, Scope::EMPTY.conceal)) != Ok(true) =>
            {
                Outcome::Failed
            }
            outcome => outcome,
        }
    }

    pub(crate) fn effects(&self, answer: &Answer, conceal: Conceal<'_>) -> Effects {
        let scope = self.scope(answer, conceal);
        let all = |templates: &[Template]| {
            templates
                .iter()
                .flat_map(|template| template.resources(&scope, Gaps::Skip).unwrap_or_default())
                .collect()
        };
        let stamps = self.rule.stamp.iter().flat_map(|stamp| {
            stamp.expand(&scope, Gaps::Skip, &|part| conceal(part).into_owned()).unwrap_or_default()
        });
        Effects {
            granted: all(&self.rule.grants),
            aliases: all(&self.rule.aliases),
            stamps: stamps.collect(),
            moved_to: self
                .rule
                .moves
                .as_ref()
                .and_then(|(_, to)| to.resources(&scope, Gaps::Skip).ok()?.pop()),
        }
    }

    /// What to tell a person who looks for the thing that this call may have made.
    pub(crate) fn description(&self) -> String {
        let claimed = self.claimed.iter().map(ToString::to_string);
        let names: Vec<_> =
            if self.claimed.is_empty() { self.names.clone().unwrap_or_default() } else { claimed.collect() };
        format!("{} {}", self.action.name(), names.join(", ")).trim().to_owned()
    }

    fn scope<'a>(&'a self, answer: &'a Answer, conceal: Conceal<'a>) -> Scope<'a> {
        Scope { action: Some(&self.action), captures: Some(&self.captures), answer: Some(answer), conceal }
    }
}
