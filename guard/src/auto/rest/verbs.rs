//! APIs that put a verb in the path and the key in the body, as in `POST /studies/delete`.

use std::borrow::Cow;

use onrecord_wire::Json;

use super::fields::{Field, Fields};
use super::guess::Guess;
use super::known::Asked;
use super::references::Doubt;
use super::route::{Route, is_word};
use crate::action::{Body, Request};
use crate::auto::draft::{inline, key_in, string};
use crate::things::Sought;
use crate::words::{self, Class, Verb};

/// What a path says that it does, and to what.
pub(super) struct Named {
    verb: Verb,
    /// The path without its verb.
    route: Route,
}

/// Whether a GET's last parts or its query say that it deletes or changes, as in `/books/1/delete` and `?action=remove`.
pub(super) fn erases(request: &Request<'_>) -> bool {
    let has_word = |text: &str| {
        words::all(Class::Erase).iter().any(|word| {
            text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
        })
    };
    let in_query = |(name, value): (Cow<'_, str>, Json<'_>)| {
        let value = value.string().unwrap_or_default();
        let is_switch = words::is(Class::Erase, &name.to_lowercase()) && !words::is(Class::Declining, &value);
        is_switch || (words::is(Class::Selector, &name.to_lowercase()) && says_erase(&value))
    };
    let is_method = |segment: &String| {
        segment
            .rsplit_once('.')
            .is_some_and(|(_, last)| words::verb(last) == Some(Verb::Change) && last.len() > 4)
    };
    request.segments.iter().rev().take(2).any(|segment| has_word(segment) && says_erase(segment))
        || request.segments.last().is_some_and(is_method)
        || (has_word(&request.query)
            && Json::parse(&request.query).is_some_and(|query| query.members().any(in_query)))
}

/// `deleteUserById` and `users.remove` do. `remove.txt` and `delete-your-account` are the names of things.
fn says_erase(name: &str) -> bool {
    let name = name.trim_end_matches(".php");
    let said = words::split(name.rsplit('.').next().unwrap_or(name));
    let is_at_an_end =
        [said.first(), said.last()].into_iter().flatten().any(|word| words::is(Class::Erase, word));
    is_at_an_end && name.matches('-').count() < 2
}

/// The words of a path's last part that may be its verb: what follows `users.` or `things:`.
pub(super) fn verb_words(segment: &str) -> Vec<String> {
    words::split(segment.rsplit(['.', ':']).next().unwrap_or(segment))
}

/// Whether a POST's last part says that it searches and nothing else, and it carries no code.
pub(super) fn searches(request: &Request<'_>, words_of_verb: &[String]) -> bool {
    let mut verbs = words_of_verb.iter().filter(|word| !words::is(Class::Manner, word));
    let only_searches = verbs.next().is_some_and(|first| words::is(Class::Search, first))
        && verbs.all(|word| {
            words::is(Class::Search, word)
                || (words::verb(word).is_none() && !words::is(Class::Conjunction, word))
        });
    let is_query = |name: &str| {
        words_of_verb.iter().any(|word| word == "query") && matches!(name, "query" | "q" | "queries")
    };
    let is_code = |field: &Field| words::is_code(&field.name) || is_query(&field.name);
    let is_readable = matches!(request.body, Body::Fields(_)) || request.is_empty();
    request.method == "POST"
        && only_searches
        && is_readable
        && !Fields::of(request, "").all.iter().any(is_code)
}

impl Guess<'_> {
    /// A list named `search` or `saved-filters` is a collection all the same.
    pub(super) fn reads_by_name(&self) -> Asked<bool> {
        let length = self.route.len();
        let last = self.route.text(length);
        let by_path = searches(self.request, &verb_words(last))
            && self.operation.is_none_or(|operation| operation.verb.is_none_or(|verb| verb == Verb::Read));
        let by_document = self.operation.is_some_and(|operation| {
            self.route.last_key(length).is_none() && searches(self.request, &operation.words)
        });
        let is_noun = words::split(last).last().is_some_and(|word| words::is_plural(word));
        // A search has no name for anything.
        let has_title = || !self.fields("").in_class(Class::Title, "").is_empty();
        Ok((by_path || by_document)
            && !(is_noun && self.listing_at(&self.route)?.is_some())
            && !(has_title()
                && (words::ends_in(Class::Container, last) || self.is_collection(&self.route)?)))
    }

    pub(super) fn search(&mut self) -> Asked<()> {
        let length = self.route.len() - 1;
        let (kind, noun) = (self.route.conventional(length), self.route.noun(length));
        let shown = [format!("{kind}/{{{}}}", key_in("result", &noun, "")), "id/{text|unique}".into()];
        self.rule("A read, by its name.").list("shows", &shown[usize::from(kind.is_empty())..]);
        Ok(())
    }

    pub(super) fn verb_in_path(&self) -> Asked<Option<Named>> {
        let (route, length) = (&self.route, self.route.len());
        let (last, method) = (route.text(length), &*self.request.method);
        // `/things/3:cancel` and `/things/report.pdf` have a key in that part.
        if !last.starts_with(|first: char| first.is_alphabetic() || first == '_')
            || last.contains(|c: char| c.is_ascii_digit())
        {
            return Ok(None);
        }
        let all = words::split(last.trim_end_matches(".php"));
        let is_plain = |word: &&String| !words::is(Class::Manner, word);
        let found = all.iter().filter(is_plain).find_map(|word| Some((word, words::verb(word)?)));
        let Some((word, verb)) = found else { return Ok(None) };
        let fits = match method {
            "POST" => true,
            "PUT" if verb == Verb::Create => all.len() == 1,
            "PUT" | "PATCH" => verb == Verb::Change && self.names_own_kind(&route.shortened(length - 1)),
            "DELETE" => verb == Verb::Delete && self.names_own_kind(&route.shortened(length - 1)),
            _ => self.request.is_read() && verb == Verb::Delete,
        };
        if !fits || (method == "POST" && self.listing_at(route)?.is_some()) {
            return Ok(None);
        }
        // In `create_flow_run` the last word is what it makes.
        let made = all.last().filter(|last| verb == Verb::Create && words::is(Class::Job, last));
        let has_other_verb = all.iter().any(|other| {
            other != word
                && Some(other) != made
                && (words::verb(other).is_some() || words::is(Class::Conjunction, other))
                && is_plain(&other)
        });
        let noun: Vec<_> = all.iter().filter(|other| *other != word).filter(is_plain).cloned().collect();
        let (before, noun) = (route.shortened(length - 1), noun.join("-"));
        let has_subject = before.len() > before.start
            && (route.is_key(length - 1) || words::is_plural(route.text(length - 1)));
        Ok(Some(match verb {
            _ if has_other_verb => Named { verb: Verb::Open, route: before },
            _ if noun.is_empty() || !is_word(&noun) => Named { verb, route: before },
            // `/deployments/3/create_run` makes a run in it.
            Verb::Create if route.is_key(length - 1) => {
                Named { verb, route: route.with_word(length - 1, &noun) }
            }
            // `/runs/delete-tag` is about a part of a run.
            _ if has_subject && words::stems(&noun) != words::stems(route.text(length - 1)) => {
                Named { verb: Verb::Change, route: before }
            }
            _ if has_subject => Named { verb, route: before },
            _ => Named { verb, route: route.with_word(length - 1, &noun) },
        }))
    }

    pub(super) fn by_verb(&mut self, Named { verb, route }: Named) -> Asked<()> {
        let length = route.len();
        if length <= route.start {
            return self.refuse("nothing in its path shows what it would change");
        }
        let subject = self.subject(length.min(self.route.len() - 1))?;
        match subject {
            Some(subject) if subject.length == length && verb == Verb::Delete => {
                self.rule(&format!("Deletes a {}.", route.noun(length))).things("releases", &[subject.names]);
                Ok(())
            }
            Some(subject) if subject.length == length => self.act_on(&subject),
            parent if matches!(verb, Verb::Create | Verb::Add) => {
                self.create_in(&route, &words::singular(route.text(length)), parent, true)
            }
            _ if self.names_own_kind(&route) => self.by_key(&route, verb == Verb::Delete),
            Some(parent) if verb != Verb::Delete && parent.right.is_some() => self.act_on(&parent),
            _ => self.refuse("nothing in it shows what it would change"),
        }
    }

    /// Whether a field names a thing of this collection.
    pub(super) fn names_own_kind(&self, collection: &Route) -> bool {
        !self.keys_of_kind(collection).is_empty()
    }

    /// Its ids or, where it has none, its name.
    fn keys_of_kind(&self, collection: &Route) -> Vec<Field> {
        let noun = collection.noun(collection.len());
        let fields = self.fields(&noun);
        let ids: Vec<_> = fields.own_keys(&noun).cloned().collect();
        let is_name = |field: &&Field| {
            words::stems(&field.name).last().is_some_and(|last| last == "name")
                && Sought::new(&noun).is_own_field(&field.name)
        };
        if ids.is_empty() { fields.all.iter().filter(is_name).cloned().collect() } else { ids }
    }

    pub(super) fn by_key(&mut self, collection: &Route, deletes: bool) -> Asked<()> {
        let (length, noun) = (collection.len(), collection.noun(collection.len()));
        let (keys, fields) = (self.keys_of_kind(collection), self.fields(&noun));
        if fields.all.iter().any(|field| words::is(Class::Filter, &field.name) || words::is_code(&field.name))
        {
            return self
                .refuse("what it changes depends on a filter or on code, which the guard cannot follow");
        }
        let named: Vec<_> = keys.iter().map(|field| collection.names_in(length, &field.way)).collect();
        let others = self.references(length, &noun, Doubt::Demands, |_, _| true)?;
        let is_new_name = |field: &&Field| {
            words::starts_with(Class::Destination, &field.name) && words::ends_in(Class::Name, &field.name)
        };
        let by_name =
            keys.first().filter(|key| !words::ends_in(Class::Id, &key.name) && !key.name.is_empty());
        if let Some((key, new)) = by_name.zip(fields.all.iter().find(is_new_name)) {
            let Some((target, items)) = self.listing_for(collection, true)? else {
                return self.refuse("no listing shows whether the new name is free");
            };
            let kind = collection.conventional(length);
            let moves = inline(&[
                ("from", string(&format!("{kind}/{{{}}}", key.way))),
                ("to", string(&format!("{kind}/{{{}}}", new.way))),
            ]);
            let finds = format!("{kind}/{{{}}}", key_in(&items, &noun, "name"));
            let listing = inline(&[("request", string(&format!("GET {target}"))), ("finds", string(&finds))]);
            self.rule(&format!("Renames a {noun}."))
                .things("requires", &others)
                .raw("moves", &moves)
                .raw("listing", &listing);
        } else if deletes {
            self.rule(&format!("Deletes the {noun} that a field names."))
                .things("releases", &named)
                .things("requires", &others);
        } else {
            self.rule(&format!("Changes the {noun} that a field names."))
                .things("requires", &[named, others].concat());
        }
        Ok(())
    }
}
