//! The headers in which a request of 2026-07-28 or later repeats parts of its body.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::headers::{self, REVISION};
use crate::json::Json;
use crate::listing::Listing;
use crate::message::{Message, TOOLS_CALL};

const REVISIONS_WITH_SESSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

pub fn names_modern_revision(headers: &HeaderMap) -> bool {
    headers::text(headers, &REVISION).is_some_and(|revision| !REVISIONS_WITH_SESSIONS.contains(&revision))
}

/// Adds nothing for a request of an earlier revision.
pub fn add_headers(headers: &mut HeaderMap, message: &Message<'_>, listing: Option<&Listing>) {
    let Some(revision) = message.revision() else { return };
    let name = match message.method.as_deref() {
        Some(TOOLS_CALL | "prompts/get" | "resources/read") => message.name.clone(),
        Some("tasks/get" | "tasks/update" | "tasks/cancel") => message.task_id.and_then(Json::string),
        _ => None,
    };
    set(headers, REVISION.as_str(), Some(&revision));
    set(headers, "mcp-method", message.method.as_deref());
    set(headers, "mcp-name", name.as_deref());
    if message.is_tool_call()
        && let (Some(listing), Some(name), Some(arguments)) = (listing, name, message.arguments)
        && let Some(tool) = listing.tool(&name)
    {
        add_parameters(headers, &tool["inputSchema"], arguments);
    }
}

/// The first header that a modern request should have, and lacks or has with another value.
pub fn first_mismatch(
    given: &HeaderMap,
    request: &Message<'_>,
    listing: Option<&Listing>,
) -> Option<HeaderName> {
    let mut wanted = HeaderMap::new();
    add_headers(&mut wanted, request, listing);
    let agrees = |name: &HeaderName| {
        let Some((given, wanted)) = given.get(name).and_then(decode).zip(wanted.get(name).and_then(decode))
        else {
            return false;
        };
        let is_same_number = given.parse::<f64>().is_ok_and(|given| Ok(given) == wanted.parse());
        given == wanted || (name.as_str().starts_with("mcp-param-") && is_same_number)
    };
    wanted.keys().find(|name| !agrees(name)).cloned()
}

fn decode(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(wrapped) => String::from_utf8(STANDARD.decode(wrapped).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}

fn add_parameters(headers: &mut HeaderMap, schema: &Value, value: Json<'_>) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        match (value.get(key), property["x-mcp-header"].as_str()) {
            (Some(inner), _) if inner.is_object() => add_parameters(headers, property, inner),
            (Some(inner), Some(name)) if !inner.is_null() && !inner.is_array() => {
                set(
                    headers,
                    &format!("mcp-param-{name}"),
                    Some(&inner.string().unwrap_or(inner.raw().into())),
                );
            }
            _ => {}
        }
    }
}

fn set(headers: &mut HeaderMap, name: &str, text: Option<&str>) {
    let encode = |text: &str| {
        let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
            && text.trim() == text
            && !(text.starts_with("=?base64?") && text.ends_with("?="));
        HeaderValue::try_from(if is_plain {
            text.to_owned()
        } else {
            format!("=?base64?{}?=", STANDARD.encode(text))
        })
        .ok()
    };
    if let Some((name, value)) = HeaderName::try_from(name).ok().zip(text.and_then(encode)) {
        headers.insert(name, value);
    }
}
