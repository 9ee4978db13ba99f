//! Policies: their rules, and how a file becomes one. `docs/policies.md` describes the language.

mod condition;
mod context;
mod node;
mod path;
mod read;
mod recipe;
mod route;
mod shipped;
mod spelling;

use std::sync::Arc;

use regex::Regex;

pub(crate) use condition::Conditions;
pub use node::PolicyError;
pub(crate) use path::PathPattern;
pub(crate) use recipe::{ListRule, Recipe, RequestTemplate};
pub(crate) use route::Matcher;
pub(crate) use spelling::{did_you_mean, pattern};

use crate::template::Template;

/// The version of the policy language that this build writes. It reads the earlier ones too.
pub(crate) const VERSION: u8 = 2;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub(crate) rules: Vec<Arc<Rule>>,
    pub(crate) recipes: Vec<Recipe>,
}

#[derive(Debug, Default)]
pub(crate) struct Rule {
    /// Where it stands, such as `shop.toml:12`.
    pub(crate) label: String,
    pub(crate) version: u8,
    pub(crate) matchers: Vec<Matcher>,
    pub(crate) when: Conditions,
    pub(crate) refuse: Option<String>,
    pub(crate) only: Option<Vec<String>>,
    pub(crate) requires: Vec<Thing>,
    pub(crate) within: Vec<Template>,
    pub(crate) releases: Vec<Thing>,
    pub(crate) moves: Option<(Thing, Template)>,
    pub(crate) grants: Vec<Thing>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) aliases: Vec<Template>,
    pub(crate) stamp: Option<Template>,
    pub(crate) name: Option<Template>,
    pub(crate) success: Conditions,
    pub(crate) probes: Vec<ProbeRule>,
    pub(crate) listing: Option<ListRule>,
    pub(crate) shows: Vec<Template>,
}

/// The templates for the names of one thing. There is at least one.
pub(crate) type Thing = Vec<Template>;

/// A sign that a thing is new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    SeenAbsent,
    ListedBefore,
    CreatedStatus,
    NewId,
}

#[derive(Debug)]
pub(crate) struct ProbeRule {
    pub(crate) request: RequestTemplate,
    /// What the answer's text says when the thing does not exist. Without it, the usual signs count.
    pub(crate) absent: Option<Regex>,
    /// Where the answer names what it found, if the call does not.
    pub(crate) finds: Option<Template>,
}

impl Evidence {
    const ALL: [Self; 4] = [Self::SeenAbsent, Self::ListedBefore, Self::CreatedStatus, Self::NewId];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::SeenAbsent => "seen-absent",
            Self::ListedBefore => "listed-before",
            Self::CreatedStatus => "created-status",
            Self::NewId => "new-id",
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|known| known.as_str() == text);
        known.ok_or_else(|| {
            format!("there is no evidence `{text}`; {}", did_you_mean(text, &Self::ALL.map(Self::as_str)))
        })
    }
}

impl Rule {
    pub(crate) fn looks_first(&self) -> bool {
        !self.probes.is_empty() || self.listing.is_some()
    }

    pub(crate) fn needs_ledger(&self) -> bool {
        !(self.requires.is_empty()
            && self.releases.is_empty()
            && self.grants.is_empty()
            && self.moves.is_none())
    }
}
