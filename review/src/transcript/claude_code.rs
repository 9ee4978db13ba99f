//! Claude Code's `stream-json` and session files.

use serde_json::Value;

use super::{Format, Role, Transcript};

/// Lines that hold nothing of the conversation, or tell a part of it a second time.
const BOOKKEEPING: [&str; 8] = [
    "attachment",
    "queue-operation",
    "call-started",
    "tools-used",
    "last-prompt",
    "cost-state",
    "mode",
    "atis-latch",
];

impl Transcript {
    /// Says whether the record is one of its.
    pub(super) fn take_claude_codes(&mut self, item: &Value) -> bool {
        let has_session = item.get("session_id").or(item.get("sessionId")).is_some();
        match item["type"].as_str().unwrap_or("") {
            "user" | "assistant" if item["message"].is_object() => {
                let is_aside = item["isSidechain"] == true || item["parent_tool_use_id"].is_string();
                self.claude_codes_message(&item["message"], is_aside);
            }
            // Some versions nest a sub-agent's lines in its parent's file.
            "progress" if has_session => {
                let line = &item["data"]["message"];
                if line["message"].is_object() {
                    self.claude_codes_message(&line["message"], true);
                }
            }
            "system" if has_session => {}
            kind if has_session && (BOOKKEEPING.contains(&kind) || kind.starts_with("api-request")) => {}
            "result" if has_session || item.get("subtype").is_some() => self.claude_codes_result(item),
            _ => return false,
        }
        self.note_format(Format::ClaudeCode);
        true
    }

    fn claude_codes_message(&mut self, message: &Value, is_aside: bool) {
        self.note_format(Format::ClaudeCode);
        self.reading.is_aside = is_aside;
        self.message(message);
        self.reading.is_aside = false;
    }

    fn claude_codes_result(&mut self, item: &Value) {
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
}
