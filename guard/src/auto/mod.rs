//! Policies that are guessed from what an upstream says of itself.
//!
//! Each function returns the text of an ordinary policy, with a comment on every guess. Where the signs
//! disagree it writes a refusal, since a wrong refusal is an annoyance and a wrong permission is a loss.

mod conventions;
mod draft;
mod effect;
mod kinds;
mod openapi;
mod operation;
mod tool;
mod tools;
mod words;

use serde_json::Value;
use url::Url;

pub use conventions::{Shape, for_shapes};
pub use openapi::for_openapi;
pub use tools::{for_tools, read_only};

/// From a saved tool list or an OpenAPI document. `None` for anything else.
pub fn for_document(document: &Value, base: &str) -> Option<String> {
    let tools =
        [document, &document["tools"], &document["result"]["tools"]].into_iter().find_map(Value::as_array);
    tools.map(|tools| for_tools(tools)).or_else(|| for_openapi(document, base))
}

/// The path in an upstream's URL, without a last slash.
pub fn base_of(url: Option<&str>) -> String {
    let url = url.and_then(|url| Url::parse(url).ok());
    url.map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default()
}
