//! Finding the rule that decides a call.

use std::borrow::Cow;

use onrecord_wire::Json;
use onrecord_wire::json::quote;
use onrecord_wire::reply::{Refusal, RefusalCode};

use super::{Conceal, Plan};
use crate::action::{Target, Unclear, brief};
use crate::policy::{Matcher, Rule};
use crate::template::Scope;
use crate::{Action, Policy};

impl Policy {
    pub(crate) fn tools(&self) -> impl Iterator<Item = &str> {
        let matchers = self.rules.iter().flat_map(|rule| &rule.matchers);
        matchers.filter_map(|matcher| if let Matcher::Tool(name) = matcher { Some(&**name) } else { None })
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
            let is_planned = rule.needs_ledger() || rule.name.is_some() || !rule.shows.is_empty();
            let plan = is_planned.then(|| Plan::new(rule, action, &scope)).transpose().map_err(unclear)?;
            if let Some(field) = plan.as_ref().and_then(Plan::blind_overwrite) {
                let why = format!(
                    "it has no `{}`, with which it may overwrite something that exists",
                    brief(&field)
                );
                near_miss = near_miss.or(Some(why));
                continue;
            }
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
         what you created with other calls.",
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
        self.matchers
            .iter()
            .find_map(|matcher| matcher.matches(action, self.version > 1).transpose())
            .transpose()
    }

    fn unlisted_argument(&self, action: &Action<'_>) -> Result<Option<String>, Unclear> {
        let Some(allowed) = &self.only else { return Ok(None) };
        let objects = match action.request() {
            Some(request) => [Some(&*request.query), request.body.fields(None)?],
            None => [action.arguments.as_deref(), None],
        };
        let objects = objects.into_iter().flatten().filter_map(Json::parse);
        let items = objects.flat_map(|object| std::iter::once(object).chain(object.items()));
        // Gemini CLI adds this to every tool for its own scheduler, and sends it on.
        let is_clients = |key: &str, value: Json<'_>| {
            action.request().is_none()
                && key == "wait_for_previous"
                && matches!(value.raw(), "true" | "false")
        };
        let mut keys =
            items.flat_map(Json::members).filter(|(key, value)| !is_clients(key, *value)).map(|(key, _)| key);
        Ok(keys.find(|key| !allowed.iter().any(|allowed| allowed == key)).map(Cow::into_owned))
    }
}
