//! What the guard is to enforce, and for whom.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use onrecord_guard::locks::{Holder, Locks};
use onrecord_guard::{Ledger, Rate, Rules};
use onrecord_recorder::journal::Http;
use onrecord_recorder::redact::{FingerprintKey, credential_in, is_credential_header};

pub struct GuardSettings {
    /// With the ledger that they need. `None` where there is only a lock or a rate.
    pub rules: Option<(Rules, Arc<Ledger>)>,
    pub is_audit: bool,
    pub prefix: Option<String>,
    pub lock: Option<LockSettings>,
    pub rate: Option<Rate>,
    pub locks: Locks,
    pub identity: Identity,
}

pub struct LockSettings {
    pub name: Option<String>,
    pub wait: Duration,
    pub idle: Duration,
}

/// Who the process acts for, and on what.
#[derive(Clone, Debug)]
pub struct Identity {
    pub owner: Arc<str>,
    pub run: String,
    pub tags: BTreeMap<String, String>,
    pub server: String,
    /// The name that pins the workspace.
    pub workspace: Option<String>,
    /// The upstream's URL, or its command and directory.
    pub upstream: String,
    /// The credential that the proxy holds. Without one, each request's own counts.
    pub credential: Option<String>,
}

/// Whose call it is, and with which credential it reaches the upstream.
pub(super) struct Account {
    pub(super) owner: Arc<str>,
    pub(super) credential: Option<String>,
}

/// A lock's file name, and its name for people.
pub(super) struct LockName {
    pub(super) key: String,
    pub(super) title: String,
}

impl GuardSettings {
    /// The key of the lock that calls take unless they bring a credential of their own, and this process as its holder.
    pub fn own_lock(&self, key: &FingerprintKey) -> Option<(String, Holder)> {
        let identity = &self.identity;
        let LockName { key, title } =
            self.lock.as_ref()?.name_for(key, identity, identity.credential.as_deref());
        Some((key, Holder { lock: title, ..Holder::this_process(&identity.owner, &identity.run) }))
    }
}

impl LockSettings {
    pub(super) fn name_for(
        &self,
        key: &FingerprintKey,
        identity: &Identity,
        credential: Option<&str>,
    ) -> LockName {
        let title = match (&self.name, credential) {
            (Some(name), _) => format!("name {name}"),
            (None, Some(credential)) => format!("credential {}", key.fingerprint(credential.as_bytes())),
            (None, None) => format!("workspace {}", identity.workspace_id(key, None)),
        };
        LockName { key: key.fingerprint(title.as_bytes()), title }
    }
}

impl Identity {
    pub fn workspace_id(&self, key: &FingerprintKey, credential: Option<&str>) -> String {
        self.workspace.clone().unwrap_or_else(|| {
            key.fingerprint(format!("{}\0{}", self.upstream, credential.unwrap_or("")).as_bytes())
        })
    }

    pub(super) fn account(&self, owner: Option<&Arc<str>>, request: Option<Http<'_>>) -> Account {
        let credential = self.credential.clone().or_else(|| credential_of(request?));
        Account { owner: Arc::clone(owner.unwrap_or(&self.owner)), credential }
    }
}

/// `Authorization`, else another credential header, else a credential in the query. Cookies change too often to count.
fn credential_of(request: Http<'_>) -> Option<String> {
    let Http::Request { headers, target, .. } = request else { return None };
    let others = || {
        headers
            .iter()
            .filter(|(name, _)| *name != http::header::COOKIE && is_credential(name.as_str()))
            .min_by_key(|(name, _)| name.as_str())
    };
    let in_header = headers.get(http::header::AUTHORIZATION).or_else(|| others().map(|(_, value)| value));
    in_header
        .map(|value| credential_in(&String::from_utf8_lossy(value.as_bytes())))
        .or_else(|| credential_in_query(target))
}

pub fn credential_in_query(url: &str) -> Option<String> {
    let parameters = url::form_urlencoded::parse(url.split_once('?')?.1.as_bytes());
    let scope = { parameters }.find(|(name, _)| name.to_ascii_lowercase().ends_with("-credential"));
    // In a signed URL the key's id is followed by the day and the region.
    let key_id = scope.and_then(|(_, scope)| Some(scope.split('/').next()?.to_owned()));
    key_id
        .or_else(|| { parameters }.find(|(name, _)| is_credential(name)).map(|(_, value)| value.into_owned()))
}

/// A secret that differs with each request selects no account.
pub(crate) fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_credential_header(&name)
        && !["csrf", "xsrf", "signature", "mcp-param-"].iter().any(|word| name.contains(word))
}
