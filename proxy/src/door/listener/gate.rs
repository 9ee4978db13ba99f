//! Keeps web pages out. A page can reach a local port, under a name that its author points there.

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderValue, Request};
use onrecord_wire::http::{ip_address, is_loopback};

#[derive(Debug, Default)]
pub(super) struct Gate {
    /// The names of tunnels and reverse proxies, from `--allow-host`.
    pub(super) allowed: Vec<String>,
}

impl Gate {
    /// Says what is foreign about a request, if anything is.
    pub(super) fn check<B>(&self, request: &Request<B>) -> Result<(), &'static str> {
        let hosts = || request.headers().get_all(HOST).into_iter().map(|host| host.to_str().unwrap_or("?"));
        // An address is no name, so nobody else can point it here.
        let is_ours =
            |host: &str| name_in(host).is_some_and(|name| ip_address(name).is_some() || self.allows(name));
        if !hosts().chain(request.uri().authority().map(Authority::as_str)).all(is_ours) {
            return Err("Host");
        }
        let is_local = |origin: &HeaderValue| {
            let authority =
                origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, rest)| rest);
            authority.is_some_and(|authority| {
                hosts().any(|host| host == authority)
                    || name_in(authority).is_some_and(|name| self.allows(name))
            })
        };
        if request.headers().get_all(ORIGIN).iter().all(is_local) { Ok(()) } else { Err("Origin") }
    }

    fn allows(&self, name: &str) -> bool {
        is_loopback(name) || self.allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }
}

/// `host` or `host:port`, without the port.
fn name_in(authority: &str) -> Option<&str> {
    match authority.rsplit_once(':') {
        Some((name, port)) if !authority.ends_with(']') => {
            port.bytes().all(|byte| byte.is_ascii_digit()).then_some(name)
        }
        _ => Some(authority),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_local_and_allowed_names_get_in() {
        let gate = Gate { allowed: vec!["tunnel.example".into()] };
        for (host, origin, verdict) in [
            ("127.0.0.1:80", None, Ok(())),
            ("[::1]", Some("http://LOCALHOST:3000"), Ok(())),
            ("192.0.2.1:80", Some("http://192.0.2.1:80"), Ok(())),
            ("Tunnel.example", Some("https://tunnel.example"), Ok(())),
            ("other.example", None, Err("Host")),
            ("localhost.other.example:80", None, Err("Host")),
            ("localhost:80@other.example", None, Err("Host")),
            ("localhost", Some("http://192.0.2.1"), Err("Origin")),
            ("localhost", Some("null"), Err("Origin")),
        ] {
            let mut request = Request::builder().header(HOST, host).body(()).unwrap();
            request.headers_mut().extend(origin.map(|origin| (ORIGIN, origin.parse().unwrap())));
            assert_eq!(gate.check(&request), verdict, "{host} {origin:?}");
        }
    }
}
