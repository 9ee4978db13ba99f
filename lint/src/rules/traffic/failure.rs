//! Telling a failure by the look of an answer, whatever its flag or status says.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::Exchange;
use crate::traffic::{is_filled, is_match};

static OPENS_AS_ERROR: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)^\W{0,4}(?:\w*(?:error|exception)(?: \d{3}| executing| occurred| \w+ing\b|:)|an? (?:unexpected )?error occurred|failed to |unable to |could not |traceback \(|(?:request failed|http(?: error)?|status(?: code)?)\D{0,20}[45]\d\d\b|unauthori[sz]ed\b|(?:permission|access) denied)").ok()
});

pub(super) fn reads_as_failure(call: &Exchange) -> bool {
    call.data().is_some_and(is_error_object)
        || (call.in_text.is_none() && is_match(&OPENS_AS_ERROR, &call.text))
}

/// A record with an id may have a failure to report, such as a job's, and be a good answer all the same.
fn is_error_object(data: &Value) -> bool {
    let is_failing_status = |key: &&str| data[key].as_u64().is_some_and(|code| (400..600).contains(&code));
    let has_status = ["status", "statusCode", "status_code", "code"].iter().any(is_failing_status)
        && ["message", "error", "detail", "title"].iter().any(|key| data.get(key).is_some());
    let has_error = ["error", "errors"]
        .iter()
        .any(|key| is_filled(&data[key]) && data[key] != false && !data[key].is_number());
    data.get("id").is_none()
        && (has_status
            || has_error
            || data["success"] == false
            || data["ok"] == false
            || data["status"] == "error"
            || data["object"] == "error")
}
