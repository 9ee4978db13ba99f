//! Rules for creates at a path that the caller picks.

use std::borrow::Cow;

use onrecord_wire::Json;

use super::guess::{Guess, Subject, Thing};
use super::known::Asked;
use super::references::Doubt;
use super::route::{is_word, literal};
use crate::Outcome;
use crate::auto::draft::{inline, key_in, string, strings};
use crate::ledger::Right;
use crate::things::scalar;
use crate::words::{self, Class, Verb};

impl Guess<'_> {
    /// Whether a collection lacks this item, so that writing below it would bring it into being.
    pub(super) fn is_absent_item(&self, length: usize) -> Asked<bool> {
        let is_chosen = self.route.text(length).parse::<u64>().is_err();
        Ok(is_chosen
            && self.look(length)?.outcome == Outcome::Missing
            && self.listing_at(&self.route.shortened(length - 1))?.is_some())
    }

    /// A PUT, or its like, to a path that is not the caller's yet.
    pub(super) fn create_at_path(&mut self) -> Asked<()> {
        let (length, noun, last) =
            (self.route.len(), self.route.noun(self.route.len()), self.route.text(self.route.len()));
        let is_verb = words::verb(last).is_some_and(|verb| verb != Verb::Add) && self.request.method == "PUT";
        let is_update = self.operation.is_some_and(|operation| {
            operation.verb == Some(Verb::Change) && !operation.may_change && !operation.has_read
        });
        let parent = self.needed_parent(length)?;
        let is_in_own = parent
            .as_ref()
            .is_some_and(|parent| parent.right.is_some_and(|right| right != Right::LentInside));
        if is_verb && !is_in_own {
            return self.refuse("its path ends in a verb, so it may act on anything");
        }
        // `PUT /org/address` sets a field of what its parent's path shows.
        let is_field = is_word(last)
            && length > self.route.start + 1
            && self.thing_at(length - 1)?.is_some_and(|thing| thing.get(last).is_some());
        let is_switch = !self.route.is_key(length)
            && parent.as_ref().is_some_and(|parent| parent.length == length - 1)
            && !is_in_own;
        if is_update || (self.known.is_offline && self.route.is_key(length) && self.request.method == "PUT") {
            return self.change(&self.subject_at(length)?);
        } else if is_field
            || (is_switch
                && self.request.method == "PUT"
                && self.is_named_thing(length - 1)?
                && !self.is_folder(length - 1)?)
        {
            return self.act_on(&self.subject_at(length - 1)?);
        }
        let is_lever = |length: usize| {
            !self.route.is_key(length) && words::ends_in(Class::Lever, self.route.text(length))
        };
        let mut required = Vec::from_iter(parent.map(|parent| parent.names));
        if !words::ends_in(Class::Addition, &noun)
            && !noun.is_empty()
            && words::is_plural(self.route.text(length - 1))
        {
            required.extend(self.references(length - 1, &noun, Doubt::Passes, |_, _| true)?);
        }
        if (self.route.start + 1..length).any(is_lever) && !is_in_own {
            return self.refuse("what it makes changes something else, and nothing shows that to be yours");
        }
        if let Some(key) =
            literal(last).filter(|_| self.route.is_key(length) && is_word(self.route.text(length - 1)))
        {
            required.extend(self.same_at_top(length - 1, self.route.text(length - 1), last, &key)?);
        }
        self.create_at(length, required)
    }

    pub(super) fn create_at(&mut self, length: usize, required: Vec<Thing>) -> Asked<()> {
        let (route, noun) = (self.route.clone(), self.route.noun(length));
        let mut names = self.subject_at(length)?.names;
        names.retain(|name| *name != route.exact(length));
        names.insert(0, route.exact(length));
        // A 404 may only mean that no item has a read of its own, so a listing counts too.
        let collection = route.shortened(length - 1);
        let items = if collection.len() > collection.start { self.listing_at(&collection)? } else { None };
        let listing = items.map(|items| {
            let request = format!("GET {}{}", collection.template(length - 1), route.ending());
            let finds =
                format!("{}/{{{} or {items}}}", collection.exact(length - 1), key_in(&items, &noun, ""));
            inline(&[("request", string(&request)), ("finds", string(&finds)), ("wanted", strings(&[]))])
        });
        // Some servers forbid a look at what is not there, so as not to tell. A number is mostly the server's to give.
        let (is_forbidden, is_number) =
            (self.look(length)?.has_status("403"), route.text(length).parse::<u64>().is_ok());
        let probe =
            inline(&[("request", string(&format!("GET {}{}", route.template(length), route.ending())))]);
        let name = route.template(length).rsplit('/').next().unwrap_or("").to_owned();
        let is_in_own = !required.is_empty();
        // `073` may be another spelling of 73.
        let is_padded = route.text(length).starts_with(['0', '+']);
        if is_number && (listing.is_none() || is_padded) && !is_in_own {
            return self.change(&self.subject_at(length)?);
        }
        let rule = self.rule("Creates what is absent, under a name that the caller picks.");
        rule.things("requires", &required).things("grants", &[names]).text("name", &name);
        match &listing {
            Some(_) if is_forbidden => rule.raw("evidence", r#"["created-status"]"#),
            Some(_) if is_number && !is_in_own => rule.raw("evidence", r#"["listed-before"]"#),
            _ => rule.raw("evidence", r#"["seen-absent"]"#).raw("probe", &probe),
        };
        listing.iter().for_each(|listing| _ = rule.raw("listing", listing));
        if length == route.len() {
            rule.list("aliases", &[format!("id/{{{}|unique}}", key_in("result", &noun, ""))]);
        }
        Ok(())
    }

    pub(super) fn is_folder(&self, length: usize) -> Asked<bool> {
        let says_so = |(name, value): (Cow<'_, str>, Json<'_>)| {
            words::is(Class::Discriminator, &name)
                && scalar(value).is_some_and(|kind| words::ends_in(Class::Folder, &kind))
        };
        Ok(self.thing_at(length)?.is_some_and(|thing| thing.members().any(says_so)))
    }

    /// Whether a look shows nothing but links, each to the path that it is named after.
    fn is_index(&self, length: usize) -> Asked<bool> {
        let is_link = |(name, value): (Cow<'_, str>, Json<'_>)| value.raw().contains(&format!("/{name}"));
        let is_index = |json: Json<'_>| json.members().next().is_some() && json.members().all(is_link);
        Ok(self.thing_at(length)?.is_some_and(|thing| {
            is_index(thing) || matches!(Vec::from_iter(thing.members())[..], [(_, inner)] if is_index(inner))
        }))
    }

    /// The thing in which a new one at this length would lie, unless it is a folder or the new one only adds to it.
    pub(super) fn needed_parent(&self, length: usize) -> Asked<Option<Subject>> {
        for length_of_parent in (self.route.start + 1..length).rev().take(3) {
            let parent = self.subject_at(length_of_parent)?;
            if parent.right.is_some() {
                return Ok(Some(parent));
            }
            let is_single = length_of_parent == length - 1
                && !words::is_plural(self.route.text(length_of_parent))
                && self.is_object(length_of_parent)?;
            if (!is_single && !self.is_named_thing(length_of_parent)?) || self.is_index(length_of_parent)? {
                continue;
            }
            let word = self.route.text(length - 1);
            let is_addition =
                length_of_parent < length - 1 && is_word(word) && words::ends_in(Class::Addition, word);
            return Ok((!self.is_folder(length_of_parent)? && !is_addition).then_some(parent));
        }
        Ok(None)
    }
}
