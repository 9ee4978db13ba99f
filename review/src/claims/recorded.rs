//! The record's side of a claim.

use onrecord_recorder::calls::Call;
use serde_json::Value;

use crate::ServerView;

/// A recorded call that the agent made.
pub(super) struct Recorded<'a> {
    pub(super) call: &'a Call,
    pub(super) title: String,
    pub(super) arguments: Value,
    /// The tool's input schema, or null.
    pub(super) schema: &'a Value,
}

impl<'a> Recorded<'a> {
    pub(super) fn of(call: &'a Call, servers: &'a [ServerView]) -> Self {
        let tools =
            servers.iter().filter(|server| server.name == call.server).flat_map(|server| &server.tools);
        let schema = tools
            .into_iter()
            .find(|tool| tool["name"].as_str() == call.name.as_deref())
            .map_or(&Value::Null, |tool| &tool["inputSchema"]);
        let arguments = call
            .arguments
            .as_ref()
            .and_then(|arguments| onrecord_wire::Json::from(&**arguments).to_value())
            .unwrap_or_default();
        Self { call, title: call.title(), arguments, schema }
    }
}
