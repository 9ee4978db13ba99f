//! Rules for creates in a collection.

use percent_encoding::utf8_percent_encode;

use super::fields::{Field, Fields};
use super::guess::{Guess, Subject, Thing};
use super::known::Asked;
use super::route::{Route, literal};
use crate::Outcome;
use crate::auto::draft::{inline, key_in, step, string, strings};
use crate::template::RESERVED;
use crate::things::{Listed, Sought, scalar};
use crate::words::{self, Class};

/// Keys that a thing may have beside its main one. A sweep tries them as its address.
const SECOND_KEYS: [&str; 2] = ["slug", "number"];

impl Guess<'_> {
    /// The expression for the items of the list at this path, if a look shows one.
    pub(super) fn listing_at(&self, collection: &Route) -> Asked<Option<String>> {
        if let Some(items) = self.guesser.known_listing(collection) {
            return Ok(Some(items));
        }
        let (answer, word) =
            (self.known.get(&collection.target(collection.len()))?, collection.text(collection.len()));
        let listed = answer.result().filter(|_| answer.outcome == Outcome::Succeeded).and_then(Listed::of);
        let is_plural = words::is_plural(word) && !words::ends_in(Class::Singleton, word);
        let holds_items = |name: &String| {
            words::ends_in(Class::Envelope, name) || words::stems(name).last() == words::stems(word).last()
        };
        let is_listing = |listed: &Listed<'_>| match listed.way.last() {
            None => true,
            Some(name) if words::is(Class::Search, word) => !name.is_empty(),
            Some(name) => is_plural && holds_items(name),
        };
        let items = listed.filter(is_listing).map(|listed| {
            format!("result{}[*]", String::from_iter(listed.way.iter().map(|name| step(name))))
        });
        Ok(items.inspect(|items| self.guesser.keep_listing(collection, items)))
    }

    /// With `says_so`, the path has a word for creating, and no status can tell.
    pub(super) fn create_in(
        &mut self,
        collection: &Route,
        parent: Option<Subject>,
        says_so: bool,
    ) -> Asked<()> {
        let length = collection.len();
        let noun = words::singular(collection.text(length));
        let (fields, is_addition) = (self.fields(&noun), words::ends_in(Class::Addition, &noun));
        if let Some(parent) = parent.as_ref().filter(|parent| parent.right.is_none())
            && self.is_absent_item(parent.length)?
        {
            return self.create_at(parent.length, Vec::new());
        }
        let is_own_exact = match &parent {
            Some(parent) => self.right_to(&[self.route.exact(parent.length)])?.is_some(),
            None => false,
        };
        let kind = if is_own_exact { collection.exact(length) } else { collection.conventional(length) };
        let is_ambient = |parent: &Subject| {
            words::ends_in(Class::Ambient, &self.route.noun(parent.length))
                && !words::ends_in(Class::Lever, &noun)
        };
        let is_needed = |parent: &Subject| parent.right.is_some() || !(is_addition || is_ambient(parent));
        let mut required: Vec<Thing> = Vec::from_iter(parent.filter(is_needed).map(|parent| parent.names));
        required.extend(self.references(length, &noun, |field, _| !is_addition || field.is_list));
        required.extend(
            fields
                .own_keys(&noun)
                .filter(|field| field.is_list)
                .map(|field| collection.names_in(length, &field.optional())),
        );
        if required.is_empty() && words::ends_in(Class::Lever, &noun) {
            return self.refuse("what it makes changes something else, and nothing in it shows what");
        }

        let key_field = self.guesser.key_field(collection, length);
        let is_key = |field: &&Field| {
            !key_field.is_empty()
                && words::stems(&field.name).last() == words::stems(key_field).last()
                && Sought::new(&noun).is_own_field(&field.name)
        };
        let chosen =
            fields.all.iter().find(is_key).or_else(|| fields.own_keys(&noun).find(|field| !field.is_list));
        let key_field =
            chosen.map_or(key_field.to_owned(), |field| words::stems(&field.name).pop().unwrap_or_default());
        let key = |source: &str| match &*key_field {
            "" => key_in(source, &noun, ""),
            field => format!("{} or {}", key_in(source, &noun, field), key_in(source, &noun, "")),
        };
        let listing = self.listing_for(collection, says_so)?;
        let mut wanted = fields.in_class(Class::Name, &noun);
        // Two issues may well have one title.
        wanted.retain(|field| !(is_addition && words::ends_in(Class::Heading, &field.name)));
        if listing.is_none()
            && let Some(name) = wanted.first().filter(|_| chosen.is_none())
        {
            required.extend(self.taken_by_name(collection, name)?);
        }

        let may_change = self.operation.is_some_and(|operation| operation.may_change);
        let is_upsert = may_change || self.action.declared_overwrite().is_some();
        let claim = chosen.map_or("body.id?".to_owned(), Field::optional);
        let mut probes = self.documented_probes(&fields, &kind, &key("result"));
        if may_change && chosen.is_none() && probes.is_empty() && (listing.is_none() || wanted.is_empty()) {
            return self.refuse(
                "its document says that it may change something that exists, and nothing in it shows what",
            );
        }
        // Some APIs answer 404 for any item's path, so an upsert goes by the listing.
        if !(is_upsert && listing.is_some()) {
            let request = format!("GET {}/{{{claim}}}{}", collection.template(length), collection.slash());
            probes.push(inline(&[("request", string(&request))]));
        }
        let location = format!(
            "location|match('/{}/([^/?#%]+)/?$')",
            collection.text(length).replace(['.', '\'', '+', '(', ')', '['], ".")
        );
        let own_key = [key("result"), location]
            .into_iter()
            .chain(chosen.map(|field| field.way.clone()))
            .collect::<Vec<_>>()
            .join(" or ");
        let mut granted = vec![format!("{kind}/{{{own_key}}}")];
        granted.extend(
            collection
                .names_in(length, &claim)
                .into_iter()
                .filter(|name| *name != format!("{kind}/{{{claim}}}")),
        );
        granted.insert(1, format!("{kind}/{{{claim}}}"));
        let mut aliases = aliases(&kind, &noun);
        match self.operation.map_or(&[][..], |operation| &operation.made) {
            [main, others @ ..] if self.operation.is_some_and(|operation| operation.is_made_elsewhere) => {
                granted = vec![main.clone()];
                aliases.extend(others.iter().cloned());
            }
            made => aliases.extend(made.iter().skip(1).cloned()),
        }
        let signs = [
            (!probes.is_empty(), "seen-absent"),
            (listing.is_some(), "listed-before"),
            (true, "created-status"),
            (says_so, "new-id"),
        ];
        let evidence: Vec<_> =
            signs.into_iter().filter(|(applies, _)| *applies).map(|(_, sign)| sign.to_owned()).collect();
        let name = fields
            .in_class(Class::Title, &noun)
            .first()
            .copied()
            .or(chosen)
            .map_or("body.name".to_owned(), |field| field.way.clone());

        let rule = self.rule(&format!("Creates a {noun}."));
        rule.things("requires", &required).things("grants", &[granted]).list("aliases", &aliases);
        rule.raw("evidence", &strings(&evidence)).items("probe", &probes);
        rule.text("stamp", &created_at(&noun)).text("name", &format!("{{{name}?}}"));
        if let Some((target, items)) = listing {
            let names: Vec<_> =
                wanted.iter().map(|field| format!("{{{items}{}}}", step(&field.name))).collect();
            let wanted: Vec<_> = wanted.iter().map(|field| format!("{{{}}}", field.way)).collect();
            let finds = format!("{kind}/{{{} or {items}}}", key(&items));
            let request = format!("GET {target}");
            rule.raw(
                "listing",
                &inline(&[
                    ("request", string(&request)),
                    ("finds", string(&finds)),
                    ("name", strings(&names)),
                    ("wanted", strings(&wanted)),
                ]),
            );
        }
        Ok(())
    }

    /// Its template, and the expression for its items. Where verbs stand in paths, it has one of its own.
    pub(super) fn listing_for(&self, collection: &Route, has_verbs: bool) -> Asked<Option<(String, String)>> {
        let verbs = if has_verbs { &["list", "search"][..] } else { &[] };
        for route in std::iter::once(collection.clone())
            .chain(verbs.iter().map(|verb| collection.with_word(collection.len(), verb)))
        {
            let answer = || self.known.get(&route.target(route.len()));
            let items = match self.listing_at(&route)? {
                // Protocol buffers leave an empty list out.
                None if answer()?.outcome == Outcome::Succeeded && answer()?.text().trim() == "{}" => {
                    Some("result".to_owned())
                }
                items => items,
            };
            if let Some(items) = items {
                return Ok(Some((route.template(route.len()) + route.slash(), items)));
            }
        }
        Ok(None)
    }

    /// The thing that is reached by the name which the request gives a new one.
    fn taken_by_name(&self, collection: &Route, name: &Field) -> Asked<Option<Thing>> {
        let (length, noun) = (collection.len(), collection.noun(collection.len()));
        let value = utf8_percent_encode(&name.value, RESERVED);
        let answer = self.known.get(&format!(
            "{}/{value}{}",
            collection.target(length).trim_end_matches('/'),
            collection.slash()
        ))?;
        let sought = Sought::new(&noun);
        let things = answer
            .result()
            .filter(|_| answer.outcome == Outcome::Succeeded)
            .map(|result| sought.things(result))
            .unwrap_or_default();
        let thing = things
            .into_iter()
            .find(|thing| thing.members().any(|(_, value)| scalar(value).as_ref() == Some(&name.value)));
        Ok(thing
            .and_then(|thing| literal(sought.keys_of(thing).first()?))
            .map(|key| collection.names_in(length, &key)))
    }

    /// The documented look-ups by a field that the request has.
    fn documented_probes(&self, fields: &Fields, kind: &str, key: &str) -> Vec<String> {
        let look_ups = self.operation.into_iter().flat_map(|operation| &operation.look_ups);
        let probe = |(field, start): &(String, String)| {
            let field = fields.all.iter().find(|known| words::stems(&known.name) == words::stems(field))?;
            let request = format!("GET {start}/{{{}}}", field.optional());
            Some(inline(&[("request", string(&request)), ("finds", string(&format!("{kind}/{{{key}}}")))]))
        };
        look_ups.filter_map(probe).collect()
    }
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
