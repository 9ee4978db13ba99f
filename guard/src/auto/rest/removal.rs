//! How a sweep finds a thing that `auto` granted, and what would go with it.

use onrecord_wire::Json;
use onrecord_wire::json::quote;
use percent_encoding::utf8_percent_encode;

use super::create::created_at;
use super::guesser::RestGuesser;
use super::known::{Asked, Known, read};
use super::route::{Part, Route, is_word, literal};
use crate::action::segments;
use crate::ledger::Holding;
use crate::plan::Names;
use crate::removal::{Check, Contents, Listing, Removal};
use crate::resource::escape_segment;
use crate::template::{RESERVED, Template};
use crate::things::{Listed, Sought, scalar};
use crate::words::{self, Class, Verb};
use crate::{Answer, Outcome, OwnRequest, Resource};

impl RestGuesser {
    /// `all` is what the ledger has of the workspace. `None` where no request is known to remove it.
    pub(crate) fn removal(
        &self,
        holding: &Holding,
        all: &[Holding],
        known: &Known,
    ) -> Asked<Option<Removal>> {
        let Some(made) = self.made_at(holding) else { return Ok(None) };
        let parts: Vec<_> = holding.resource.segments().collect();
        if words::verb(made.text(made.len())).is_some_and(|verb| matches!(verb, Verb::Create | Verb::Add))
            && parts[0] != "path"
        {
            return by_verb(&made, &holding.resource.key(), known);
        }
        let Some(item) = self.item_route(&parts, &made) else { return Ok(None) };
        let (length, key) = (item.len(), holding.resource.key());
        let (sought, mut is_misleading) = (self.key_of(&item, length - 1), false);
        let aliases = all
            .iter()
            .filter(|alias| alias.alias_of.as_ref() == Some(&holding.resource))
            .map(|alias| alias.resource.key());
        for address in std::iter::once(key.clone()).chain(aliases) {
            let route = with_key(&item, length - 1, &address);
            let answer = known.get(&route.target(length))?;
            let keys = answer.result().map(|result| sought.keys(result)).unwrap_or_default();
            // A number may lead to another thing than the one whose id it is.
            let is_another = parts[0] != "path"
                && keys.len() == 1
                && keys[0] != key
                && (address != key || key.parse::<u64>().is_ok());
            match answer.outcome {
                Outcome::Succeeded if !is_another => return Ok(Some(self.at(&route, holding, all))),
                Outcome::Succeeded => is_misleading = true,
                _ => {}
            }
        }
        let is_listed = || {
            Ok(known
                .get(&item.target(length - 1))?
                .result()
                .is_some_and(|result| sought.keys(result).contains(&key)))
        };
        if parts[0] != "path" && known.get(&item.target(length))?.outcome == Outcome::Missing && is_listed()?
        {
            return by_filter(&item, &key, known);
        }
        Ok((!is_misleading).then(|| self.at(&item, holding, all)))
    }

    /// The listings for `--prefix`: the top collections in which these things were made.
    pub(crate) fn listings(&self, all: &[Holding]) -> Vec<Listing> {
        let listing = |route: Route| {
            let (request, noun) = (read(&route.target(route.len())), route.noun(route.len()));
            let finds = move |answer: &Answer| {
                let (sought, items) =
                    (Sought::new(&noun), answer.result().and_then(Listed::of).map(|listed| listed.items));
                let named = |item: Json<'_>| {
                    let name = words::all(Class::Title).iter().find_map(|field| scalar(item.get(field)?))?;
                    Some((names_of(&route, sought.keys_of(item).first()?).into_iter().next()?, name))
                };
                items.unwrap_or_default().into_iter().filter_map(named).collect()
            };
            Listing { request, finds: Box::new(finds) }
        };
        let tops = self.collections(all).into_iter().filter(|route| route.last_key(route.len()).is_none());
        tops.map(listing).collect()
    }

    fn made_at(&self, holding: &Holding) -> Option<Route> {
        let (method, path) = holding.made_by.as_deref()?.split_once(' ')?;
        let parts: Vec<_> =
            holding.made_at()?.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        (!parts.is_empty()).then(|| self.route_of(method, &parts, path.ends_with('/')).0)
    }

    /// The path of a thing with this name. The name has its keys as they are now, after any renaming.
    fn item_route(&self, name: &[String], made: &Route) -> Option<Route> {
        if let [first, path @ ..] = name
            && first == "path"
            && !path.is_empty()
        {
            return Some(self.route_of("DELETE", path, made.ends_in_slash).0);
        }
        let documented = self
            .document
            .iter()
            .flat_map(|document| &document.operations)
            .filter(|operation| operation.method == "DELETE");
        let below_made = with_key(made, made.len(), "");
        std::iter::once(&below_made).chain(documented.map(|operation| &operation.route)).find_map(|shape| {
            let (mut route, own) =
                (Route { ends_in_slash: made.ends_in_slash, ..shape.clone() }, &shape.parts[shape.start..]);
            let fits = own.len() == name.len()
                && own
                    .iter()
                    .zip(name)
                    .all(|(part, segment)| part.capture.is_some() || words::singular(&part.text) == *segment);
            for (part, segment) in
                route.parts[shape.start..].iter_mut().zip(name).filter(|(part, _)| part.capture.is_some())
            {
                part.text.clone_from(segment);
            }
            fits.then_some(route)
        })
    }

    /// Where things were made by a POST, and where the document says that they can be.
    fn collections(&self, all: &[Holding]) -> Vec<Route> {
        let made = all.iter().filter_map(|holding| {
            let (route, is_post) = (
                self.made_at(holding)?,
                !holding.made_by.as_deref()?.starts_with("PUT") && holding.resource.kind() != "path"
                    || holding.made_by.as_deref()?.starts_with("POST"),
            );
            let route = if is_post { route } else { route.shortened(route.len() - 1) };
            (route.len() > route.start && !route.is_key(route.len())).then_some(route)
        });
        let documented = self
            .document
            .iter()
            .flat_map(|document| &document.operations)
            .filter(|operation| operation.method == "POST" && !operation.made.is_empty());
        let mut routes: Vec<_> = made.chain(documented.map(|operation| operation.route.clone())).collect();
        routes.sort_by_cached_key(Route::pattern);
        routes.dedup_by_key(|route| route.pattern());
        routes
    }

    fn at(&self, route: &Route, holding: &Holding, all: &[Holding]) -> Removal {
        let (length, target) = (route.len(), route.target(route.len()));
        let (noun, key) = (route.noun(length), holding.resource.key());
        let mut holds = Vec::new();
        for collection in self.collections(all) {
            let is_inside = collection.len() == length + 1
                && collection
                    .parts
                    .iter()
                    .zip(&route.parts)
                    .all(|(a, b)| a.text == b.text || (a.capture.is_some() && b.capture.is_some()));
            if is_inside {
                holds.push(contents(route.with_word(length, collection.text(length + 1)), None));
            } else if collection.last_key(collection.len()).is_none()
                && !words::ends_in(Class::Attribute, &noun)
            {
                holds.push(contents(collection, Some((noun.clone(), key.clone()))));
            }
        }
        if holding.made_by.as_deref().is_some_and(|call| call.starts_with("MK") || call.starts_with("COPY")) {
            holds.push(folder_contents(&target, holding.resource.clone()));
        }
        let stamp = Template::parse(&created_at(&noun)).ok();
        let check = Some(Check { request: read(&target), stamp, captures: String::new() });
        Removal { delete: OwnRequest::Rest { method: "DELETE".into(), target, body: None }, check, holds }
    }
}

fn with_key(route: &Route, length: usize, key: &str) -> Route {
    let mut route = route.shortened(length);
    route.parts.push(Part { text: key.to_owned(), capture: Some("key".into()) });
    route
}

fn names_of(collection: &Route, key: &str) -> Names {
    let names = literal(key).map(|key| collection.resources(&collection.names_in(collection.len(), &key)));
    names.unwrap_or_else(|| vec![Resource(escape_segment(key))])
}

/// A collection's things or, with a noun and a key, those that point to that thing.
fn contents(collection: Route, parent: Option<(String, String)>) -> Contents {
    let request = read(&collection.target(collection.len()));
    let finds = move |answer: &Answer| {
        let noun = collection.noun(collection.len());
        let points_to_parent = |item: &Json<'_>| {
            let Some((parent, key)) = &parent else { return true };
            item.members().any(|(name, value)| {
                let mut stems = words::stems(&name);
                stems.pop_if(|last| words::is(Class::Id, last));
                let is_about_it =
                    Sought::new(parent).is_noun(&stems) || (stems == ["parent"] && noun == *parent);
                is_about_it && scalar(value.get("id").unwrap_or(value)).as_ref() == Some(key)
            })
        };
        let (items, sought) =
            (answer.result().and_then(Listed::of).map(|listed| listed.items), Sought::new(&noun));
        let key = |item: Json<'_>| {
            sought.keys_of(item).into_iter().next().or_else(|| scalar(item)).unwrap_or_else(|| "?".into())
        };
        items
            .unwrap_or_default()
            .into_iter()
            .filter(points_to_parent)
            .map(|item| names_of(&collection, &key(item)))
            .collect()
    };
    Contents { request, finds: Box::new(finds), is_guessed: true }
}

/// What a WebDAV folder holds.
fn folder_contents(target: &str, folder: Resource) -> Contents {
    let finds = move |answer: &Answer| {
        let responses = answer.result().and_then(|result| result.get("multistatus")?.get("response"));
        let path = |response: Json<'_>| {
            let href = response.get("href")?.string()?.into_owned();
            let name = segments(href.trim_end_matches('/').rsplit('/').next()?, true).ok()?.pop()?;
            Some(vec![Resource(format!("{folder}/{}", escape_segment(&name)))])
        };
        // The first is the folder itself.
        responses.into_iter().flat_map(Json::items).skip(1).filter_map(path).collect()
    };
    let request = OwnRequest::Rest { method: "PROPFIND".into(), target: target.to_owned(), body: None };
    Contents { request, finds: Box::new(finds), is_guessed: false }
}

/// For an API with no path for one thing. A read with the filter must find this thing and no other.
fn by_filter(item: &Route, key: &str, known: &Known) -> Asked<Option<Removal>> {
    let (collection, sought) = (item.target(item.len() - 1), Sought::new(&item.noun(item.len())));
    for operator in ["eq.", ""] {
        let target = format!("{collection}?id={operator}{}", utf8_percent_encode(key, RESERVED));
        if known.get(&target)?.result().is_some_and(|result| sought.keys(result) == [key]) {
            let delete = OwnRequest::Rest { method: "DELETE".into(), target, body: None };
            return Ok(Some(Removal { delete, check: None, holds: Vec::new() }));
        }
    }
    Ok(None)
}

/// For what `…/create` made. The field by which `…/get` finds it is the one that `…/delete` is given.
fn by_verb(made: &Route, key: &str, known: &Known) -> Asked<Option<Removal>> {
    let length = made.len() - 1;
    let (noun, beside) = (made.noun(length), |verb| made.with_word(length, verb).target(length + 1));
    let sought = Sought::new(&noun);
    for field in [format!("{}_id", noun.replace('-', "_")), "id".into(), "name".into()]
        .into_iter()
        .filter(|field| is_word(field))
    {
        let target = format!("{}?{field}={}", beside("get"), utf8_percent_encode(key, RESERVED));
        if known.get(&target)?.result().is_some_and(|result| sought.keys(result) == [key]) {
            let body = Some(format!("{{{}:{}}}", quote(&field), quote(key)));
            let delete = OwnRequest::Rest { method: "POST".into(), target: beside("delete"), body };
            let check = Some(Check { request: read(&target), stamp: None, captures: String::new() });
            return Ok(Some(Removal { delete, check, holds: Vec::new() }));
        }
    }
    Ok(None)
}
