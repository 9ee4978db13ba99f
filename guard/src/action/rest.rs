//! The action in a REST request.

use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use onrecord_wire::Json;
use onrecord_wire::json::quote;
use onrecord_wire::reply::Refusal;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};

use super::body::{Body, RestBody, form_as_json};
use super::{Action, Request, Target, Unclear, brief, is_read};

/// Headers with which some frameworks let a request stand for another.
const OVERRIDES: [&str; 6] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-method",
    "x-original-url",
    "x-rewrite-url",
];

impl<'a> Action<'a> {
    /// A request of which nothing needs to be known, or nothing can be. It counts for locks and rates, and is taken for a read.
    pub fn unread_request() -> Self {
        let request = Request { method: "GET".into(), query: "{}".into(), ..Request::default() };
        Self { target: Target::Request(Box::new(request)), arguments: None }
    }

    /// `target` is the path and query that the upstream will see.
    pub fn of_request(
        method: &str,
        target: &str,
        headers: &HeaderMap,
        body: RestBody<'a>,
    ) -> Result<Self, Refusal> {
        let request =
            read(method, target, headers, body).map_err(|unclear| unclear.refusal("the request"))?;
        Ok(Self { target: Target::Request(Box::new(request)), arguments: None })
    }
}

fn read<'a>(
    method: &str,
    target: &str,
    headers: &HeaderMap,
    body: RestBody<'a>,
) -> Result<Request<'a>, Unclear> {
    if let Some(name) = headers
        .keys()
        .find(|name| OVERRIDES.iter().any(|known| name.as_str().split(['-', '_']).eq(known.split('-'))))
    {
        return Err(Unclear(format!("its `{name}` header can make it another request")));
    }
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let bytes = match body {
        RestBody::Plain(bytes) | RestBody::Decoded(bytes) => Some(bytes),
        RestBody::Streamed => None,
    };
    let (query, body) = (form_as_json(query.as_bytes()), Body::read(headers, body));
    let has_override = |fields: &str| {
        Json::parse(fields)
            .is_some_and(|fields| fields.members().any(|(key, _)| key.eq_ignore_ascii_case("_method")))
    };
    if has_override(&query)
        || matches!(&body, Body::Fields(fields) | Body::Doubtful(fields, _) if has_override(fields))
    {
        return Err(Unclear("its `_method` field can make it another request".into()));
    }
    let has_fields = matches!(body, Body::Fields(_));
    Ok(Request {
        method: method.to_owned(),
        segments: segments(path, is_read(method))?,
        ends_in_slash: path.len() > 1 && path.ends_with('/'),
        query,
        headers: if is_read(method) { "{}".into() } else { headers_as_json(headers) },
        body_hash: match bytes {
            Some([]) => Some(String::new()),
            Some(bytes) if !has_fields => Some(hex::encode(Sha256::digest(bytes))),
            _ => None,
        },
        body,
    })
}

fn headers_as_json(headers: &HeaderMap) -> String {
    let shown = headers.iter().filter(|(name, _)| ![AUTHORIZATION, COOKIE].contains(name));
    let member = |(name, value): (&HeaderName, &HeaderValue)| {
        format!("{}:{}", quote(name.as_str()), quote(&String::from_utf8_lossy(value.as_bytes())))
    };
    format!("{{{}}}", shown.map(member).collect::<Vec<_>>().join(","))
}

/// Servers resolve odd paths each in their own way. A read may have some oddities, since it changes nothing.
pub(crate) fn segments(path: &str, is_read: bool) -> Result<Vec<String>, Unclear> {
    let path = path.strip_prefix('/').unwrap_or(path);
    if path.is_empty() {
        return Ok(Vec::new());
    }
    let mut segments = Vec::new();
    for raw in path.strip_suffix('/').unwrap_or(path).split('/') {
        let segment = percent_decode_str(raw).decode_utf8_lossy();
        let twice_decoded = percent_decode_str(&segment).decode_utf8_lossy();
        let has_dots = twice_decoded.split(['/', '\\', ';']).any(|part| matches!(part.trim(), "." | ".."));
        let is_odd = |c: char| matches!(c, '/' | '\\' | ';' | '\u{fffd}') || c.is_control();
        if has_dots
            || (!is_read && (segment.is_empty() || segment.contains(is_odd) || twice_decoded != segment))
        {
            return Err(Unclear(format!(
                "servers resolve `/{}/` in a path differently; write the path plainly",
                brief(raw)
            )));
        }
        segments.extend(Some(segment.to_string()).filter(|segment| !segment.is_empty()));
    }
    Ok(segments)
}
