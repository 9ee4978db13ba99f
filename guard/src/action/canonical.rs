//! One text for all the ways of writing the same call, by which an approval knows it.

use onrecord_wire::Json;
use onrecord_wire::json::quote;

use super::{Action, Body};

/// The headers that change what a request does.
const DECIDING_HEADERS: [&str; 6] =
    ["destination", "overwrite", "depth", "prefer", "if-none-match", "x-amz-copy-source"];

impl Action<'_> {
    /// For a person who is asked to approve it.
    pub fn arguments(&self) -> String {
        let Some(request) = self.request() else { return self.arguments.as_deref().unwrap_or("").to_owned() };
        let body = request.body.fields(None).ok().flatten().unwrap_or("");
        let destination = request.header("destination").unwrap_or_default();
        let parts =
            [&request.query, &destination, body].into_iter().filter(|part| !matches!(*part, "" | "{}"));
        parts.collect::<Vec<_>>().join(" ")
    }

    /// `None` for a request whose body the proxy has not seen whole.
    pub fn canonical(&self) -> Option<String> {
        let Some(request) = self.request() else {
            return Some(format!("{}\0{}", self.name(), sorted(self.arguments.as_deref().unwrap_or("{}"))));
        };
        let body = match &request.body {
            Body::Fields(fields) => sorted(fields),
            _ => request.body_hash.clone()?,
        };
        let headers = DECIDING_HEADERS.map(|name| request.header(name).unwrap_or_default()).join("\0");
        Some(format!("{}\0{}\0{headers}\0{body}", self.name(), sorted(&request.query)))
    }
}

fn sorted(text: &str) -> String {
    Json::parse(text).filter(|json| !json.is_too_deep()).map_or_else(|| text.to_owned(), with_sorted_keys)
}

/// Numbers keep their digits, and repeated keys their order.
fn with_sorted_keys(json: Json<'_>) -> String {
    if json.is_array() {
        return format!("[{}]", json.items().map(with_sorted_keys).collect::<Vec<_>>().join(","));
    }
    if !json.is_object() {
        return json.string().map_or_else(|| json.raw().to_owned(), |text| quote(&text));
    }
    let mut members: Vec<_> = json.members().collect();
    members.sort_by(|(one, _), (other, _)| one.cmp(other));
    let members =
        members.into_iter().map(|(key, value)| format!("{}:{}", quote(&key), with_sorted_keys(value)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}
