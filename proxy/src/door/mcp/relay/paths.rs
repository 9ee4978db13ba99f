//! Which of the upstream's paths an agent can reach: the one in `--url`, and those that the upstream hands out.
//!
//! No other is relayed, or the proxy would lend its credential to all else on that host.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use http::header::LOCATION;
use http::{HeaderMap, Uri};
use onrecord_wire::http::{Base, headers};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use url::form_urlencoded::parse as pairs;
use url::{Position, Url};

use crate::door::mcp::exchange::{VIA, is_main_path};

const MAX_REDIRECTS_KEPT: usize = 64;

pub(super) struct Paths {
    base: Base,
    /// The usual target, made once.
    main: Option<Uri>,
    redirects: Mutex<VecDeque<String>>,
    /// The POST addresses of the open 2024 streams, by the target that the agent was given.
    endpoints: Mutex<HashMap<Arc<str>, mpsc::Sender<String>>>,
}

pub(super) struct Destination {
    pub(super) target: Uri,
    pub(super) endpoint: Option<Endpoint>,
}

/// A session of the 2024 transport.
pub(super) struct Endpoint {
    pub(super) session: Arc<str>,
    /// Carries the proxy's own replies to the session's stream.
    pub(super) replies: mpsc::Sender<String>,
}

impl Paths {
    pub(super) fn new(base: Base) -> Self {
        let main = base.own_target();
        Self { base, main, redirects: Mutex::default(), endpoints: Mutex::default() }
    }

    pub(super) fn resolve(&self, asked: &Uri) -> Option<Destination> {
        let own_path = self.base.url().path();
        if is_main_path(asked.path()) || asked.path() == own_path {
            let target = if asked.query().is_none() {
                self.main.clone()
            } else {
                self.base.target(own_path, asked.query())
            };
            return target.map(|target| self.destination(target));
        }
        let (alias, path) = (asked.path_and_query()?.as_str(), asked.path().strip_prefix(VIA)?);
        if let Some((session, replies)) = self.endpoints.lock().get_key_value(alias) {
            let endpoint = Some(Endpoint { session: Arc::clone(session), replies: replies.clone() });
            return Some(Destination { target: alias.strip_prefix(VIA)?.parse().ok()?, endpoint });
        }
        let is_handed_out = self.redirects.lock().iter().any(|known| known == path);
        if is_handed_out { Some(self.destination(self.base.target(path, asked.query())?)) } else { None }
    }

    /// A server of 2024 may take POSTs at its stream's own path. A query that names a session is then in that session.
    fn destination(&self, target: Uri) -> Destination {
        let Some(asked) = target.query() else { return Destination { target, endpoint: None } };
        let is_named = |session: &str| {
            session.strip_prefix(VIA).and_then(|address| address.split_once('?')).is_some_and(
                |(path, query)| {
                    path == target.path()
                        && Some(query) != self.base.url().query()
                        && pairs(query.as_bytes())
                            .all(|pair| pairs(asked.as_bytes()).any(|given| given == pair))
                },
            )
        };
        let endpoints = self.endpoints.lock();
        let named = endpoints.iter().find(|(session, _)| is_named(session));
        let endpoint = named
            .map(|(session, replies)| Endpoint { session: Arc::clone(session), replies: replies.clone() });
        Destination { target, endpoint }
    }

    /// Makes a redirect within the upstream lead back through the proxy.
    pub(super) fn rewrite_redirect(&self, asked: &Uri, mount: &str, headers: &mut HeaderMap) {
        let Some(url) =
            headers::text(headers, &LOCATION).and_then(|location| self.base.resolve(asked, location))
        else {
            return;
        };
        if !self.base.is_same_server(&url) {
            let host = url.host_str().unwrap_or("another server");
            return tracing::warn!(
                "the upstream redirects to {host}. An agent that follows is no longer recorded; pass the new address as --url"
            );
        }
        let mut redirects = self.redirects.lock();
        redirects.retain(|known| known != url.path());
        redirects.truncate(MAX_REDIRECTS_KEPT - 1);
        redirects.push_front(url.path().to_owned());
        if let Ok(alias) = format!("{mount}{}", alias(&url)).try_into() {
            headers.insert(LOCATION, alias);
        }
    }

    /// Opens a session for an `endpoint` event. Its name is the address to give the agent instead.
    ///
    /// Clients accept an endpoint only on the stream's own origin, so whatever host it names, it is the upstream's.
    pub(super) fn open_endpoint(
        &self,
        asked: &Uri,
        address: &str,
    ) -> Option<(Arc<str>, mpsc::Receiver<String>)> {
        let session = Arc::from(alias(&self.base.resolve(asked, address.trim())?));
        let (sender, receiver) = mpsc::channel(16);
        self.endpoints.lock().insert(Arc::clone(&session), sender);
        Some((session, receiver))
    }

    /// Forgets a session whose receiver is gone. A newer stream may have been given the same address.
    pub(super) fn close_endpoint(&self, session: &str) {
        let mut endpoints = self.endpoints.lock();
        if endpoints.get(session).is_some_and(mpsc::Sender::is_closed) {
            endpoints.remove(session);
        }
    }
}

fn alias(url: &Url) -> String {
    format!("{VIA}{}", &url[Position::BeforePath..Position::AfterQuery])
}
