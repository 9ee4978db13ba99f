//! What the ledger holds, and what it asks of a database.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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
    pub right: Right,
}

/// Why an owner has a thing, and what it may do with it. Only what was created is swept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Right {
    Created,
    Lent,
    /// With all below it that no other owner has.
    LentBelow,
    /// Only to create in.
    LentInside,
}

/// What a call in flight acts on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Use {
    pub(crate) token: String,
    pub(crate) since: Timestamp,
    pub(crate) named: Vec<Resource>,
    pub(crate) removed: Vec<Resource>,
}

/// The workspace showed a thing to be there, or to be gone. Only a digest of its name is kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    pub(crate) digest: i64,
    pub(crate) at: Timestamp,
    pub(crate) is_gone: bool,
}

/// Its field names and their order are public interface.
#[derive(Clone, Debug, Serialize)]
pub struct LoggedChange {
    pub at: Timestamp,
    pub owner: String,
    pub workspace: String,
    pub resource: Resource,
    /// `created`, `changed` or `deleted`.
    pub effect: String,
    pub run: String,
    pub call: String,
}

/// A refusal that a person may lift.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RefusedCall {
    pub at: Timestamp,
    pub owner: String,
    pub workspace: String,
    pub run: String,
    pub call: String,
    pub name: String,
    /// Their start.
    pub arguments: String,
    pub code: String,
    pub reason: String,
    /// A keyed fingerprint of the whole call.
    pub fingerprint: String,
    pub approval: Option<Approval>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub until: Timestamp,
    pub is_spent: bool,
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

impl Right {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Lent => "lent",
            Self::LentBelow => "lent-below",
            Self::LentInside => "lent-inside",
        }
    }

    /// What is not understood allows the least.
    pub(crate) fn parse(text: &str) -> Self {
        let known =
            [Self::Created, Self::Lent, Self::LentBelow].into_iter().find(|right| right.as_str() == text);
        known.unwrap_or(Self::LentInside)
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
    pub(crate) fn new(resource: Resource, who: &Claimant) -> Self {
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
            right: Right::Created,
        }
    }

    /// The path of the REST request that made it.
    pub(crate) fn made_at(&self) -> Option<&str> {
        self.made_by.as_deref()?.split_once(' ').map(|(_, path)| path).filter(|path| path.starts_with('/'))
    }

    pub(crate) fn is_held_by(&self, owner: &str) -> bool {
        self.owner == owner && self.leaving.is_none() && self.right != Right::LentInside
    }
}

impl Selection {
    pub(super) fn has_tags(&self, tags: &BTreeMap<String, String>) -> bool {
        self.tags.iter().all(|(key, value)| tags.get(key) == Some(value))
    }
}
