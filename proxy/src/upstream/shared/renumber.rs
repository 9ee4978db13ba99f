//! Replacing ids in a message, and leaving every other byte as it was.

use onrecord_wire::Json;

/// `message` on one line, with each of the given values inside it replaced.
pub(super) fn splice(message: Json<'_>, edits: &[(Option<Json<'_>>, &str)]) -> String {
    let text = message.raw();
    let start_of = |part: Json<'_>| part.raw().as_ptr().addr().checked_sub(text.as_ptr().addr());
    let mut edits: Vec<_> = edits
        .iter()
        .filter_map(|(old, new)| Some((start_of((*old)?)?, old.as_ref()?.raw().len(), *new)))
        .collect();
    edits.sort_unstable();
    let (mut spliced, mut copied) = (String::with_capacity(text.len() + 16), 0);
    for (start, length, new) in edits {
        if let Some(before) = text.get(copied..start) {
            spliced.extend([before, new]);
            copied = start + length;
        }
    }
    spliced.push_str(text.get(copied..).unwrap_or(""));
    // In valid JSON these are only ever whitespace.
    if spliced.contains(['\n', '\r']) { spliced.replace(['\n', '\r'], " ") } else { spliced }
}

/// The number that the bridge gave a request, from the server's echo of it.
pub(super) fn number_in(id: Json<'_>) -> Option<u64> {
    let text = id.raw().trim_matches('"');
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// An answer that was given to another request, with this id.
pub(super) fn readdress(answer: &str, id: &str) -> String {
    Json::parse(answer).map(|answer| splice(answer, &[(answer.get("id"), id)])).unwrap_or_default()
}

/// Written anew, so that no second `requestId` in it can name another agent's request.
pub(super) fn cancellation(number: u64, reason: Option<Json<'_>>) -> String {
    let reason = reason.map(|reason| format!(r#","reason":{}"#, reason.compact())).unwrap_or_default();
    format!(
        r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{number}{reason}}}}}"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_values_change() {
        let json = Json::parse("{\"params\": {\"id\": 1.10, \"token\": \"é\"},\r\n\"id\": \"a\"}").unwrap();
        let token = json.get("params").unwrap().get("token");
        let spliced = splice(json, &[(json.get("id"), "7"), (None, "8"), (token, "9")]);
        assert_eq!(spliced, r#"{"params": {"id": 1.10, "token": 9},  "id": 7}"#);
    }
}
