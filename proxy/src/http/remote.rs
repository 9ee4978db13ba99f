//! An upstream that is reached over HTTP.

use std::path::PathBuf;

use http::header::HOST;
use http::{HeaderMap, HeaderValue, Request, Response, Uri, Version, request};
use onrecord_wire::reply::Stop;

use super::body::Outgoing;
use super::client::{Client, Leased};
use super::{Base, headers, tls};
use crate::Error;
use crate::pipeline::Permit;

pub struct Remote {
    base: Base,
    /// `Host`, and the headers that the user has the proxy send in place of the agent's.
    own_headers: HeaderMap,
    client: Client,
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
        Ok(Self { base, own_headers, client })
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
        self.client.send(Request::from_parts(head, body)).await
    }
}
