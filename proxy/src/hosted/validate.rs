//! What an HTTP server has to check, and a stdio server cannot.

use http::HeaderMap;
use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Message, Payload, REVISION_KEY};

use crate::http::headers;
use crate::mcp::mirror;
use crate::pipeline::Listing;

const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
pub(super) const INTERNAL_ERROR: i32 = -32603;
const HEADER_MISMATCH: i32 = -32020;
/// The errors that only a server of 2026-07-28 or later gives.
pub(super) const MODERN_ERRORS: std::ops::RangeInclusive<i32> = -32022..=HEADER_MISMATCH;
const REVISIONS_WITH_SESSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

pub(super) fn invalid(code: i32, cause: impl Into<String>) -> Stop {
    Stop::Invalid { http_status: 400, code, cause: cause.into() }
}

pub(super) fn names_modern_revision(headers: &HeaderMap) -> bool {
    headers::text(headers, &mirror::REVISION)
        .is_some_and(|revision| !REVISIONS_WITH_SESSIONS.contains(&revision))
}

/// Callers share a process, so the bridge has to be sure of each message's id.
pub(super) fn envelopes<'a, 'b>(payload: &'b Payload<'a>) -> Result<Vec<(Json<'a>, &'b Message<'a>)>, Stop> {
    payload.json.ok_or_else(|| invalid(PARSE_ERROR, "the body is not JSON"))?;
    let envelopes: Vec<_> = payload.envelopes().collect();
    let is_sound = |(envelope, message): &(Json<'_>, &Message<'_>)| {
        // Go's JSON library reads `ID` as `id`.
        let ids = envelope.members().filter(|(key, _)| key.eq_ignore_ascii_case("id")).count();
        let is_answer = message.result.or(message.error).is_some();
        match message.id {
            Some(id) => {
                ids == 1 && (id.is_number() || id.string().is_some()) && message.method.is_some() != is_answer
            }
            None => ids == 0 && message.method.is_some(),
        }
    };
    if envelopes.is_empty() || !envelopes.iter().all(is_sound) {
        let cause = "the body is no JSON-RPC request, notification or response with at most one string or number as its id";
        return Err(invalid(INVALID_REQUEST, cause));
    }
    Ok(envelopes)
}

/// A request of 2026-07-28 or later repeats parts of its body in headers, and the two must agree.
pub(super) fn mirrored(
    headers: &HeaderMap,
    request: &Message<'_>,
    listing: Option<&Listing>,
) -> Result<(), Stop> {
    if request.revision().is_none() {
        return Err(invalid(INVALID_PARAMS, format!("params._meta lacks {REVISION_KEY}")));
    }
    match mirror::first_mismatch(headers, request, listing) {
        Some(name) => {
            Err(invalid(HEADER_MISMATCH, format!("the header {name} is missing, or differs from the body")))
        }
        None => Ok(()),
    }
}

pub(super) fn error_code(answer: &str) -> Option<i32> {
    Json::parse(answer)?.get("error")?.get("code")?.raw().parse().ok()
}

/// From 2026-07-28 on, some errors have an HTTP status of their own.
pub(super) fn modern_status(answer: &str) -> u16 {
    match error_code(answer) {
        Some(METHOD_NOT_FOUND) => 404,
        Some(PARSE_ERROR | INVALID_REQUEST | INVALID_PARAMS) => 400,
        Some(code) if MODERN_ERRORS.contains(&code) => 400,
        _ => 200,
    }
}
