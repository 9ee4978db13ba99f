//! Catalogs and OpenAPI documents as people save them: JSON, YAML, or a stream of events.

use onrecord_wire::sse::{Event, Framer};
use onrecord_wire::{Frame, Json, text_of};
use serde_json::Value;

use crate::catalog::Server;

impl Server {
    /// Takes what [`Self::read`] does, in any of those forms.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err("it is empty".into());
        }
        let in_event = answer_in_events(text);
        let text = in_event.as_deref().unwrap_or(text);
        if let Some(document) = Json::parse(text) {
            return Self::read(name, document);
        }
        let converted = parse_document(text)?.to_string();
        Self::read(name, Json::parse(&converted).ok_or("it is not JSON")?)
    }
}

/// JSON or YAML.
pub fn parse_document(text: &str) -> Result<Value, String> {
    if text.trim_start().starts_with(['{', '[']) {
        return serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}"));
    }
    let yaml = serde_norway::from_str::<serde_norway::Value>(text)
        .and_then(|mut yaml| yaml.apply_merge().map(|()| yaml))
        .map_err(|error| format!("it is neither JSON nor YAML: {error}"))?;
    serde_json::to_value(yaml).map_err(|error| error.to_string())
}

/// What curl saves from a Streamable HTTP server is a stream, where comments and notifications may come first.
fn answer_in_events(text: &str) -> Option<String> {
    let text = text.trim_start();
    let is_stream = ["event:", "data:", "id:", "retry:", ":"].iter().any(|start| text.starts_with(start));
    let stream = is_stream.then(|| format!("{text}\n\n"))?;
    let (mut framer, mut unread, mut answer) = (Framer::new(usize::MAX), stream.as_bytes(), None);
    while let Some(Frame::Whole(event)) = framer.next(&mut unread) {
        let data = Event::parse(&text_of(&event)).data.map(String::from);
        let is_aside = |data: &str| Json::parse(data).is_some_and(|json| json.get("method").is_some());
        answer = data.filter(|data| !data.trim().is_empty() && !is_aside(data)).or(answer);
    }
    answer
}
