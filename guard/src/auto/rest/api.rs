//! What is known of one API beyond a single request.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::document::{Document, Documented};
use super::route::Route;
use crate::Conceal;
use crate::things::Sought;

/// Paths that an agent makes up must not fill memory.
const MAX_LISTINGS: usize = 4096;

#[derive(Debug)]
pub struct RestGuesser {
    /// How many segments the proxy's `--url` has.
    base: usize,
    /// Those of them that hold a secret, each with what stands for it in the ledger.
    concealed: Vec<(String, String)>,
    pub(super) document: Option<Document>,
    /// For each route that was seen to be a listing, the expression for its items.
    listings: Mutex<HashMap<String, String>>,
}

impl RestGuesser {
    /// `base` is the path in the proxy's `--url`.
    pub fn new(base: &str, document: Option<Document>) -> Self {
        let base = base.split('/').filter(|segment| !segment.is_empty()).count();
        Self { base, concealed: Vec::new(), document, listings: Mutex::default() }
    }

    /// The same for a `base` that may hold a secret, which then stays out of the names of things.
    pub fn concealing(base: &str, document: Option<Document>, conceal: Conceal<'_>) -> Self {
        let segments = base.split('/').map(|segment| (segment.to_owned(), conceal(segment).into_owned()));
        let concealed = segments.filter(|(segment, stored)| segment != stored).collect();
        Self { concealed, ..Self::new(base, document) }
    }

    /// A segment of a stored path, as the upstream knows it.
    pub(crate) fn revealed<'a>(&'a self, stored: &'a str) -> &'a str {
        self.concealed.iter().find(|(_, mark)| mark == stored).map_or(stored, |(segment, _)| segment)
    }

    pub(super) fn route_of(
        &self,
        method: &str,
        segments: &[String],
        ends_in_slash: bool,
    ) -> (Route, Option<&Documented>) {
        let documented = self.document.as_ref().and_then(|document| document.find(method, segments));
        let (route, operation) = match documented {
            Some((route, operation)) => (Route { ends_in_slash, ..route }, operation),
            None => (Route::of(segments, self.base, ends_in_slash), None),
        };
        (Route { concealed: self.concealed.clone(), ..route }, operation)
    }

    /// The field that the document gives as the key of the things in the collection at `length`, or nothing.
    pub(super) fn key_field(&self, route: &Route, length: usize) -> &str {
        let segments: Vec<_> = route.parts.iter().take(length).map(|part| part.text.clone()).collect();
        let create = self.document.as_ref().and_then(|document| document.find("POST", &segments)?.1);
        create.map_or("", |create| &create.key_field)
    }

    pub(super) fn key_of(&self, route: &Route, length: usize) -> Sought {
        Sought::new(format!("{}.{}", route.noun(length), self.key_field(route, length)).trim_end_matches('.'))
    }

    pub(super) fn known_listing(&self, route: &Route) -> Option<String> {
        self.listings.lock().get(&route.pattern()).cloned()
    }

    /// What is a list under one key need not be one under the next.
    pub(super) fn keep_listing(&self, route: &Route, items: &str) {
        let mut listings = self.listings.lock();
        if listings.len() < MAX_LISTINGS && !route.is_key(route.len()) {
            listings.insert(route.pattern(), items.to_owned());
        }
    }
}
