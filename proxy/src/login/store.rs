//! The logins of a home, one private file for each server.

use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use onrecord_recorder::{private, read_text};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::{Position, Url};

use super::error::LoginError;
use super::tokens::{Registration, Tokens};

pub(super) const VERSION: u32 = 1;
/// Longer than a refresh may take, so that only a holder that is stuck is given up on.
const LOCK_WAIT: Duration = Duration::from_secs(45);

/// It has no `Debug`, so that no log can show its secrets.
#[derive(Serialize, Deserialize)]
pub struct Login {
    pub(super) version: u32,
    /// The only server that gets the access token.
    pub url: String,
    /// Stands for the account in workspaces and locks, since tokens change.
    pub(super) identity: String,
    pub signed_in_at: Timestamp,
    pub scopes: Vec<String>,
    pub(super) client: Registration,
    pub(super) tokens: Tokens,
}

impl Login {
    /// When the access token ends, if the server said.
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.tokens.expires_at
    }

    pub fn can_refresh(&self) -> bool {
        self.tokens.refresh_token.is_some()
    }

    pub fn has_lapsed(&self) -> bool {
        self.tokens.has_expired() && !self.can_refresh()
    }
}

pub struct Logins(PathBuf);

/// Where one server's login is, or would be.
pub(super) struct Slot {
    pub(super) url: String,
    path: PathBuf,
}

/// Leave to change a slot. No other process has it at the same time.
pub(super) struct Locked<'a> {
    path: &'a Path,
    _lock: File,
}

impl Logins {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// A file that cannot be read does not hide the others.
    pub fn list(&self) -> Result<Vec<Result<Login, LoginError>>, LoginError> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(cannot("list", &self.0))?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        Ok(paths
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|path| read(&path).transpose())
            .collect())
    }

    /// Says whether there was a login.
    pub async fn forget(&self, url: &str) -> Result<bool, LoginError> {
        let slot = self.slot(&parse_url(url)?);
        if !slot.path.exists() {
            return Ok(false);
        }
        // A refresh that is under way would bring the file back.
        let _locked = slot.lock().await?;
        fs::remove_file(&slot.path).map(|()| true).map_err(cannot("delete", &slot.path))
    }

    pub(super) fn slot(&self, url: &Url) -> Slot {
        let (place, query) = (&url[..Position::AfterPath], &url[Position::AfterPath..Position::AfterQuery]);
        let url = format!("{}{query}", place.trim_end_matches('/'));
        let name = hex::encode(&Sha256::digest(&url)[..16]);
        Slot { path: self.0.join(name).with_extension("json"), url }
    }
}

impl Slot {
    pub(super) fn read(&self) -> Result<Option<Login>, LoginError> {
        match read(&self.path)? {
            Some(login) if login.url != self.url => {
                Err(LoginError::Damaged { path: self.path.clone(), cause: "it is for another server".into() })
            }
            found => Ok(found),
        }
    }

    /// The lock is on a file of its own, which stays, since the login's is replaced at each change.
    pub(super) async fn lock(&self) -> Result<Locked<'_>, LoginError> {
        let path = self.path.with_extension("lock");
        private::create_folder(folder_of(&path)).map_err(cannot("lock", &path))?;
        let file = private::file().create(true).open(&path).map_err(cannot("open", &path))?;
        let locking = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
        let lock = match tokio::time::timeout(LOCK_WAIT, locking).await {
            Ok(joined) => joined.map_err(io::Error::other).flatten(),
            Err(_) => {
                Err(io::Error::other(format!("another onrecord held it for {} s", LOCK_WAIT.as_secs())))
            }
        };
        Ok(Locked { path: &self.path, _lock: lock.map_err(cannot("lock", &path))? })
    }
}

impl Locked<'_> {
    /// Readers take no lock, so they must never see half a file. A temporary file is private from the start.
    pub(super) fn write(&self, login: &Login) -> Result<(), LoginError> {
        let text = serde_json::to_string_pretty(login).map_err(cannot("write", self.path))?;
        private::write_whole(self.path, (text + "\n").as_bytes())
            .map_err(cannot("keep the login in", self.path))
    }
}

pub(super) fn parse_url(text: &str) -> Result<Url, LoginError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    match url {
        None => Err(LoginError::BadUrl("write it like https://mcp.example.com/mcp".into())),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(LoginError::BadUrl("it has a user name or password; leave those out".into()))
        }
        Some(url) => Ok(url),
    }
}

fn read(path: &Path) -> Result<Option<Login>, LoginError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let text = match read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(cannot("read", path))?,
    };
    // serde's own message may quote a value.
    let damaged = |error: serde_json::Error| LoginError::Damaged {
        path: path.to_owned(),
        cause: format!("it is damaged at line {}", error.line()),
    };
    match serde_json::from_str(&text).map_err(damaged)? {
        Versioned { version: ..=VERSION } => serde_json::from_str(&text).map(Some).map_err(damaged),
        Versioned { version } => Err(LoginError::TooNew { path: path.to_owned(), version }),
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn cannot<E: Display>(action: &'static str, path: &Path) -> impl FnOnce(E) -> LoginError {
    move |cause| LoginError::File { action, path: path.to_owned(), cause: cause.to_string() }
}
