//! What passed between an agent and a server, as the rules for traffic see it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::Tool;
use crate::finding::Sink;

/// A tool call or REST request that the upstream answered.
#[derive(Debug, Default)]
pub struct Exchange {
    pub call: String,
    pub conversation: Option<String>,
    /// The tool, or the path.
    pub name: String,
    /// For REST.
    pub method: Option<String>,
    /// A tool's arguments, or a request's query and body together.
    pub(crate) arguments: Value,
    pub(crate) is_error: bool,
    pub(crate) rpc_code: Option<i64>,
    pub(crate) http_status: Option<u16>,
    pub(crate) structured: Option<Value>,
    /// JSON from a text block, or a REST body.
    pub(crate) in_text: Option<Value>,
    pub(crate) text: String,
    /// Whether the result has an image, a resource or another block that is not text.
    pub(crate) has_other_content: bool,
    pub bytes: u64,
    /// Whether the proxy itself answered it, as `send_feedback`.
    pub is_feedback: bool,
}

/// What happened on a connection besides calls.
#[derive(Debug)]
pub enum Event {
    /// A client began a session.
    Hello,
    /// A whole tool list: the call that got its last page, and each tool's name and definition.
    Listing {
        call: String,
        tools: Vec<(String, String)>,
    },
    ListChanged,
    /// A line on the server's stdout that is no message.
    Noise(String),
}

/// A rule that needs to remember what came before. What it keeps must not grow with the run.
pub(crate) trait Watcher {
    fn call(&mut self, _: &Exchange, _: Option<&Tool>, _: &mut Sink) {}

    fn event(&mut self, _: &Event, _: &mut Sink) {}

    fn finish(&mut self, _: &mut Sink) {}
}

static BLAMES_ARGUMENTS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(invalid|bad|malformed|wrong|incorrect) (param|arg|input|request|value|type|payload|body)|validation (error|fail)|(is|are|field) required|missing (required|param|arg|field)|unprocessable|must be (a|an|one of) ").ok()
});

impl Exchange {
    /// `result` and `error` are those of the JSON-RPC answer.
    pub fn of_tool(name: String, arguments: Value, result: Option<Value>, error: Option<Value>) -> Self {
        let (mut result, error) =
            (result.filter(Value::is_object).unwrap_or_default(), error.unwrap_or_default());
        let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
        let texts: Vec<_> = blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .chain(error["message"].as_str())
            .collect();
        let is_container = |value: &Value| value.is_object() || value.is_array();
        Self {
            name,
            arguments,
            is_error: result["isError"] == true || !error.is_null(),
            rpc_code: error["code"].as_i64(),
            in_text: texts
                .iter()
                .find_map(|text| serde_json::from_str(text).ok().filter(is_container))
                .or(error.get("data").cloned()),
            has_other_content: blocks.iter().any(|block| !block["text"].is_string()),
            text: texts.join("\n"),
            structured: result
                .get_mut("structuredContent")
                .map(Value::take)
                .filter(|structured| !structured.is_null()),
            ..Self::default()
        }
    }

    /// `request` is `{"query": …, "body": …}`.
    pub fn of_request(
        method: String,
        path: String,
        mut request: Value,
        status: u16,
        body: Option<Value>,
    ) -> Self {
        let members = |part: Option<&mut Value>| {
            part.and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default()
        };
        let mut arguments = members(request.get_mut("query"));
        arguments.extend(members(request.get_mut("body")));
        let is_unread = body
            .as_ref()
            .is_some_and(|body| body.get("onrecord/base64").or(body.get("onrecord/truncated")).is_some());
        let body = if is_unread { None } else { body };
        Self {
            name: path,
            method: Some(method),
            arguments: arguments.into(),
            is_error: status >= 400,
            http_status: Some(status),
            text: body
                .as_ref()
                .map(|body| body.as_str().map_or_else(|| body.to_string(), str::to_owned))
                .unwrap_or_default(),
            in_text: body.filter(|body| !body.is_string()),
            has_other_content: is_unread,
            ..Self::default()
        }
    }

    /// The tool, or the method and the path with its ids taken out.
    pub(crate) fn title(&self) -> String {
        let Some(method) = &self.method else { return self.name.clone() };
        let is_id = |segment: &str| {
            segment.bytes().all(|byte| byte.is_ascii_digit())
                || segment.bytes().filter(u8::is_ascii_digit).count() > 2
        };
        let segments: Vec<_> = self
            .name
            .split('/')
            .map(|segment| if !segment.is_empty() && is_id(segment) { "{id}" } else { segment })
            .collect();
        format!("{method} {}", segments.join("/"))
    }

    /// The answer as JSON, wherever it was.
    pub(crate) fn data(&self) -> Option<&Value> {
        self.structured.as_ref().or(self.in_text.as_ref())
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.arguments.as_object().into_iter().flatten()
    }

    pub(crate) fn is_rejection_of_arguments(&self) -> bool {
        let is_about_the_tool =
            ["unknown tool", "not found"].iter().any(|words| self.text.to_lowercase().contains(words));
        let is_by_code = (self.rpc_code == Some(-32602) && !is_about_the_tool)
            || matches!(self.http_status, Some(400 | 422));
        self.is_error && (is_by_code || is_match(&BLAMES_ARGUMENTS, &self.text))
    }
}

pub(crate) fn is_match(pattern: &Option<Regex>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// A key in one spelling: `hasMore` and `has_more` are both `hasmore`.
pub(crate) fn folded(key: &str) -> String {
    key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a value says anything.
pub(crate) fn is_filled(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        _ => true,
    }
}
