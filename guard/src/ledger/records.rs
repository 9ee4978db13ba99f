//! What the ledger holds, and what it asks of a database.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use serde::Serialize;

use super::Error;
use crate::Resource;

/// The most characters in the name of an owner, a workspace or a lock.
pub const LONGEST_NAME: usize = 128;

pub fn is_valid_name(text: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.chars().count()) && !text.contains(char::is_control)
}

/// The data being protected.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workspace {
    /// The name that the user gave it, or a fingerprint of its upstream and credential.
    pub id: String,
    /// The name of the server through which it was last reached.
    pub server: Option<String>,
}

/// Who makes a call, and where.
#[derive(Clone, Debug, Default)]
pub struct Claimant {
    pub workspace: Arc<Workspace>,
    pub owner: String,
    pub run: String,
    /// The call's id in that run.
    pub call: String,
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Holding {
    pub workspace: String,
    pub resource: Resource,
    pub owner: String,
    /// The call that created it.
    pub run: String,
    pub call: String,
    pub tags: BTreeMap<String, String>,
    pub since: Timestamp,
    /// That call's tool, or its method and path.
    pub made_by: Option<String>,
    pub alias_of: Option<Resource>,
    /// Something that the upstream never changes, to tell this thing from a later one of the same name.
    pub stamp: Option<String>,
    /// The call that was sent to delete or move it, and has no definite outcome. It is not owned meanwhile.
    #[serde(skip)]
    pub leaving: Option<String>,
}

/// A create that may have made something that the ledger cannot name.
#[derive(Clone, Debug, Serialize)]
pub struct Doubt {
    pub workspace: String,
    pub owner: String,
    pub run: String,
    pub call: String,
    pub tags: BTreeMap<String, String>,
    pub since: Timestamp,
    pub description: String,
}

/// Records that meet every condition that is set.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub workspace: Option<String>,
    pub owner: Option<String>,
    pub run: Option<String>,
    pub tags: Vec<(String, String)>,
}

/// Its id, with its server's name where that says more.
impl fmt::Display for Workspace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.server {
            Some(server) if *server != self.id => write!(formatter, "{} ({server})", self.id),
            _ => formatter.write_str(&self.id),
        }
    }
}

impl Claimant {
    /// Two machines may use one run id, so this also tells processes apart.
    pub(super) fn token(&self) -> String {
        static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
        format!("{} {} {:x}", self.run, self.call, *PROCESS)
    }
}

impl Holding {
    pub(super) fn new(resource: Resource, who: &Claimant) -> Self {
        let Claimant { workspace, owner, run, call, tags } = who.clone();
        let (workspace, since) = (workspace.id.clone(), Timestamp::now());
        Self {
            workspace,
            resource,
            owner,
            run,
            call,
            tags,
            since,
            made_by: None,
            alias_of: None,
            stamp: None,
            leaving: None,
        }
    }

    /// The path of the REST request that made it.
    pub(crate) fn made_at(&self) -> Option<&str> {
        self.made_by.as_deref()?.split_once(' ').map(|(_, path)| path).filter(|path| path.starts_with('/'))
    }

    pub(crate) fn is_held_by(&self, owner: &str) -> bool {
        self.owner == owner && self.leaving.is_none()
    }
}

impl Selection {
    pub(super) fn has_tags(&self, tags: &BTreeMap<String, String>) -> bool {
        self.tags.iter().all(|(key, value)| tags.get(key) == Some(value))
    }
}

pub(crate) trait Store: Send + Sync {
    fn is_remote(&self) -> bool {
        false
    }
    /// Runs `work` alone in this workspace. What it wrote is durable when this returns.
    fn transact(
        &self,
        workspace: &str,
        work: &mut dyn FnMut(&mut dyn Table) -> Result<(), Error>,
    ) -> Result<(), Error>;
    /// These two leave the selection's tags to the caller.
    fn holdings(&self, selection: &Selection) -> Result<Vec<Holding>, Error>;
    fn doubts(&self, selection: &Selection) -> Result<Vec<Doubt>, Error>;
    fn workspaces(&self) -> Result<Vec<Workspace>, Error>;
}

/// One workspace, inside a transaction.
pub(crate) trait Table {
    fn get(&mut self, resource: &Resource) -> Result<Option<Holding>, Error>;
    fn below(&mut self, container: &Resource) -> Result<Vec<Holding>, Error>;
    fn aliases_of(&mut self, resource: &Resource) -> Result<Vec<Holding>, Error>;
    fn leaving(&mut self, token: &str) -> Result<Vec<Holding>, Error>;
    /// Up to `limit` of what an owner holds below `container`.
    fn some_of(&mut self, owner: &str, container: &Resource, limit: usize) -> Result<Vec<Holding>, Error>;
    fn put(&mut self, holding: &Holding) -> Result<(), Error>;
    fn remove(&mut self, resource: &Resource) -> Result<(), Error>;
    fn add_doubt(&mut self, who: &Claimant, description: &str) -> Result<(), Error>;
    fn remove_doubt(&mut self, run: &str, call: &str) -> Result<(), Error>;
    /// Keeps an earlier `server` where this has none.
    fn put_workspace(&mut self, workspace: &Workspace) -> Result<(), Error>;
}

/// All that goes when a resource goes: what is below it, and the other names of each.
pub(super) fn family(table: &mut dyn Table, resource: &Resource) -> Result<Vec<Holding>, Error> {
    let mut family = BTreeMap::new();
    let mut unvisited: Vec<_> = table.get(resource)?.into_iter().chain(table.below(resource)?).collect();
    while let Some(holding) = unvisited.pop() {
        if family.contains_key(&holding.resource) {
            continue;
        }
        unvisited.extend(table.aliases_of(&holding.resource)?);
        if let Some(main) = &holding.alias_of {
            unvisited.extend(table.get(main)?.into_iter().chain(table.below(main)?));
        }
        family.insert(holding.resource.clone(), holding);
    }
    Ok(family.into_values().collect())
}
