//! A server's tool list, and the pages in which it comes.

use std::sync::OnceLock;

use serde_json::Value;

use crate::json::Json;
use crate::message::Message;

/// A server whose cursor never ends is given up on here.
const MAX_PAGES: usize = 1000;

/// A whole tool list. It is parsed only when something needs it.
#[derive(Debug, Default)]
pub struct Listing {
    /// Each page's whole result, as JSON text.
    pages: Vec<String>,
    tools: OnceLock<Vec<Value>>,
}

/// The pages of a tool list so far.
#[derive(Debug, Default)]
pub struct Pages {
    pages: Vec<String>,
    cursors: Vec<String>,
}

impl Listing {
    pub fn pages(&self) -> &[String] {
        &self.pages
    }

    pub fn definitions(&self) -> impl Iterator<Item = Json<'_>> {
        self.pages.iter().filter_map(|page| Json::parse(page)?.get("tools")).flat_map(Json::items)
    }

    pub fn has_same_tools(&self, other: &Self) -> bool {
        self.definitions().map(Json::raw).eq(other.definitions().map(Json::raw))
    }

    /// A tool that cannot be parsed is left out, and does not hide the others.
    pub fn tools(&self) -> &[Value] {
        let parse = || self.definitions().filter_map(|tool| serde_json::from_str(tool.raw()).ok()).collect();
        self.tools.get_or_init(parse)
    }

    pub fn tool(&self, name: &str) -> Option<&Value> {
        self.tools().iter().find(|tool| tool["name"] == name)
    }
}

impl Pages {
    /// The cursor of the next page, as JSON text.
    pub fn cursor(&self) -> Option<&str> {
        self.cursors.last().map(String::as_str)
    }

    /// The inside of `params` in the request for the next page.
    pub fn params(&self) -> String {
        self.cursor().map(|cursor| format!(r#""cursor":{cursor}"#)).unwrap_or_default()
    }

    /// Takes the answer to that request, and returns the list if this was its last page.
    pub fn add(&mut self, answer: &Message<'_>) -> Result<Option<Listing>, String> {
        if let Some(message) = answer.error.and_then(|error| error.get("message")?.string()) {
            return Err(format!("it answered tools/list with an error: {message}"));
        }
        let page = answer.result.filter(|result| result.get("tools").is_some_and(Json::is_array));
        self.pages.push(page.ok_or("its answer to tools/list has no list of tools")?.raw().to_owned());
        match answer.result.and_then(|result| cursor_in(result, "nextCursor")) {
            None => Ok(Some(Listing { pages: std::mem::take(self).pages, tools: OnceLock::new() })),
            Some(cursor) if self.cursors.contains(&cursor) => {
                Err("its tool list never ends: it gave the same nextCursor twice".into())
            }
            Some(_) if self.pages.len() >= MAX_PAGES => Err(format!(
                "its tool list never ends: it still had a nextCursor after the limit of {MAX_PAGES} pages"
            )),
            Some(cursor) => {
                self.cursors.push(cursor);
                Ok(None)
            }
        }
    }
}

/// As JSON text. Some servers write null or an empty string for none.
pub fn cursor_in(object: Json<'_>, key: &str) -> Option<String> {
    object.get(key).map(Json::raw).filter(|cursor| !matches!(*cursor, "null" | "\"\"")).map(str::to_owned)
}
