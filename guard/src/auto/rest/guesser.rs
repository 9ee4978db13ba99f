//! The ways to ask for a guess: for a read, and for a write.

use std::sync::Arc;

use onrecord_wire::Json;
use onrecord_wire::json::quote;
use percent_encoding::utf8_percent_encode;

use super::api::RestGuesser;
use super::document::Documented;
use super::guess::Guess;
use super::known::{Known, Question};
use super::route::Route;
use super::verbs::{erases, searches, verb_words};
use crate::action::Request;
use crate::auto::draft::{Draft, key_in};
use crate::policy::Rule;
use crate::template::{RESERVED, Template};
use crate::words::{self, Class, Verb};
use crate::{Action, Plan};

/// Its captures say where the things are.
fn read_rule(noun: &str) -> Arc<Rule> {
    let listed = format!("{{path.kind|segments}}/{{{}}}", key_in("result", noun, ""));
    let shows = [&listed, "{path.item|segments}", "id/{text|unique}"];
    let shows = shows.into_iter().filter_map(|text| Template::parse(text).ok()).collect();
    Arc::new(Rule { label: "auto".into(), shows, ..Rule::default() })
}

/// Whether a REST request only reads, as far as it alone can tell.
pub fn is_read(action: &Action<'_>) -> bool {
    action.request().is_some_and(|request| match request.segments.last() {
        _ if request.is_read() => !erases(request),
        Some(last) => !words::is_plural(last) && searches(request, &verb_words(last)),
        None => false,
    })
}

impl RestGuesser {
    /// Whether a request needs no rule of its own.
    pub fn is_plain_read(&self, action: &Action<'_>) -> bool {
        let is_documented_delete = |request: &Request<'_>| {
            let operation = self
                .document
                .as_ref()
                .and_then(|document| document.find(&request.method, &request.segments)?.1);
            operation.is_some_and(|operation| operation.verb == Some(Verb::Delete))
        };
        action
            .request()
            .is_some_and(|request| request.is_read() && !erases(request) && !is_documented_delete(request))
    }

    /// The plan for such a read.
    pub fn read(&self, action: &Action<'_>) -> Option<Plan> {
        let (route, _) = self.route(action.request()?);
        let last = route.text(route.len());
        let is_verb = words::verb(last) == Some(Verb::Read) || words::is(Class::Search, last);
        let length = route.len().saturating_sub(usize::from(is_verb || route.is_key(route.len())));
        let name = |length| route.spelled(length).map_or("null".to_owned(), |name| quote(&name));
        let item = if length < route.len() && !is_verb { name(route.len()) } else { "null".into() };
        let captures = format!(r#"{{"kind":{},"item":{item}}}"#, name(length));
        Some(Plan::bare(read_rule(&route.noun(length)), action, &captures))
    }

    /// The text of a policy with the one rule for this request.
    pub fn write(&self, action: &Action<'_>, known: &Known) -> Result<String, Question> {
        Ok(self.draft(action, known)?.finish())
    }

    pub(super) fn draft(&self, action: &Action<'_>, known: &Known) -> Result<Draft, Question> {
        let draft = Draft::new("one request");
        let Some(request) = action.request() else { return Ok(draft) };
        let (route, operation) = self.route(request);
        let mut guess = Guess { guesser: self, action, request, route, operation, known, draft };
        guess.write().map(|()| guess.draft)
    }

    pub(super) fn route(&self, request: &Request<'_>) -> (Route, Option<&Documented>) {
        let (route, operation) = self.route_of(&request.method, &request.segments, request.ends_in_slash);
        let parameters = Json::parse(&request.query).into_iter().flat_map(Json::members);
        let mut scope: Vec<_> = parameters
            .filter(|(name, _)| words::is(Class::Scope, name))
            .map(|(name, value)| {
                format!("{name}={}", utf8_percent_encode(&value.string().unwrap_or_default(), RESERVED))
            })
            .collect();
        scope.sort();
        (Route { scope: scope.join("&"), ..route }, operation)
    }
}
