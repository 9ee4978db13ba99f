//! The other things that a request names in its fields.

use super::fields::Field;
use super::guess::{Guess, Thing};
use super::known::Asked;
use crate::Outcome;
use crate::things::is_unique;
use crate::words::{self, Class};

/// How many fields may each cost a look.
const MAX_LOOKS: usize = 4;

/// How sure the guard has to be that a field names a thing, before it demands that thing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    /// For an action, and for what is made to change something else.
    Demands,
    /// For a thing's own fields, where `tax_id` is only text.
    Passes,
}

impl Guess<'_> {
    /// They lie beside the collection at `length`. `is_wanted` picks among the fields, each with its thing's kind.
    pub(super) fn references(
        &self,
        length: usize,
        noun: &str,
        doubt: Doubt,
        is_wanted: impl Fn(&Field, &str) -> bool,
    ) -> Asked<Vec<Thing>> {
        let (fields, is_lever) = (self.fields(noun), words::ends_in(Class::Lever, noun));
        let own: Vec<_> = fields.own_keys(noun).map(|field| &field.way).collect();
        let (mut things, mut looks) = (Vec::new(), 0);
        for field in fields.all.iter().filter(|field| !own.contains(&&field.way)) {
            let Some(kind) = referent(field, noun, doubt) else { continue };
            let is_shared = words::ends_in(Class::Attribute, &kind) || words::ends_in(Class::Ambient, &kind);
            if (is_shared && !(is_lever && words::ends_in(Class::Container, &kind)))
                || !is_wanted(field, &kind)
            {
                continue;
            }
            let is_sure = doubt == Doubt::Demands
                || is_lever
                || kind == noun
                || is_thing(&kind)
                || is_unique(&field.value)
                || self.known.is_offline
                || looks == MAX_LOOKS;
            looks += usize::from(!is_sure);
            let top = self.route.with_word(self.route.start, &words::plural(&kind));
            if is_sure
                || self.known.get(&top.target_in(top.len(), &field.value))?.outcome == Outcome::Succeeded
            {
                things.push(self.names_of_kind(length, &kind, field));
            }
        }
        Ok(things)
    }

    /// Its collection may lie beside the one at `length`, or at the top.
    fn names_of_kind(&self, length: usize, kind: &str, field: &Field) -> Thing {
        let is_its_plural = words::is_plural(&field.name) && words::singular(&field.name) == kind;
        let plural = if is_its_plural { field.name.clone() } else { words::plural(kind) };
        let mut names = Vec::new();
        for place in [length.saturating_sub(1).max(self.route.start), self.route.start] {
            let mut beside = self.route.with_word(place, &plural).names_in(place + 1, &field.optional());
            beside.retain(|name| !names.contains(name));
            names.extend(beside);
        }
        names
    }

    /// The thing with this key at the top of the API, which a write to a collection below another thing may take.
    pub(super) fn same_at_top(
        &self,
        length: usize,
        word: &str,
        key: &str,
        expression: &str,
    ) -> Asked<Option<Thing>> {
        let top = self.route.with_word(self.route.start, word);
        let is_there = length > top.len()
            && words::is_plural(word)
            && self.known.get(&top.target_in(top.len(), key))?.outcome == Outcome::Succeeded;
        Ok(is_there.then(|| top.names_in(top.len(), expression)))
    }
}

fn is_thing(kind: &str) -> bool {
    [Class::Addition, Class::Container, Class::Parent, Class::Document, Class::Folder]
        .into_iter()
        .any(|class| words::ends_in(class, kind))
}

/// The kind of thing that a field may name, in a request about a `noun`.
fn referent(field: &Field, noun: &str, doubt: Doubt) -> Option<String> {
    let stems = words::stems(&field.name);
    let (last, owner) = stems.split_last()?;
    if words::any(Class::Incidental, &stems) || matches!(&*field.value, "0" | "-1" | "true" | "false") {
        return None;
    }
    let is_number = field.value.parse::<u64>().is_ok();
    let is_key = words::is(Class::Id, last) || (words::is(Class::Key, last) && is_thing(&owner.join("-")));
    let is_list_of_things =
        field.is_list && (words::stems(noun).last() == Some(last) || (is_number && is_thing(last)));
    let is_other_side = |word: &String| {
        words::is(Class::Destination, word)
            || words::is(Class::Source, word)
            || words::is(Class::Preposition, word)
    };
    let kind = if !owner.is_empty() && is_key {
        owner
    } else if words::is(Class::Parent, last)
        || is_list_of_things
        || (doubt == Doubt::Demands && is_number && (is_thing(last) || stems.iter().all(is_other_side)))
        || (is_unique(&field.value) && !words::is(Class::Content, last) && !words::is(Class::Name, last))
    {
        &stems
    } else {
        return None;
    };
    let is_own_kind = kind == ["parent"] || kind.iter().all(is_other_side);
    Some(
        if is_own_kind { noun.to_owned() } else { kind.join("-") }
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-"),
    )
}
