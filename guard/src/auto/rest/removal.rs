//! How a sweep finds a thing that `auto` granted, and how it removes that.

use onrecord_wire::Json;
use onrecord_wire::json::quote;
use percent_encoding::utf8_percent_encode;

use super::api::RestGuesser;
use super::contents::{self, names_of};
use super::create::created_at;
use super::known::{Asked, Known, read};
use super::route::{Part, Route, is_word};
use crate::ledger::Holding;
use crate::removal::{Check, Listing, Removal};
use crate::template::{RESERVED, Template};
use crate::things::{Listed, Sought, scalar};
use crate::words::{self, Class, Verb};
use crate::{Answer, Outcome, OwnRequest};

/// The paths at which a sweep looks for what a thing holds.
pub(crate) struct Collections(Vec<Route>);

impl RestGuesser {
    /// `all` is what the ledger has of the workspace. `None` where no request is known to remove it.
    pub(crate) fn removal(
        &self,
        holding: &Holding,
        all: &[Holding],
        Collections(collections): &Collections,
        known: &Known,
    ) -> Asked<Option<Removal>> {
        // What was made in a scope has a name that does not say how to get back there.
        let Some(made) = self.made_at(holding).filter(|_| holding.resource.kind() != "in") else {
            return Ok(None);
        };
        let parts: Vec<_> = holding.resource.segments().map(|part| self.revealed(&part).to_owned()).collect();
        if words::verb(made.text(made.len())).is_some_and(|verb| matches!(verb, Verb::Create | Verb::Add))
            && parts[0] != "path"
        {
            let holds = contents::of(holding, None, &made.noun(made.len() - 1), collections);
            return Ok(
                by_verb(&made, &holding.resource.key(), known)?.map(|removal| Removal { holds, ..removal })
            );
        }
        let Some(item) = self.item_route(&parts, &made) else { return Ok(None) };
        let (length, key) = (item.len(), holding.resource.key());
        let (sought, mut is_misleading) = (self.key_of(&item, length - 1), false);
        let aliases = all
            .iter()
            .filter(|alias| alias.alias_of.as_ref() == Some(&holding.resource))
            .map(|alias| alias.resource.key());
        for address in std::iter::once(key.clone()).chain(aliases) {
            let mut route = with_key(&item, length - 1, &address);
            // A collection's path may end in a slash where its items' paths do not.
            let target = route.target(length);
            route.ends_in_slash ^= known.get(&target)?.redirected(&read(&target)).is_some();
            let answer = known.get(&route.target(length))?;
            let keys = answer.result().map(|result| sought.keys(result)).unwrap_or_default();
            // A number may lead to another thing than the one whose id it is.
            let is_another = parts[0] != "path"
                && keys.len() == 1
                && keys[0] != key
                && (address != key || key.parse::<u64>().is_ok());
            match answer.outcome {
                Outcome::Succeeded if !is_another => return Ok(Some(self.at(&route, holding, collections))),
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
            let holds = contents::of(holding, None, &item.noun(length), collections);
            return Ok(by_filter(&item, &key, known)?.map(|removal| Removal { holds, ..removal }));
        }
        let mut removal = self.at(&item, holding, collections);
        // Some things are deleted at a path that has no read. The server gave their ids, so nobody picks them anew.
        if parts[0] != "path" && known.get(&item.target(length))?.has_status("405") {
            (removal.check, removal.holds) =
                (None, contents::of(holding, None, &item.noun(length), collections));
        }
        Ok((!is_misleading).then_some(removal))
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
        let tops =
            self.collections(all, &[]).0.into_iter().filter(|route| route.last_key(route.len()).is_none());
        tops.map(listing).collect()
    }

    fn made_at(&self, holding: &Holding) -> Option<Route> {
        self.route_at(holding.made_by.as_deref()?.split_once(' ')?.0, holding.made_at()?)
    }

    fn route_at(&self, method: &str, path: &str) -> Option<Route> {
        let parts: Vec<_> = path
            .split('/')
            .filter(|part| !part.is_empty())
            .map(|part| self.revealed(part).to_owned())
            .collect();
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

    fn at(&self, route: &Route, holding: &Holding, collections: &[Route]) -> Removal {
        let (length, target) = (route.len(), route.target(route.len()));
        let stamp = Template::parse(&created_at(&route.noun(length))).ok();
        let check = Some(Check { request: read(&target), stamp, captures: String::new() });
        let holds = contents::of(holding, Some(route), &route.noun(length), collections);
        Removal { delete: OwnRequest::Rest { method: "DELETE".into(), target, body: None }, check, holds }
    }

    /// Where things were made, where the runs read a list, and where the document says that things can be made.
    pub(crate) fn collections(&self, all: &[Holding], listed: &[String]) -> Collections {
        let made = all.iter().filter_map(|holding| {
            let route = self.made_at(holding)?;
            let is_its_own_path = !holding.made_by.as_deref()?.starts_with("POST");
            Some(route.shortened(route.len() - usize::from(is_its_own_path)))
        });
        let listed = listed.iter().filter_map(|path| self.route_at("GET", path));
        let documented = self
            .document
            .iter()
            .flat_map(|document| &document.operations)
            .filter(|operation| !operation.made.is_empty());
        let routes = made.chain(listed).chain(documented.map(|operation| operation.route.clone()));
        let mut routes: Vec<_> = routes.flat_map(contents::listings_at).collect();
        routes.sort_by_cached_key(|route| (route.pattern(), contents::verb_of(route).map(str::to_owned)));
        routes.dedup_by_key(|route| (route.pattern(), contents::verb_of(route).map(str::to_owned)));
        Collections(routes)
    }
}

fn with_key(route: &Route, length: usize, key: &str) -> Route {
    let mut route = route.shortened(length);
    route.parts.push(Part { text: key.to_owned(), capture: Some("key".into()) });
    route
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
