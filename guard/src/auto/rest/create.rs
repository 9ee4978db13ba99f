//! Rules for creates in a collection.

use super::fields::{Field, Fields};
use super::guess::{Guess, Subject, Thing};
use super::known::Asked;
use super::references::Doubt;
use super::route::{Route, is_spellable, literal};
use crate::Outcome;
use crate::auto::draft::{inline, key_in, step, string, strings};
use crate::ledger::Right;
use crate::things::{Sought, scalar};
use crate::words::{self, Class};

/// Keys that a thing may have beside its main one. A sweep tries them as its address.
const SECOND_KEYS: [&str; 2] = ["slug", "number"];

/// The thing that a request would make.
struct New<'a> {
    collection: &'a Route,
    noun: String,
    /// Its name up to its key.
    kind: String,
    /// The field that has its key in an answer. Empty for the likeliest.
    key_field: String,
    /// The field in which the request gives it that key.
    chosen: Option<&'a Field>,
    /// The field with a name that is its address too, for an answer that has no key.
    address: Option<&'a Field>,
}

impl New<'_> {
    fn key_in(&self, source: &str) -> String {
        match &*self.key_field {
            "" => key_in(source, &self.noun, ""),
            field => format!("{} or {}", key_in(source, &self.noun, field), key_in(source, &self.noun, "")),
        }
    }

    fn claim(&self) -> String {
        self.chosen.map_or("body.id?".to_owned(), Field::optional)
    }

    /// First what the answer calls it, since a server may ignore the key that it was given.
    fn names(&self) -> Thing {
        let word = self.collection.text(self.collection.len()).replace(|c: char| !c.is_alphanumeric(), ".");
        let keys = [self.key_in("result"), format!("location|match('/{word}/([^/?#%]+)/?$')")];
        let key: Vec<_> =
            keys.into_iter().chain(self.chosen.or(self.address).map(|field| field.way.clone())).collect();
        let claimed = format!("{}/{{{}}}", self.kind, self.claim());
        let mut others = self.collection.names_in(self.collection.len(), &self.claim());
        others.retain(|name| *name != claimed);
        [vec![format!("{}/{{{}}}", self.kind, key.join(" or ")), claimed], others].concat()
    }

    fn listing(&self, target: &str, items: &str, wanted: &[&Field]) -> String {
        let names: Vec<_> = wanted.iter().map(|field| format!("{{{items}{}}}", step(&field.name))).collect();
        let wanted: Vec<_> = wanted.iter().map(|field| format!("{{{}}}", field.way)).collect();
        let finds = format!("{}/{{{} or {items}}}", self.kind, self.key_in(items));
        inline(&[
            ("request", string(&format!("GET {target}"))),
            ("finds", string(&finds)),
            ("name", strings(&names)),
            ("wanted", strings(&wanted)),
        ])
    }
}

impl Guess<'_> {
    /// With `says_so`, the path has a word for creating, and no status can tell.
    pub(super) fn create_in(
        &mut self,
        collection: &Route,
        noun: &str,
        parent: Option<Subject>,
        says_so: bool,
    ) -> Asked<()> {
        if let Some(parent) = parent.as_ref().filter(|parent| parent.right.is_none())
            && self.is_absent_item(parent.length)?
        {
            return self.create_at(parent.length, Vec::new());
        }

        let (fields, is_lever) = (self.fields(noun), words::ends_in(Class::Lever, noun));
        let mut new = self.new_thing(collection, noun, &fields, parent.as_ref())?;
        let is_only_lent = parent.as_ref().is_some_and(|parent| parent.right == Some(Right::LentInside));
        let is_in_own = parent.as_ref().is_some_and(|parent| parent.right == Some(Right::Created));
        let mut required = self.required_for(&new, &fields, parent)?;
        if is_lever && (required.is_empty() || is_only_lent) {
            return self.refuse("what it makes changes something else, and nothing shows that to be yours");
        }
        let (listing, wanted) = (self.listing_for(collection, says_so)?, unique_names(&fields, noun));
        match (&listing, wanted.first().filter(|_| new.chosen.is_none())) {
            (None, Some(name)) => required.extend(self.taken_by_name(collection, name)?),
            (Some(_), Some(name)) if self.is_free_address(collection, name)? => new.address = Some(name),
            _ => {}
        }
        // Nothing else shows that a 404 at the path which the guard guesses for it means anything.
        let is_documented = self.operation.is_some_and(|operation| !operation.made.is_empty());
        if new.chosen.is_some() && listing.is_none() && !is_documented && !is_in_own && !self.known.is_offline
        {
            return self.refuse("it gives the key itself, and no listing shows whether that is taken");
        }
        let mut probes = self.documented_probes(&new, &fields);
        let may_change = self.operation.is_some_and(|operation| operation.may_change);
        if may_change && new.chosen.is_none() && probes.is_empty() && (listing.is_none() || wanted.is_empty())
        {
            return self.refuse(
                "its document says that it may change something that exists, and nothing in it shows what",
            );
        }
        // Some APIs answer 404 for any item's path, so an upsert goes by the listing.
        if listing.is_none() || !(may_change || self.action.declared_overwrite().is_some()) {
            probes.push(inline(&[(
                "request",
                string(&format!("GET {}", collection.template_in(collection.len(), &new.claim()))),
            )]));
        }
        let documented = self.operation.map_or(&[][..], |operation| &operation.made);
        let names = match documented.first() {
            Some(main) if self.operation.is_some_and(|operation| operation.is_made_elsewhere) => {
                vec![main.clone()]
            }
            _ => new.names(),
        };
        let aliases = [aliases(&new.kind, noun), documented.iter().skip(1).cloned().collect()].concat();
        let signs = [
            (!probes.is_empty()).then_some("seen-absent"),
            listing.as_ref().map(|_| "listed-before"),
            Some("created-status"),
            says_so.then_some("new-id"),
        ];
        let evidence: Vec<_> = signs.into_iter().flatten().map(str::to_owned).collect();
        let title = fields.in_class(Class::Title, noun).first().copied().or(new.chosen);

        let rule = self.rule(&format!("Creates a {noun}."));
        rule.things("requires", &required).things("grants", &[names]).list("aliases", &aliases);
        rule.raw("evidence", &strings(&evidence)).items("probe", &probes).text("stamp", &created_at(noun));
        rule.text("name", &format!("{{{}?}}", title.map_or("body.name", |field| &field.way)));
        if let Some((target, items)) = listing {
            rule.raw("listing", &new.listing(&target, &items, &wanted));
        }
        Ok(())
    }

    fn new_thing<'n>(
        &self,
        collection: &'n Route,
        noun: &str,
        fields: &'n Fields,
        parent: Option<&Subject>,
    ) -> Asked<New<'n>> {
        let (length, documented) = (collection.len(), self.guesser.key_field(collection, collection.len()));
        let is_documented = |field: &&Field| {
            !documented.is_empty()
                && words::stems(&field.name).last() == words::stems(documented).last()
                && Sought::new(noun).is_own_field(&field.name)
        };
        let chosen = fields
            .all
            .iter()
            .find(is_documented)
            .or_else(|| fields.own_keys(noun).find(|field| !field.is_list));
        // What is made below an exact name has one too, so that it moves and goes with that.
        let is_exact = parent
            .map(|parent| self.right_to(&[self.route.exact(parent.length)]))
            .transpose()?
            .flatten()
            .is_some();
        Ok(New {
            collection,
            noun: noun.to_owned(),
            kind: if is_exact { collection.exact(length) } else { collection.conventional(length) },
            key_field: chosen
                .and_then(|field| words::stems(&field.name).pop())
                .unwrap_or(documented.to_owned()),
            chosen,
            address: None,
        })
    }

    /// Its parent and what it names, unless it only adds to them.
    fn required_for(&self, new: &New<'_>, fields: &Fields, parent: Option<Subject>) -> Asked<Vec<Thing>> {
        let (length, noun, is_addition) =
            (new.collection.len(), &new.noun, words::ends_in(Class::Addition, &new.noun));
        let is_ambient = |parent: &Subject| {
            words::ends_in(Class::Ambient, &self.route.noun(parent.length))
                && !words::ends_in(Class::Lever, noun)
        };
        let is_needed = |parent: &Subject| parent.right.is_some() || !(is_addition || is_ambient(parent));
        let linked = parent.as_ref().and_then(|parent| self.sibling_of(parent, fields));
        let mut required =
            Vec::from_iter(parent.filter(is_needed).map(|parent| parent.names).into_iter().chain(linked));
        required
            .extend(self.references(length, noun, Doubt::Passes, |field, _| !is_addition || field.is_list)?);
        let existing = fields.own_keys(noun).filter(|field| field.is_list);
        required.extend(existing.map(|field| new.collection.names_in(length, &field.optional())));
        if let Some(chosen) = new.chosen {
            required.extend(self.same_at_top(
                length,
                new.collection.text(length),
                &chosen.value,
                &chosen.optional(),
            )?);
        }
        Ok(required)
    }

    /// Another thing of the parent's kind, where a field is called what the document calls the parent's key.
    fn sibling_of(&self, parent: &Subject, fields: &Fields) -> Option<Thing> {
        let key =
            self.route.parts.get(parent.length - 1)?.capture.as_ref().filter(|_| self.operation.is_some())?;
        let is_it = |field: &&Field| field.name == *key && field.value != self.route.text(parent.length);
        let field = fields
            .all
            .iter()
            .find(is_it)
            .filter(|_| words::is_key(key) && !words::ends_in(Class::Id, key))?;
        Some(self.route.names_in(parent.length - 1, &field.optional()))
    }

    /// The thing that is reached by the name which the request gives a new one.
    fn taken_by_name(&self, collection: &Route, name: &Field) -> Asked<Option<Thing>> {
        let (length, sought) = (collection.len(), Sought::new(&collection.noun(collection.len())));
        let answer = self.known.get(&collection.target_in(length, &name.value))?;
        let result = answer.result().filter(|_| answer.outcome == Outcome::Succeeded);
        let mut things = result.into_iter().flat_map(|result| sought.things(result));
        let thing = things
            .find(|thing| thing.members().any(|(_, value)| scalar(value).as_ref() == Some(&name.value)));
        Ok(thing
            .and_then(|thing| literal(sought.keys_of(thing).first()?))
            .map(|key| collection.names_in(length, &key)))
    }

    /// Whether a listed thing is reached by the same field, and nothing yet by this value of it.
    fn is_free_address(&self, collection: &Route, name: &Field) -> Asked<bool> {
        let length = collection.len();
        let listed = self.known.get(&collection.target(length))?.listed();
        let Some(other) = listed.and_then(|listed| scalar(listed.items.first()?.get(&name.name)?)) else {
            return Ok(false);
        };
        let outcome = |key: &str| Ok(self.known.get(&collection.target_in(length, key))?.outcome);
        let is_name = |text: &str| is_spellable(text) && text.contains(char::is_alphabetic);
        Ok(is_name(&name.value)
            && is_name(&other)
            && outcome(&other)? == Outcome::Succeeded
            && outcome(&name.value)? == Outcome::Missing)
    }

    /// The documented look-ups by a field that the request has.
    fn documented_probes(&self, new: &New<'_>, fields: &Fields) -> Vec<String> {
        let look_ups = self.operation.into_iter().flat_map(|operation| &operation.look_ups);
        let probe = |(field, start): &(String, String)| {
            let field = fields.all.iter().find(|known| words::stems(&known.name) == words::stems(field))?;
            let (request, finds) = (
                format!("GET {start}/{{{}}}", field.optional()),
                format!("{}/{{{}}}", new.kind, new.key_in("result")),
            );
            Some(inline(&[("request", string(&request)), ("finds", string(&finds))]))
        };
        look_ups.filter_map(probe).collect()
    }
}

/// The fields by which the server may take the new thing for one that it has.
fn unique_names<'f>(fields: &'f Fields, noun: &str) -> Vec<&'f Field> {
    // Two issues may well have one title, and two things with different names one address.
    let may_repeat = |at: usize, field: &Field| {
        words::ends_in(Class::Heading, &field.name) && (at > 0 || words::ends_in(Class::Addition, noun))
    };
    let names = fields
        .in_class(Class::Name, noun)
        .into_iter()
        .enumerate()
        .filter(|(at, field)| !may_repeat(*at, field));
    let conflicts = fields.all.iter().filter(|field| words::any(Class::Conflict, &words::stems(&field.name)));
    let declared = conflicts.flat_map(|conflict| {
        fields.all.iter().filter(|field| conflict.value.split(',').any(|name| name == field.name))
    });
    names.map(|(_, field)| field).chain(declared).collect()
}

fn aliases(kind: &str, noun: &str) -> Vec<String> {
    let unique = ["", "uid", "uuid"].map(|field| format!("id/{{{}|unique}}", key_in("result", noun, field)));
    let second = SECOND_KEYS.map(|field| format!("{kind}-{field}/{{{}}}", key_in("result", noun, field)));
    unique.into_iter().chain(second).collect()
}

pub(in crate::auto) fn created_at(noun: &str) -> String {
    let fields: Vec<_> =
        words::all(Class::Created).iter().map(|field| key_in("result", noun, field)).collect();
    format!("{{{}}}", fields.join(" or "))
}
