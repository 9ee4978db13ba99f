//! The reads that show what would go with a thing.

use onrecord_wire::Json;

use super::known::read;
use super::route::{Route, literal};
use crate::action::segments;
use crate::ledger::Holding;
use crate::plan::Names;
use crate::removal::{Contents, Found};
use crate::resource::escape_segment;
use crate::things::{Listed, Sought, scalar};
use crate::words::{self, Class, Verb};
use crate::{Answer, OwnRequest, Resource};

/// The listings for a path at which things are made or listed. `…/create` has its own beside it.
pub(super) fn listings_at(route: Route) -> Vec<Route> {
    let length = route.len();
    match words::verb(route.text(length)) {
        _ if length <= route.start => Vec::new(),
        Some(Verb::Create | Verb::Add) => {
            ["list", "search"].map(|verb| route.with_word(length - 1, verb)).into()
        }
        Some(Verb::Read) => vec![route.with_word(length - 1, route.text(length))],
        _ if route.is_key(length) || words::ends_in(Class::Singleton, route.text(length)) => Vec::new(),
        _ => vec![route],
    }
}

pub(super) fn verb_of(listing: &Route) -> Option<&str> {
    Some(listing.text(listing.len())).filter(|last| words::verb(last) == Some(Verb::Read))
}

/// The collections below the thing's `path`, and those at the top, whose things may point to it.
pub(super) fn of(
    holding: &Holding,
    path: Option<&Route>,
    noun: &str,
    collections: &[Route],
) -> Vec<Contents> {
    let mut holds = Vec::new();
    for collection in collections {
        let is_inside = |path: &&Route| {
            let mut pairs = collection.parts.iter().zip(&path.parts);
            collection.len() == path.len() + 1
                && pairs.all(|(a, b)| a.text == b.text || (a.capture.is_some() && b.capture.is_some()))
        };
        if let Some(path) = path.filter(is_inside) {
            holds.push(listed(path.with_word(path.len(), collection.text(collection.len())), None));
        } else if collection.last_key(collection.len()).is_none() && !words::ends_in(Class::Attribute, noun) {
            holds.push(listed(collection.clone(), Some((noun.to_owned(), holding.resource.key()))));
        }
    }
    let is_folder =
        holding.made_by.as_deref().is_some_and(|call| call.starts_with("MK") || call.starts_with("COPY"));
    holds.extend(
        path.filter(|_| is_folder).map(|path| in_folder(&path.target(path.len()), holding.resource.clone())),
    );
    holds
}

pub(super) fn names_of(collection: &Route, key: &str) -> Names {
    let names = literal(key).map(|key| collection.resources(&collection.names_in(collection.len(), &key)));
    names.filter(|names| !names.is_empty()).unwrap_or_else(|| vec![Resource(escape_segment(key))])
}

/// A listing's things or, with a noun and a key, those that point to that thing.
fn listed(listing: Route, parent: Option<(String, String)>) -> Contents {
    let request = read(&listing.target(listing.len()));
    let collection = listing.shortened(listing.len() - usize::from(verb_of(&listing).is_some()));
    // Most APIs have some collection that the credential may not list, and that must not keep everything.
    let no_such_read: &[&str] =
        if parent.is_some() { &["400", "403", "405", "501"] } else { &["400", "405", "501"] };
    let finds = move |answer: &Answer| {
        let (noun, Some(listed)) = (collection.noun(collection.len()), answer.result().and_then(Listed::of))
        else {
            return Found::default();
        };
        let sought = Sought::new(&noun);
        let (mut things, mut has_pointers) = (Vec::new(), parent.is_none());
        for item in &listed.items {
            let thing = sought.things(*item).pop().unwrap_or(*item);
            let pointers = parent.as_ref().map(|(kind, key)| (pointers(thing, &noun, kind), key));
            has_pointers |= pointers.as_ref().is_some_and(|(pointers, _)| !pointers.is_empty());
            if pointers.is_none_or(|(pointers, key)| pointers.iter().flatten().any(|pointer| pointer == key))
            {
                let key = sought.keys_of(thing).into_iter().next().or_else(|| scalar(thing));
                things.push(names_of(&collection, key.as_deref().unwrap_or("?")));
            }
        }
        Found { things, may_have_more: has_pointers && !listed.is_whole(answer.total) }
    };
    Contents { request, finds: Box::new(finds), no_such_read }
}

/// The keys in those fields of a `noun` that are about a `kind`: a number, an object with an id, or a link.
fn pointers(thing: Json<'_>, noun: &str, kind: &str) -> Vec<Option<String>> {
    let is_about_it = |name: &str| {
        let mut stems = words::stems(name);
        stems.pop_if(|last| words::is(Class::Id, last));
        Sought::new(kind).is_noun(&stems) || (stems == ["parent"] && noun == kind)
    };
    let key = |value: Json<'_>| {
        let text = scalar(value.get("id").unwrap_or(value))?;
        Some(if text.contains("://") {
            text.trim_end_matches('/').rsplit('/').next()?.to_owned()
        } else {
            text
        })
    };
    // A thing's own id is no pointer, even where it is named after its kind.
    let is_own = |name: &str| noun == kind && !name.to_lowercase().starts_with("parent");
    thing
        .members()
        .filter(|(name, _)| is_about_it(name) && !is_own(name))
        .map(|(_, value)| key(value))
        .collect()
}

/// What a WebDAV folder holds.
fn in_folder(target: &str, folder: Resource) -> Contents {
    let finds = move |answer: &Answer| {
        let responses = answer.result().and_then(|result| result.get("multistatus")?.get("response"));
        let name = |response: Json<'_>| {
            let href = response.get("href")?.string()?.into_owned();
            segments(href.trim_end_matches('/').rsplit('/').next()?, true).ok()?.pop()
        };
        let path = |response| {
            vec![Resource(format!("{folder}/{}", escape_segment(&name(response).unwrap_or("?".into()))))]
        };
        // The first is the folder itself.
        Found {
            things: responses.into_iter().flat_map(Json::items).skip(1).map(path).collect(),
            may_have_more: answer.result().is_none(),
        }
    };
    let request = OwnRequest::Rest { method: "PROPFIND".into(), target: target.to_owned(), body: None };
    Contents { request, finds: Box::new(finds), no_such_read: &[] }
}
