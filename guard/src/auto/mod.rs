//! Policies that are guessed from what an upstream says of itself.
//!
//! Each function returns the text of an ordinary policy, with a comment on every guess. Where the signs
//! disagree it writes a refusal, since a wrong refusal is an annoyance and a wrong permission is a loss.

mod creates;
pub mod draft;
mod effect;
mod kinds;
mod recipes;
mod rest;
mod server;
mod tool;
mod tools;

use serde_json::Value;
use url::Url;

pub use draft::Draft;
pub(crate) use rest::Collections;
pub use rest::{Document, Known, Question, RestGuesser, is_read};
pub use tools::{for_tools, read_only};

/// From a saved tool list or an OpenAPI document. `None` for anything else.
pub fn for_document(document: &Value, base: &str) -> Option<String> {
    let tools =
        [document, &document["tools"], &document["result"]["tools"]].into_iter().find_map(Value::as_array);
    let for_openapi = || Some(RestGuesser::new(base, Some(Document::read(document, base)?)).print([]));
    tools.map(|tools| for_tools(tools)).or_else(for_openapi)
}

/// The path in an upstream's URL, without a last slash.
pub fn base_of(url: Option<&str>) -> String {
    let url = url.and_then(|url| Url::parse(url).ok());
    url.map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default()
}
