//! Which paths list things.

use super::guess::Guess;
use super::known::Asked;
use super::route::Route;
use crate::Outcome;
use crate::auto::draft::step;
use crate::things::Listed;
use crate::words::{self, Class};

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
                return Ok(Some((route.template(route.len()) + &route.ending(), items)));
            }
        }
        Ok(None)
    }
}
