//! What to send to remove a leftover, and what to read first.

use crate::plan::Names;
use crate::policy::{ListRule, Recipe, RequestTemplate};
use crate::template::{Gaps, Scope, Template};
use crate::things::Listed;
use crate::{Answer, OwnRequest, Policy, Resource};

type Finder<T> = Box<dyn Fn(&Answer) -> T>;

/// How one resource is removed.
pub struct Removal {
    pub delete: OwnRequest,
    pub(crate) check: Option<Check>,
    pub(crate) holds: Vec<Contents>,
}

/// A read of the thing itself.
pub(crate) struct Check {
    pub(crate) request: OwnRequest,
    /// Shows whether the name still stands for the same thing.
    pub(crate) stamp: Option<Template>,
    pub(crate) captures: String,
}

/// A read of what would go with the thing.
pub(crate) struct Contents {
    pub(crate) request: OwnRequest,
    pub(crate) finds: Finder<Found>,
    /// The statuses that mean that there is nothing to see, where the read is only guessed.
    pub(crate) no_such_read: &'static [&'static str],
}

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) things: Vec<Names>,
    /// Whether a further page may have others.
    pub(crate) may_have_more: bool,
}

/// A read that lists things with their names.
pub(crate) struct Listing {
    pub(crate) request: OwnRequest,
    pub(crate) finds: Finder<Vec<(Resource, String)>>,
}

impl Policy {
    /// `None` where no recipe covers the resource.
    pub fn removal(&self, resource: &Resource) -> Option<Removal> {
        let segments: Vec<_> = resource.segments().collect();
        let (Recipe { delete, check, holds, .. }, captures) = self
            .recipes
            .iter()
            .find_map(|recipe| Some((recipe, recipe.resource.captures(&segments, false).ok()??)))?;
        let scope = Scope { captures: Some(&captures), ..Scope::EMPTY };
        let check = match check {
            Some((read, stamp)) => {
                Some(Check { request: only(read, &scope)?, stamp: stamp.clone(), captures: captures.clone() })
            }
            None => None,
        };
        let contents = |ListRule { request, finds, names, .. }: &ListRule| {
            let (finds, parent, captures, key) =
                (finds.clone(), names.first().cloned(), captures.clone(), resource.key());
            let finds = move |answer: &Answer| {
                let scope = Scope { captures: Some(&captures), answer: Some(answer), ..Scope::EMPTY };
                let pointers = parent.as_ref().map(|parent| finds.named_resources(parent, &scope));
                let (is_about_it, things) = match pointers {
                    Some(pointers) => (
                        !pointers.is_empty(),
                        pointers
                            .into_iter()
                            .filter(|(_, parent)| *parent == key)
                            .map(|(thing, _)| thing)
                            .collect(),
                    ),
                    None => (true, finds.found(&scope)),
                };
                let is_page = |listed: Listed<'_>| {
                    (parent.is_some() || listed.items.len() == things.len()) && !listed.is_whole(answer.total)
                };
                let may_have_more = is_about_it && answer.result().and_then(Listed::of).is_some_and(is_page);
                Found { things: things.into_iter().map(|thing| vec![thing]).collect(), may_have_more }
            };
            Some(Contents { request: only(request, &scope)?, finds: Box::new(finds), no_such_read: &[] })
        };
        Some(Removal {
            delete: only(delete, &scope)?,
            check,
            holds: holds.iter().map(contents).collect::<Option<_>>()?,
        })
    }

    pub(crate) fn listings(&self) -> Vec<Listing> {
        let listing = |ListRule { request, finds, names, .. }: ListRule| {
            let finds = move |answer: &Answer| {
                let scope = Scope { answer: Some(answer), ..Scope::EMPTY };
                names.iter().flat_map(|name| finds.named_resources(name, &scope)).collect()
            };
            Some(Listing { request: only(&request, &Scope::EMPTY)?, finds: Box::new(finds) })
        };
        self.recipes.iter().filter_map(|recipe| recipe.list.clone()).filter_map(listing).collect()
    }
}

impl Check {
    pub(crate) fn stamp_in(&self, answer: &Answer) -> Option<String> {
        let scope = Scope { captures: Some(&self.captures), answer: Some(answer), ..Scope::EMPTY };
        self.stamp.as_ref()?.texts(&scope, Gaps::Skip).ok()?.pop()
    }
}

fn only(template: &RequestTemplate, scope: &Scope<'_>) -> Option<OwnRequest> {
    template.fill(scope).ok()?.pop()
}
