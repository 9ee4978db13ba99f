//! The rule for one request that may change something: what it is about, and how the rule names that.

use std::borrow::Cow;

use onrecord_wire::Json;
use percent_encoding::utf8_percent_encode;

use super::api::RestGuesser;
use super::document::Documented;
use super::fields::Fields;
use super::known::{Asked, Known};
use super::route::{Route, is_word, literal};
use crate::action::{Body, Request};
use crate::auto::draft::Draft;
use crate::ledger::Right;
use crate::template::RESERVED;
use crate::things::{Listed, Sought, is_unique, scalar};
use crate::words::{self, Class};
use crate::{Action, Answer, Outcome};

/// How many of a thing's fields are tried as the key of its parent.
const MAX_PARENTS: usize = 32;

/// The names of one thing, as templates.
pub(super) type Thing = Vec<String>;

pub(super) struct Guess<'a> {
    pub(super) guesser: &'a RestGuesser,
    pub(super) action: &'a Action<'a>,
    pub(super) request: &'a Request<'a>,
    pub(super) route: Route,
    pub(super) operation: Option<&'a Documented>,
    pub(super) known: &'a Known,
    pub(super) draft: Draft,
}

/// The thing at which a path ends, or below which it lies.
pub(super) struct Subject {
    pub(super) length: usize,
    pub(super) names: Thing,
    pub(super) right: Option<Right>,
}

impl<'a> Guess<'a> {
    /// Starts the one rule.
    pub(super) fn rule(&mut self, comment: &str) -> &mut Draft {
        let request = format!("{} {}", self.request.method, self.route.pattern());
        self.draft.rule(comment).text("request", &request)
    }

    pub(super) fn refuse(&mut self, reason: &str) -> Asked<()> {
        self.rule("Unsure. To allow it, replace `refuse` with what it `requires`.").text("refuse", reason);
        Ok(())
    }

    pub(super) fn look(&self, length: usize) -> Asked<&'a Answer> {
        self.known.get(&self.route.target(length))
    }

    /// A read of the request's own path and query.
    pub(super) fn look_with_query(&self) -> Asked<&'a Answer> {
        let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        let pairs = Json::parse(&self.request.query).into_iter().flat_map(Json::members);
        let query: Vec<_> = pairs
            .map(|(name, value)| format!("{}={}", encode(&name), encode(&value.string().unwrap_or_default())))
            .collect();
        self.known.get(&Route { scope: query.join("&"), ..self.route.clone() }.target(self.route.len()))
    }

    /// The nearest thing along the first `length` parts that is the caller's, else what stands where a key would.
    pub(super) fn subject(&self, length: usize) -> Asked<Option<Subject>> {
        for length in (self.route.start + 1..=length).rev().take(3) {
            let subject = self.subject_at(length)?;
            if subject.right.is_some() {
                return Ok(Some(subject));
            }
        }
        self.route.last_key(length).map(|length| self.subject_at(length)).transpose()
    }

    /// A key in a path may be a second one, or a number that is another thing's id. The thing itself says which it is.
    pub(super) fn subject_at(&self, length: usize) -> Asked<Subject> {
        let (route, mut names) = (&self.route, self.route.names(length));
        let right = self.right_to(&names)?;
        // What is lent with all below it says nothing of where a thing ends.
        let right = right.filter(|right| {
            *right != Right::LentBelow || route.is_key(length) || !is_word(route.text(length))
        });
        let is_number = route.text(length).parse::<u64>().is_ok() && !is_unique(route.text(length));
        // As in `/variables/name/limit`.
        let is_by_field = length > route.start + 2
            && [Class::Name, Class::Id]
                .into_iter()
                .any(|class| words::ends_in(class, route.text(length - 1)))
            && !words::is_plural(route.text(length - 1));
        let collection = length - 1 - usize::from(is_by_field);
        if !(route.is_key(length) || is_by_field) || (right.is_some() && !is_number) {
            return Ok(Subject { length, names, right });
        }
        let sought = self.guesser.key_of(route, collection);
        let Some((thing, key)) =
            self.thing_at(length)?.and_then(|thing| Some((thing, literal(sought.keys_of(thing).first()?)?)))
        else {
            return Ok(Subject { length, names, right });
        };
        if is_by_field || key.trim_matches('\'') != route.text(length) {
            names.drain(..usize::from(is_number));
            // An exact name is a path, so another key does not stand for it.
            let mut own = route.names_in(collection, &key);
            own.retain(|name| !name.starts_with(&route.exact(collection)));
            names.splice(0..0, own);
        }
        // It may have been made below its parent, and be reached without it.
        let may_point =
            |(name, value): &(Cow<'_, str>, Json<'_>)| words::ends_in(Class::Id, name) || value.is_number();
        for (name, value) in thing.members().filter(may_point).take(MAX_PARENTS) {
            let mut stems = words::stems(&name);
            stems.pop_if(|last| words::is(Class::Id, last));
            let parent = stems.join("-");
            if let Some(value) = scalar(value).as_deref().and_then(literal).filter(|_| is_word(&parent)) {
                names.push(format!("{parent}/{{{value}}}/{}/{{{key}}}", route.noun(length)));
            }
        }
        Ok(Subject { length, right: self.right_to(&names)?, names })
    }

    pub(super) fn right_to(&self, names: &[String]) -> Asked<Option<Right>> {
        self.known.right(self.route.resources(names))
    }

    /// What a look at this start of the path shows, without its envelopes, if that is one thing.
    pub(super) fn thing_at(&self, length: usize) -> Asked<Option<Json<'a>>> {
        let answer = self.look(length)?;
        let result =
            answer.result().filter(|result| answer.outcome == Outcome::Succeeded && result.is_object());
        let things = result.map(|result| match Sought::new(&self.route.noun(length)).things(result)[..] {
            [only] if !Listed::of(result).is_some_and(|listed| listed.items.contains(&only)) => only,
            _ => result,
        });
        Ok(things)
    }

    /// Whether a look shows something that knows itself by this part of the path.
    pub(super) fn is_named_thing(&self, length: usize) -> Asked<bool> {
        let is_its_name = |(name, value): (Cow<'_, str>, Json<'_>)| {
            let text = self.route.text(length);
            scalar(value).is_some_and(|value| value.eq_ignore_ascii_case(text))
                || (name == text && value.is_object() && length == self.route.start + 1)
        };
        Ok(self.thing_at(length)?.is_some_and(|thing| thing.members().any(is_its_name)))
    }

    /// Whether a look shows an object with something in it, that lists nothing.
    pub(super) fn is_object(&self, length: usize) -> Asked<bool> {
        let has_members = self.thing_at(length)?.is_some_and(|thing| thing.members().next().is_some());
        Ok(has_members && self.listing_at(&self.route.shortened(length))?.is_none())
    }

    pub(super) fn fields(&self, noun: &str) -> Fields {
        Fields::of(self.request, noun)
    }

    pub(super) fn has_fields(&self) -> bool {
        let (Body::Fields(body) | Body::Xml(body)) = &self.request.body else { return false };
        Json::parse(body).is_some_and(|body| body.is_object() || body.is_array())
    }
}
