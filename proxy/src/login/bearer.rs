//! A login at work in a proxy: its token on each request, and a new one when that is due or turned down.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use onrecord_recorder::redact::Redactor;
use onrecord_wire::reply::Stop;
use parking_lot::Mutex;

use super::error::{LoginError, login_command};
use super::store::{Login, Logins, Slot, parse_url};
use super::tokens::RefreshFailure;
use super::transport::Transport;

/// The file is read for each request, so what another process refreshes, renews or forgets counts at once.
pub struct Bearer {
    slot: Slot,
    identity: String,
    transport: Transport,
    redactor: Arc<Redactor>,
    /// The secrets that the redactor has been told of.
    declared: Mutex<HashSet<String>>,
    /// Held during a refresh. If the last one failed, when and why: those who waited for it do not try again.
    refreshing: tokio::sync::Mutex<Option<(Instant, LoginError)>>,
}

pub(crate) struct Token {
    text: String,
    /// For `Authorization`.
    pub(crate) header: HeaderValue,
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Due,
    TurnedDown,
}

impl Bearer {
    /// `None` if there is no login for `url`.
    pub fn open(
        logins: &Logins,
        url: &str,
        extra_roots: &[PathBuf],
        redactor: &Arc<Redactor>,
    ) -> Result<Option<Self>, LoginError> {
        let server = parse_url(url)?;
        let slot = logins.slot(&server);
        let Some(login) = slot.read()? else { return Ok(None) };
        let bearer = Self {
            slot,
            identity: login.identity.clone(),
            transport: Transport { server, extra_roots: extra_roots.to_vec() },
            redactor: Arc::clone(redactor),
            declared: Mutex::default(),
            refreshing: tokio::sync::Mutex::default(),
        };
        bearer.declare(&login);
        Ok(Some(bearer))
    }

    /// What stands for the account, whichever token is the current one.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    pub(crate) async fn authorize(self: &Arc<Self>) -> Result<Token, Stop> {
        let text =
            self.token().await.map_err(|cause| Stop::Unsent(self.redactor.text(&cause).into_owned()))?;
        let mut header = HeaderValue::try_from(format!("Bearer {text}"))
            .map_err(|_| Stop::Unsent("its login's token does not fit in a header".into()))?;
        header.set_sensitive(true);
        Ok(Token { text, header })
    }

    /// Replaces a token that met a 401 with these headers. Returns whether the request may now be made again.
    pub(crate) async fn renew(self: &Arc<Self>, token: &Token, response: &HeaderMap) -> bool {
        match self.refresh(&token.text, Occasion::TurnedDown).await {
            Ok(Some(login)) if login.tokens.access_token != token.text => return is_challenge(response),
            Ok(_) => {}
            Err(error) => self.warn(&error.to_string()),
        }
        self.warn(&format!("the upstream turns its login down; run `{}`", login_command(&self.slot.url)));
        false
    }

    async fn token(self: &Arc<Self>) -> Result<String, String> {
        let command = || login_command(&self.slot.url);
        let found = match self.read().map_err(|error| error.to_string())? {
            Some(login) if login.can_refresh() && login.tokens.is_due(Timestamp::now()) => {
                match self.refresh(&login.tokens.access_token, Occasion::Due).await {
                    Ok(refreshed) => refreshed,
                    Err(error) if login.tokens.has_expired() => {
                        return Err(format!("{error}. If that lasts, the user has to run `{}`", command()));
                    }
                    Err(error) => {
                        self.warn(&format!("the upstream's token ends soon, and {error}"));
                        Some(login)
                    }
                }
            }
            found => found,
        };
        match found {
            None => Err(format!(
                "its login was forgotten. The user has to run `{}`, and restart the proxy",
                command()
            )),
            Some(login) if login.has_lapsed() => {
                Err(format!("its login has lapsed. The user has to run `{}`", command()))
            }
            Some(login) => Ok(login.tokens.access_token),
        }
    }

    /// The login as it is after an attempt to replace the access token `stale`.
    async fn refresh(self: &Arc<Self>, stale: &str, occasion: Occasion) -> Result<Option<Login>, LoginError> {
        let (bearer, stale, began) = (Arc::clone(self), stale.to_owned(), Instant::now());
        // An agent that leaves must not cut this short: the old refresh token is spent once it has been sent.
        let task = tokio::spawn(async move {
            let mut last_failure = bearer.refreshing.lock().await;
            if let Some((_, error)) = last_failure.as_ref().filter(|(failed_at, _)| *failed_at > began) {
                return Err(error.clone());
            }
            let outcome = bearer.refresh_under_lock(&stale, occasion).await;
            *last_failure = outcome.as_ref().err().map(|error| (Instant::now(), error.clone()));
            outcome
        });
        task.await.map_err(|error| LoginError::Refresh(error.to_string()))?
    }

    async fn refresh_under_lock(&self, stale: &str, occasion: Occasion) -> Result<Option<Login>, LoginError> {
        let locked = self.slot.lock().await?;
        let Some(mut login) = self.read()? else { return Ok(None) };
        // Whoever had the lock before may have done the work.
        let (true, Some(token)) = (login.tokens.access_token == stale, &login.tokens.refresh_token) else {
            return Ok(Some(login));
        };
        match login.client.refresh(&self.transport, token).await {
            Ok(tokens) => {
                login.tokens = tokens;
                self.declare(&login);
            }
            Err(RefreshFailure::Passing(cause)) => return Err(LoginError::Refresh(cause)),
            Err(RefreshFailure::Rejected) => {
                login.tokens.refresh_token = None;
                if occasion == Occasion::TurnedDown {
                    login.tokens.expires_at = Some(Timestamp::now());
                }
            }
        }
        locked.write(&login).map(|()| Some(login))
    }

    /// A login with another identity may be another account's, where this proxy's workspace means nothing.
    fn read(&self) -> Result<Option<Login>, LoginError> {
        let login = self.slot.read()?.filter(|login| login.identity == self.identity);
        Ok(login.inspect(|login| self.declare(login)))
    }

    fn declare(&self, Login { tokens, client, .. }: &Login) {
        let mut declared = self.declared.lock();
        for secret in std::iter::once(&tokens.access_token).chain(&tokens.refresh_token).chain(&client.secret)
        {
            if declared.insert(secret.clone()) {
                self.redactor.declare(secret);
            }
        }
    }

    fn warn(&self, words: &str) {
        tracing::warn!("{}", self.redactor.text(words));
    }
}

/// Whether the server's own check of the token stopped the request. A bare 401 may come from a tool that has run.
fn is_challenge(response: &HeaderMap) -> bool {
    let challenges = response.get_all(WWW_AUTHENTICATE);
    challenges.iter().flat_map(HeaderValue::to_str).any(|text| text.to_ascii_lowercase().contains("bearer"))
}
