//! The values that flags take.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use onrecord_clients::Client;
use onrecord_guard::Rate;
use onrecord_guard::ledger::is_valid_name;
use onrecord_wire::Status;
use url::Url;

pub(crate) fn time(text: &str) -> Result<Duration, String> {
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("w", 604_800.0)];
    let seconds = if text == "0" { Some(0.0) } else { scaled(text, &units) };
    // Far enough for any use, and near enough to add to a clock.
    let seconds = seconds.filter(|seconds| *seconds < 1e10);
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "write a time like 500ms, 30s, 5m, 12h or 7d".into())
}

pub(crate) fn size(text: &str) -> Result<u64, String> {
    const K: f64 = 1024.0;
    let units = [
        ("", 1.0),
        ("b", 1.0),
        ("kb", 1e3),
        ("mb", 1e6),
        ("gb", 1e9),
        ("tb", 1e12),
        ("k", K),
        ("m", K * K),
        ("g", K * K * K),
        ("kib", K),
        ("mib", K * K),
        ("gib", K * K * K),
    ];
    let bytes = scaled(&text.to_ascii_lowercase(), &units);
    bytes.map(|bytes| bytes as u64).ok_or_else(|| "write a size like 4096, 500KB or 64MiB".into())
}

fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| *name == unit.trim())?;
    Some(number.parse::<f64>().ok()? * factor)
}

pub(crate) fn tag(text: &str) -> Result<(String, String), String> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write a tag as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub(crate) fn name(text: &str) -> Result<String, &'static str> {
    is_valid_name(text)
        .then(|| text.to_owned())
        .ok_or("a name has 1 to 128 characters, and no control characters")
}

/// `60/1m`, or `60/m`.
pub(crate) fn rate(text: &str) -> Result<Rate, &'static str> {
    let parse = |(calls, window): (&str, &str)| {
        let window = time(window).or_else(|_| time(&format!("1{window}"))).ok()?;
        Some(Rate { calls: calls.parse().ok()?, window })
            .filter(|rate| (1..=10_000_000).contains(&rate.calls) && !window.is_zero())
    };
    text.split_once('/').and_then(parse).ok_or("write a rate like 60/1m, with 1 to 10000000 calls")
}

pub(crate) fn status(text: &str) -> Result<Status, String> {
    let found = Status::ALL.into_iter().find(|status| status.as_str() == text);
    found.ok_or_else(|| format!("choose from {}", Status::ALL.map(Status::as_str).join(", ")))
}

pub(crate) fn client() -> impl TypedValueParser<Value = Client> {
    let spellings = |client: Client| match client {
        Client::Vscode => PossibleValue::new(client.name()).alias("vs-code"),
        Client::Gemini => PossibleValue::new(client.name()).alias("gemini-cli"),
        _ => PossibleValue::new(client.name()),
    };
    PossibleValuesParser::new(Client::ALL.map(spellings)).try_map(move |name| {
        Client::ALL
            .into_iter()
            .find(|client| spellings(*client).matches(&name, false))
            .ok_or("no such client")
    })
}

/// `HOST:PORT`, or a port alone for loopback.
pub(crate) fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "write an address like 127.0.0.1:8080".into())
}

/// `host`, also when it was pasted with a scheme, port or path.
pub(crate) fn host_name(text: &str) -> Result<String, String> {
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    url.ok()
        .as_ref()
        .and_then(Url::host_str)
        .filter(|host| *host != "*")
        .map(str::to_owned)
        .ok_or_else(|| "write a name like agents.example.com".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_sizes_have_units() {
        assert_eq!(["500ms", "1.5m", "0"].map(|text| time(text).unwrap().as_millis()), [500, 90_000, 0]);
        assert_eq!(
            ["4096", "2KB", "64MiB", "1 m"].map(|text| size(text).unwrap()),
            [4096, 2000, 64 << 20, 1 << 20]
        );
        for bad in ["", "5", "-1s", "1.2.3s", "99999999999999999999w", "é"] {
            assert!(time(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_bare_port_is_on_loopback() {
        for text in ["8080", ":8080", "127.0.0.1:8080"] {
            assert_eq!(address(text).unwrap().to_string(), "127.0.0.1:8080");
        }
        assert_eq!(host_name("https://a.example:8443/mcp").unwrap(), "a.example");
        assert_eq!(["a.example:8443", "[::1]"].map(|text| host_name(text).unwrap()), ["a.example", "[::1]"]);
    }
}
