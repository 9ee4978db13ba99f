//! What an HTTP server has to check, and a stdio server cannot.

use http::HeaderMap;
use onrecord_wire::http::mirror::{self, names_modern_revision};
use onrecord_wire::reply::{
    HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, MODERN_ERRORS, PARSE_ERROR, Stop,
};
use onrecord_wire::{Json, Listing, Message, Payload, REVISION_KEY};

/// What the door has to know of a POST.
#[derive(Clone, Copy, Default)]
pub(super) struct Post {
    pub(super) is_handshake: bool,
    pub(super) is_modern: bool,
    pub(super) is_batch: bool,
    pub(super) has_requests: bool,
}

pub(super) fn read(
    headers: &HeaderMap,
    payload: &Payload<'_>,
    listing: Option<&Listing>,
) -> Result<Post, Stop> {
    check_envelopes(payload)?;
    let (messages, is_batch) = (&payload.messages[..], payload.is_batch());
    let is_handshake = matches!(messages, [only] if only.is_handshake());
    let is_modern =
        !is_handshake && (names_modern_revision(headers) || messages.iter().any(|one| one.is_modern));
    if is_batch && (is_modern || messages.iter().any(|one| one.is_request_for("initialize"))) {
        return Err(Stop::invalid(INVALID_REQUEST, "this request cannot be part of a batch"));
    }
    let request = messages.iter().find(|one| one.is_request());
    if let (true, Some(request)) = (is_modern, request) {
        check_mirrored(headers, request, listing)?;
    }
    Ok(Post { is_handshake, is_modern, is_batch, has_requests: request.is_some() })
}

/// Agents may share a process, so each message's id has to be beyond doubt.
fn check_envelopes(payload: &Payload<'_>) -> Result<(), Stop> {
    payload.json.ok_or_else(|| Stop::invalid(PARSE_ERROR, "the body is not JSON"))?;
    let is_sound = |(envelope, message): (Json<'_>, &Message<'_>)| {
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
    if payload.messages.is_empty() || !payload.envelopes().all(is_sound) {
        let cause = "the body is no JSON-RPC request, notification or response with at most one string or number as its id";
        return Err(Stop::invalid(INVALID_REQUEST, cause));
    }
    Ok(())
}

/// A request of 2026-07-28 or later repeats parts of its body in headers, and the two must agree.
fn check_mirrored(headers: &HeaderMap, request: &Message<'_>, listing: Option<&Listing>) -> Result<(), Stop> {
    if request.revision().is_none() {
        return Err(Stop::invalid(INVALID_PARAMS, format!("params._meta lacks {REVISION_KEY}")));
    }
    match mirror::first_mismatch(headers, request, listing) {
        Some(name) => Err(Stop::invalid(
            HEADER_MISMATCH,
            format!("the header {name} is missing, or differs from the body"),
        )),
        None => Ok(()),
    }
}

/// From 2026-07-28 on, some errors have an HTTP status of their own.
pub(super) fn modern_status(answer: &Message<'_>) -> u16 {
    match answer.error_code() {
        Some(METHOD_NOT_FOUND) => 404,
        Some(PARSE_ERROR | INVALID_REQUEST | INVALID_PARAMS) => 400,
        Some(code) if MODERN_ERRORS.contains(&code) => 400,
        _ => 200,
    }
}
