//! What to send to remove leftovers, by a policy's recipes.

use crate::policy::{Recipe, RequestTemplate};
use crate::template::{Gaps, Scope, Template};
use crate::{Answer, OwnRequest, Policy, Resource};

/// How one resource is removed.
#[derive(Debug)]
pub struct Removal {
    pub delete: OwnRequest,
    /// A read to make first, which shows whether the name still stands for the same thing.
    pub check: Option<(OwnRequest, Stamp)>,
}

#[derive(Debug)]
pub struct Stamp(Template, String);

/// A read that lists things by name.
#[derive(Debug)]
pub struct Listing {
    pub request: OwnRequest,
    finds: Template,
    name: Template,
}

impl Policy {
    /// `None` where no recipe covers the resource.
    pub fn removal(&self, resource: &Resource) -> Option<Removal> {
        let segments: Vec<_> = resource.segments().collect();
        let (Recipe { delete, check, .. }, captures) = self
            .recipes
            .iter()
            .find_map(|recipe| Some((recipe, recipe.resource.captures(&segments).ok()??)))?;
        let scope = Scope { captures: Some(&captures), ..Scope::EMPTY };
        let check = match check {
            Some((read, stamp)) => Some((only(read, &scope)?, Stamp(stamp.clone(), captures.clone()))),
            None => None,
        };
        Some(Removal { delete: only(delete, &scope)?, check })
    }

    pub fn listings(&self) -> Vec<Listing> {
        let lists = self.recipes.iter().filter_map(|recipe| recipe.list.clone());
        lists
            .filter_map(|(read, finds, name)| {
                Some(Listing { request: only(&read, &Scope::EMPTY)?, finds, name })
            })
            .collect()
    }
}

impl Stamp {
    pub fn read(&self, answer: &Answer) -> Option<String> {
        self.0
            .texts(&Scope { captures: Some(&self.1), answer: Some(answer), ..Scope::EMPTY }, Gaps::Skip)
            .ok()?
            .pop()
    }
}

impl Listing {
    /// The listed things whose name starts with `prefix`.
    pub fn named(&self, prefix: &str, answer: &Answer) -> Vec<Resource> {
        let scope = Scope { answer: Some(answer), ..Scope::EMPTY };
        self.finds
            .named_resources(&self.name, &scope)
            .into_iter()
            .filter(|(_, name)| name.starts_with(prefix))
            .map(|(resource, _)| resource)
            .collect()
    }
}

fn only(template: &RequestTemplate, scope: &Scope<'_>) -> Option<OwnRequest> {
    template.fill(scope).ok()?.pop()
}
