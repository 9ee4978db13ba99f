//! A server as a bundle shows it.

use onrecord_lint::{Server, ServerSize};
use onrecord_recorder::journal::{Door, RunSurvey};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
pub struct ServerView {
    pub name: String,
    pub door: Door,
    pub instructions: Option<String>,
    /// What each client cuts from the instructions.
    pub(crate) cuts: Value,
    pub tools: Vec<Value>,
    estimated_tokens_per_turn: usize,
}

impl ServerView {
    pub(crate) fn of(server: Server, size: ServerSize, survey: &RunSurvey) -> Self {
        let header = survey.headers().find(|header| header.server == server.name);
        Self {
            door: header.map(|header| header.door).unwrap_or_default(),
            name: server.name,
            instructions: server.instructions,
            cuts: json!(size.instructions.cuts),
            tools: server.tools.into_iter().map(|tool| tool.definition).filter(Value::is_object).collect(),
            estimated_tokens_per_turn: size.estimated_tokens_per_turn,
        }
    }

    pub(crate) fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().filter_map(|tool| tool["name"].as_str())
    }
}
