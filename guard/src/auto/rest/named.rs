//! Rules for creates at a path that the caller picks.

use super::guess::{Guess, Thing};
use super::known::Asked;
use super::route::is_word;
use crate::Outcome;
use crate::auto::draft::{inline, key_in, string, strings};
use crate::things::scalar;
use crate::words::{self, Class};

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
        let (length, noun) = (self.route.len(), self.route.noun(self.route.len()));
        if words::verb(self.route.text(length)).is_some_and(|verb| verb != words::Verb::Add)
            && !self.request.method.starts_with("MK")
        {
            return self.refuse("its path ends in a verb, so it may act on anything");
        }
        let mut required = Vec::from_iter(self.needed_parent(length)?);
        if !words::ends_in(Class::Addition, &noun) {
            required.extend(self.references(length - 1, &noun, |_, _| true));
        }
        let is_lever = |length: usize| {
            !self.route.is_key(length) && words::ends_in(Class::Lever, self.route.text(length))
        };
        if required.is_empty() && (self.route.start + 1..length).any(is_lever) {
            return self.refuse("what it makes changes something else, and nothing in it shows what");
        }
        self.create_at(length, required)
    }

    pub(super) fn create_at(&mut self, length: usize, required: Vec<Thing>) -> Asked<()> {
        let (route, noun) = (self.route.clone(), self.route.noun(length));
        let mut names = self.subject_at(length)?.names;
        names.retain(|name| *name != route.exact(length));
        names.insert(0, route.exact(length));
        // With and without a last slash, it is one name to some servers and two to others.
        let mut targets = vec![route.template(length) + route.slash(), route.template(length)];
        targets.dedup();
        let probes: Vec<_> =
            targets.iter().map(|target| inline(&[("request", string(&format!("GET {target}")))])).collect();
        let name = route.template(length).rsplit('/').next().unwrap_or("").to_owned();
        let is_itself = length == route.len();
        // Some servers forbid a look at what is not there, so as not to tell. Then it takes the listing, and a 201.
        let collection = route.shortened(length - 1);
        let items = if self.look(length)?.has_status("403") { self.listing_at(&collection)? } else { None };
        let rule = self.rule("Creates what is absent, under a name that the caller picks.");
        rule.things("requires", &required).things("grants", &[names]).text("name", &name);
        match items {
            Some(items) => {
                let request = format!("GET {}{}", collection.template(length - 1), route.slash());
                let finds = format!("{}/{{{}}}", collection.exact(length - 1), key_in(&items, &noun, ""));
                let listing =
                    [("request", string(&request)), ("finds", string(&finds)), ("wanted", strings(&[]))];
                rule.raw("evidence", r#"["created-status"]"#).raw("listing", &inline(&listing))
            }
            None => rule.raw("evidence", r#"["seen-absent"]"#).items("probe", &probes),
        };
        if is_itself {
            rule.list("aliases", &[format!("id/{{{}|unique}}", key_in("result", &noun, ""))]);
        }
        Ok(())
    }

    /// The thing in which a new one at this length would lie, unless it is a folder or the new one only adds to it.
    fn needed_parent(&self, length: usize) -> Asked<Option<Thing>> {
        for length_of_parent in (self.route.start + 1..length).rev().take(3) {
            let parent = self.subject_at(length_of_parent)?;
            if parent.right.is_some() {
                return Ok(Some(parent.names));
            }
            if !self.is_named_thing(length_of_parent)? {
                continue;
            }
            let is_folder = self.thing_at(length_of_parent)?.is_some_and(|thing| {
                thing.members().any(|(name, value)| {
                    words::is(Class::Discriminator, &name)
                        && scalar(value).is_some_and(|kind| words::ends_in(Class::Folder, &kind))
                })
            });
            let word = self.route.text(length - 1);
            let is_addition =
                length_of_parent < length - 1 && is_word(word) && words::ends_in(Class::Addition, word);
            return Ok((!is_folder && !is_addition).then_some(parent.names));
        }
        Ok(None)
    }
}
