//! An upstream that is reached over HTTP.

use std::path::PathBuf;
use std::sync::Arc;

use http::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri, Version, request};
use hyper::body::Body;
use onrecord_wire::reply::Stop;
use parking_lot::Mutex;

use super::body::Outgoing;
use super::client::{Client, Leased};
use super::{Base, headers, tls};
use crate::Error;
use crate::login::Bearer;
use crate::pipeline::Permit;

pub struct Remote {
    base: Base,
    /// `Host`, and the headers that the user has the proxy send in place of the agent's.
    own_headers: HeaderMap,
    client: Client,
    login: Option<Arc<Bearer>>,
    /// The command to suggest at the first 401.
    suggestion: Mutex<Option<String>>,
}

impl Remote {
    pub fn new(url: &str, mut own_headers: HeaderMap, extra_roots: &[PathBuf]) -> Result<Self, Error> {
        let base = Base::parse(url)?;
        let host =
            HeaderValue::try_from(base.authority()).map_err(|error| Error::BadUrl(error.to_string()))?;
        own_headers.entry(HOST).or_insert(host);
        let url = base.url();
        let tls = (url.scheme() == "https").then(|| tls::connector(extra_roots)).transpose()?;
        let client =
            Client::new(url.host_str().unwrap_or(""), url.port_or_known_default().unwrap_or(80), tls);
        Ok(Self { base, own_headers, client, login: None, suggestion: Mutex::default() })
    }

    /// Sends this login's token in place of the agent's `Authorization`.
    pub fn use_login(&mut self, login: Bearer) {
        self.login = Some(Arc::new(login));
    }

    pub fn suggest_login(&mut self, command: String) {
        *self.suggestion.get_mut() = Some(command);
    }

    pub fn url(&self) -> &str {
        self.base.url().as_str()
    }

    /// The host, and the port if it is not the usual one.
    pub fn authority(&self) -> &str {
        self.base.authority()
    }

    /// The names of the headers that the user has the proxy send.
    pub fn own_header_names(&self) -> Vec<String> {
        self.own_headers.keys().filter(|name| *name != HOST).map(ToString::to_string).collect()
    }

    /// The URL's path, without a last slash.
    pub fn path(&self) -> &str {
        self.base.prefix()
    }

    pub(crate) fn has_login(&self) -> bool {
        self.login.is_some()
    }

    pub(crate) fn base(&self) -> &Base {
        &self.base
    }

    pub(crate) fn suit_any_api(&mut self) {
        self.client.is_for_any_api = true;
    }

    /// Sends the agent's request to `target`, once.
    pub(crate) async fn forward(
        &self,
        _: Permit,
        mut head: request::Parts,
        target: Uri,
        body: Outgoing,
    ) -> Result<Response<Leased>, Stop> {
        self.address(&mut head, target);
        // Hyper takes a GET of no known length for one with no body.
        if body.size_hint().exact().is_none() && !head.headers.contains_key(CONTENT_LENGTH) {
            head.headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
        if let Some(login) = &self.login {
            // Boxed, so that a request without a login does not carry room for a refresh.
            return Box::pin(login.send(head, body, |request| self.client.send(request))).await;
        }
        let response = self.client.send(Request::from_parts(head, body)).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(command) = self.suggestion.lock().take()
        {
            tracing::warn!(
                "the upstream wants a credential; if it has OAuth, run `{command}` and start again"
            );
        }
        Ok(response)
    }

    /// Sends one of OAuth's own requests to this URL. They are nobody's calls, so they need no permit.
    pub(crate) async fn send_for_login(
        &self,
        mut head: request::Parts,
        body: Outgoing,
    ) -> Result<Response<Leased>, Stop> {
        let target = self.base.target(self.base.url().path(), None);
        self.address(&mut head, target.ok_or_else(|| Stop::Unsent("its address is not valid".into()))?);
        self.client.send(Request::from_parts(head, body)).await
    }

    fn address(&self, head: &mut request::Parts, target: Uri) {
        (head.uri, head.version) = (target, Version::HTTP_11);
        headers::strip_hop_by_hop(&mut head.headers);
        let mut previous = None;
        for (name, value) in &self.own_headers {
            if previous.replace(name) == Some(name) {
                head.headers.append(name, value.clone());
            } else {
                head.headers.insert(name, value.clone());
            }
        }
    }
}
