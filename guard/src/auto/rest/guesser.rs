//! What all guesses about one API share.

use std::collections::HashMap;
use std::sync::Arc;

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use onrecord_wire::json::quote;
use parking_lot::Mutex;

use super::document::{Document, Documented};
use super::guess::Guess;
use super::known::{Known, Question};
use super::route::Route;
use super::verbs::{erases, searches};
use crate::action::Request;
use crate::auto::draft::{Draft, key_in};
use crate::policy::Rule;
use crate::template::Template;
use crate::things::Sought;
use crate::words::{self, Class, Verb};
use crate::{Action, Plan, RestBody};

/// Paths that an agent makes up must not fill memory.
const MAX_LISTINGS: usize = 4096;

#[derive(Debug)]
pub struct RestGuesser {
    /// How many segments the proxy's `--url` has.
    base: usize,
    pub(super) document: Option<Document>,
    /// For each route that was seen to be a listing, the expression for its items.
    listings: Mutex<HashMap<String, String>>,
}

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
        Some(last) => !words::is_plural(last) && searches(request, &words::split(last)),
        None => false,
    })
}

impl RestGuesser {
    /// `base` is the path in the proxy's `--url`.
    pub fn new(base: &str, document: Option<Document>) -> Self {
        let base = base.split('/').filter(|segment| !segment.is_empty()).count();
        Self { base, document, listings: Mutex::default() }
    }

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

    /// A policy for a person to edit, with a rule for each of these requests and of the document's.
    pub fn print<'a>(&self, actions: impl IntoIterator<Item = Action<'a>>) -> String {
        let mut all =
            Draft::new(if self.document.is_some() { "an OpenAPI document" } else { "REST conventions" });
        all.comment("`--guard auto` also looks at the upstream, and so knows more than this.");
        let mut add = |action: &Action<'_>| {
            if !self.is_plain_read(action)
                && let Ok(draft) = self.draft(action, &Known::nothing())
            {
                all.append(&draft);
            }
        };
        actions.into_iter().for_each(|action| add(&action));
        let headers =
            HeaderMap::from_iter([(CONTENT_TYPE, http::HeaderValue::from_static("application/json"))]);
        for operation in self.document.iter().flat_map(|document| &document.operations) {
            let body =
                if operation.sample.is_string() { String::new() } else { operation.sample.to_string() };
            let target = operation.route.target(operation.route.len());
            Action::of_request(&operation.method, &target, &headers, RestBody::Plain(body.as_bytes()))
                .iter()
                .for_each(&mut add);
        }
        reads(&mut all);
        all.finish()
    }

    fn draft(&self, action: &Action<'_>, known: &Known) -> Result<Draft, Question> {
        let draft = Draft::new("one request");
        let Some(request) = action.request() else { return Ok(draft) };
        let (route, operation) = self.route(request);
        let mut guess = Guess { guesser: self, action, request, route, operation, known, draft };
        guess.write().map(|()| guess.draft)
    }

    fn route(&self, request: &Request<'_>) -> (Route, Option<&Documented>) {
        self.route_of(&request.method, &request.segments, request.ends_in_slash)
    }

    pub(super) fn route_of(
        &self,
        method: &str,
        segments: &[String],
        ends_in_slash: bool,
    ) -> (Route, Option<&Documented>) {
        match self.document.as_ref().and_then(|document| document.find(method, segments)) {
            Some((route, operation)) => (Route { ends_in_slash, ..route }, operation),
            None => (Route::of(segments, self.base, ends_in_slash), None),
        }
    }

    /// The field that the document gives as the key of the things in the collection at `length`, or nothing.
    pub(super) fn key_field(&self, route: &Route, length: usize) -> &str {
        let segments: Vec<_> = route.parts.iter().take(length).map(|part| part.text.clone()).collect();
        let create = self.document.as_ref().and_then(|document| document.find("POST", &segments)?.1);
        create.map_or("", |create| &create.key_field)
    }

    pub(super) fn key_of(&self, route: &Route, length: usize) -> Sought {
        Sought::new(format!("{}.{}", route.noun(length), self.key_field(route, length)).trim_end_matches('.'))
    }

    pub(super) fn known_listing(&self, route: &Route) -> Option<String> {
        self.listings.lock().get(&route.pattern()).cloned()
    }

    /// What is a list under one key need not be one under the next.
    pub(super) fn keep_listing(&self, route: &Route, items: &str) {
        let mut listings = self.listings.lock();
        if listings.len() < MAX_LISTINGS && !route.is_key(route.len()) {
            listings.insert(route.pattern(), items.to_owned());
        }
    }
}

/// The rules for reads, in a policy that is printed.
pub(in crate::auto) fn reads(draft: &mut Draft) {
    let erasing: Vec<_> = words::all(Class::Erase).iter().map(|word| format!("GET /**/{word}/**")).collect();
    draft
        .rule("No reads.")
        .list("request", &erasing)
        .text("refuse", "it is a GET, but it says that it deletes");
    draft.rule("Reads.").text("request", "GET|HEAD|OPTIONS|PROPFIND|REPORT /**");
}
