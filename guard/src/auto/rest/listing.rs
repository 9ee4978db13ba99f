//! Which paths list things.

use super::guess::Guess;
use super::known::Asked;
use super::route::{Route, is_word};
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
        let listed = answer.listed();
        let is_plural = words::is_plural(word) && !words::ends_in(Class::Singleton, word);
        let holds_items = |name: &String| {
            words::ends_in(Class::Envelope, name) || words::stems(name).last() == words::stems(word).last()
        };
        let is_listing = |listed: &Listed<'_>| match listed.way.last() {
            None => true,
            Some(name) if words::is(Class::Search, word) => !name.is_empty(),
            Some(name) => is_plural && holds_items(name),
        };
        let listed = match listed {
            Some(listed) if is_listing(&listed) || self.is_collection(collection)? => Some(listed),
            _ => None,
        };
        let items = listed.map(|listed| {
            format!("result{}[*]", String::from_iter(listed.way.iter().map(|name| step(name))))
        });
        Ok(items.inspect(|items| self.guesser.keep_listing(collection, items)))
    }

    /// Whatever it is called: the first item that it lists has a path below it, or it only says that it has none.
    pub(super) fn is_collection(&self, collection: &Route) -> Asked<bool> {
        let (length, sought) = (collection.len(), self.guesser.key_of(collection, collection.len()));
        let Some(listed) = self.known.get(&collection.target(length))?.listed() else { return Ok(false) };
        let Some(key) = listed.items.first().and_then(|item| sought.keys_of(*item).into_iter().next()) else {
            return Ok(listed.counts_none());
        };
        let answer = self.known.get(&collection.target_in(length, &key))?;
        let item = answer.result().filter(|_| answer.outcome == Outcome::Succeeded);
        Ok(item.is_some_and(|item| sought.keys(item) == [key]))
    }

    /// In `/data/issue/3` a collection stands where a key would. Only a look can tell that from `/users/ana/3`.
    pub(super) fn settle_route(&mut self) -> Asked<()> {
        let route = &self.route;
        let may_be_collection = |length: &usize| {
            self.operation.is_none()
                && is_word(route.text(*length))
                && !words::is_plural(route.text(length - 1))
        };
        let Some(length) = (1..=route.len()).find(|length| route.is_key(*length)).filter(may_be_collection)
        else {
            return Ok(());
        };
        let shifted = route.shifted(length);
        if self.is_collection(&shifted.shortened(length))? {
            self.route = shifted;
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
                return Ok(Some((route.template(route.len()) + &route.ending(), items)));
            }
        }
        Ok(None)
    }
}
