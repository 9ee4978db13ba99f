//! The lines and items of each format, told apart by their shape.

use serde_json::Value;

use super::{Format, Role, Shown, Transcript, Use, arguments, string, text_in};

impl Transcript {
    pub(super) fn take_in(&mut self, item: &Value) {
        if let Some(items) = item.as_array() {
            return items.iter().for_each(|item| self.take_in(item));
        }
        if item["uuid"].as_str().is_some_and(|uuid| !self.seen_lines.insert(uuid.to_owned())) {
            return;
        }
        self.conversations
            .extend(["session_id", "sessionId", "thread_id"].iter().filter_map(|key| string(&item[key])));
        let is_claude_codes = item.get("session_id").or(item.get("sessionId")).is_some();
        match item["type"].as_str().unwrap_or("") {
            "user" | "assistant" if item["message"].is_object() => {
                self.note_format(Format::ClaudeCode);
                // What a sub-agent writes goes to its parent, and is no reply to the user.
                self.message(
                    &item["message"],
                    item["isSidechain"] == true || item["parent_tool_use_id"].is_string(),
                );
            }
            "system" if is_claude_codes => self.note_format(Format::ClaudeCode),
            "result" if is_claude_codes || item.get("subtype").is_some() => self.claude_codes_result(item),
            "thread.started" | "turn.started" | "turn.completed" | "turn.failed" => {
                self.note_format(Format::Codex)
            }
            "item.started" | "item.updated" | "item.completed" => {
                self.codex_item(&item["item"], item["type"] == "item.completed")
            }
            "mcp_approval_request" | "mcp_list_tools" | "reasoning" => self.responses_item(item),
            kind if kind.ends_with("_call") || kind.ends_with("_call_output") => self.responses_item(item),
            _ if item["role"].is_string() => self.message(item, false),
            _ => self.envelope(item),
        }
    }

    /// A saved request or response, with its messages inside.
    fn envelope(&mut self, item: &Value) {
        let parts: Vec<_> = ["request", "messages", "input", "response", "output", "choices", "message"]
            .iter()
            .map(|key| &item[key])
            .collect();
        if !parts.iter().any(|part| part.is_array() || part.is_object()) {
            self.skipped += 1;
            return;
        }
        self.say(Role::System, &text_in(item.get("system").unwrap_or(&item["instructions"])));
        self.say(Role::User, item["input"].as_str().unwrap_or(""));
        parts
            .into_iter()
            .filter(|part| part.is_array() || part.is_object())
            .for_each(|part| self.take_in(part));
    }

    fn claude_codes_result(&mut self, item: &Value) {
        self.note_format(Format::ClaudeCode);
        for denial in item["permission_denials"].as_array().into_iter().flatten() {
            if let Some(at) = denial["tool_use_id"].as_str().and_then(|id| self.by_id.get(id)) {
                self.uses[*at].is_denied = true;
            }
        }
        let text = item["result"].as_str().unwrap_or("");
        if self.turns.last().is_none_or(|last| last.role != Role::Assistant) {
            self.say(Role::Assistant, text);
        }
    }

    fn codex_item(&mut self, item: &Value, is_complete: bool) {
        self.note_format(Format::Codex);
        let (id, has_failed) = (string(&item["id"]), item["status"] == "failed" || !item["error"].is_null());
        let shown = |text: String| is_complete.then_some(Shown { text, is_error: has_failed });
        match item["type"].as_str().unwrap_or("") {
            "agent_message" if is_complete => self.say(Role::Assistant, &text_in(&item["text"])),
            "mcp_tool_call" => {
                let parts = [
                    &item["result"]["content"],
                    &item["result"]["structured_content"],
                    &item["error"]["message"],
                ];
                let (name, server) = (text_in(&item["tool"]), string(&item["server"]));
                self.add_use(Use {
                    id,
                    name,
                    server,
                    arguments: arguments(&item["arguments"]),
                    result: shown(parts.map(text_in).join("\n")),
                    is_denied: false,
                });
            }
            "command_execution" => {
                let arguments = serde_json::json!({"command": item["command"]});
                self.add_use(Use {
                    id,
                    name: "command_execution".into(),
                    arguments,
                    result: shown(text_in(&item["aggregated_output"])),
                    ..Use::default()
                });
            }
            name @ ("web_search" | "file_change" | "collab_tool_call") => {
                self.add_use(Use { id, name: name.into(), result: shown(String::new()), ..Use::default() })
            }
            "agent_message" | "reasoning" => {}
            _ => self.skipped += 1,
        }
    }

    fn responses_item(&mut self, item: &Value) {
        self.note_format(Format::OpenAiResponses);
        let used = |id: &Value| Use {
            id: string(id),
            name: text_in(&item["name"]),
            arguments: arguments(&item["arguments"]),
            ..Use::default()
        };
        match item["type"].as_str().unwrap_or("") {
            "function_call" => {
                let server = item["namespace"]
                    .as_str()
                    .and_then(|namespace| namespace.strip_prefix("mcp__"))
                    .map(|server| server.trim_end_matches('_').to_owned());
                self.add_use(Use { server, ..used(&item["call_id"]) });
            }
            kind if kind.ends_with("_call_output") => {
                self.add_result(&item["call_id"], Shown { text: text_in(&item["output"]), is_error: false })
            }
            "mcp_call" => {
                let is_error = !item["error"].is_null() || item["status"] == "failed";
                let result = (is_error || !item["output"].is_null()).then(|| Shown {
                    text: text_in(&item[if is_error { "error" } else { "output" }]),
                    is_error,
                });
                self.add_use(Use { server: string(&item["server_label"]), result, ..used(&item["id"]) });
            }
            // The provider's own tools, and those that take free text.
            kind => {
                if let Some(tool) = kind.strip_suffix("_call") {
                    let name = string(&item["name"]).unwrap_or_else(|| tool.to_owned());
                    self.add_use(Use { id: string(&item["call_id"]), name, ..Use::default() });
                }
            }
        }
    }
}
