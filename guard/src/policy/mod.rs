//! Policies: their rules, and how a file becomes one. `docs/policies.md` describes the language.

mod condition;
mod node;
mod read;
mod recipe;
mod route;
mod shipped;
mod spelling;

use std::sync::Arc;

use regex::Regex;

pub(crate) use condition::Conditions;
pub use node::PolicyError;
pub use recipe::OwnRequest;
pub(crate) use recipe::{Recipe, RequestTemplate};
pub(crate) use route::{Matcher, PathPattern};
pub(crate) use spelling::{did_you_mean, pattern};

use crate::template::Template;

/// The version of the policy language that this build reads.
pub(crate) const VERSION: i64 = 1;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub(crate) rules: Vec<Arc<Rule>>,
    pub(crate) recipes: Vec<Recipe>,
}

#[derive(Debug, Default)]
pub(crate) struct Rule {
    /// Where it stands, such as `shop.toml:12`.
    pub(crate) label: String,
    pub(crate) matchers: Vec<Matcher>,
    pub(crate) when: Conditions,
    pub(crate) refuse: Option<String>,
    pub(crate) only: Option<Vec<String>>,
    pub(crate) requires: Vec<Template>,
    pub(crate) within: Vec<Template>,
    pub(crate) releases: Vec<Template>,
    pub(crate) moves: Option<(Template, Template)>,
    pub(crate) grants: Vec<Template>,
    pub(crate) aliases: Vec<Template>,
    pub(crate) stamp: Option<Template>,
    pub(crate) name: Option<Template>,
    pub(crate) success: Conditions,
    pub(crate) probe: Option<ProbeRule>,
}

#[derive(Debug)]
pub(crate) struct ProbeRule {
    pub(crate) request: RequestTemplate,
    /// What the answer's text says when the thing does not exist. Without it, only HTTP 404 and 410 say so.
    pub(crate) absent: Option<Regex>,
}

impl Rule {
    pub(crate) fn needs_ledger(&self) -> bool {
        !(self.requires.is_empty()
            && self.releases.is_empty()
            && self.grants.is_empty()
            && self.moves.is_none())
    }
}
