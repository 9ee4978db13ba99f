//! A message with a role: Anthropic's, OpenAI's, or the plain format's.

use serde_json::Value;

use super::{Format, Role, Shown, Transcript, Use, arguments, string, text_in};

impl Transcript {
    pub(super) fn message(&mut self, message: &Value) {
        let role = match message["role"].as_str() {
            Some("assistant") => Role::Assistant,
            Some("user") => Role::User,
            Some("system" | "developer") => Role::System,
            Some("tool" | "function") => {
                let is_error = message["status"] == "error" || message["is_error"] == true;
                return self.add_result(
                    &message["tool_call_id"],
                    Shown { text: text_in(&message["content"]), is_error },
                );
            }
            _ => return self.skipped += 1,
        };
        let text = text_in(message.get("content").unwrap_or(&message["text"]));
        // The plain format has a whole turn in one message, so its text follows its calls.
        let (before, after) = if message.get("calls").is_some() { ("", &*text) } else { (&*text, "") };
        let at = message["at"].as_str().and_then(|at| at.parse().ok());
        self.say_at(role, before, at);
        let list = |key: &str| message[key].as_array().into_iter().flatten();
        list("content").for_each(|block| self.block(block));
        for call in list("tool_calls").chain(message.get("function_call").filter(|call| call.is_object())) {
            self.note_format(Format::OpenAiChat);
            let function = call.get("function").unwrap_or(call);
            let arguments = arguments(function.get("arguments").unwrap_or(&function["args"]));
            self.add_use(Use {
                id: string(&call["id"]),
                name: text_in(&function["name"]),
                arguments,
                ..Use::default()
            });
        }
        for call in list("calls") {
            self.note_format(Format::Plain);
            let is_error = !call["error"].is_null() && call["error"] != false;
            let result = call
                .get("result")
                .or(is_error.then(|| &call["error"]))
                .map(|result| Shown { text: text_in(result), is_error });
            let (id, name, server) = (string(&call["id"]), text_in(&call["name"]), string(&call["server"]));
            self.add_use(Use {
                id,
                name,
                server,
                arguments: arguments(&call["arguments"]),
                result,
                ..Use::default()
            });
        }
        self.say_at(role, after, at);
    }

    fn block(&mut self, block: &Value) {
        match block["type"].as_str() {
            Some("tool_use" | "mcp_tool_use" | "server_tool_use") => {
                self.note_format(Format::Anthropic);
                let (id, name, server) =
                    (string(&block["id"]), text_in(&block["name"]), string(&block["server_name"]));
                self.add_use(Use { id, name, server, arguments: block["input"].clone(), ..Use::default() });
            }
            Some(kind) if kind.ends_with("tool_result") => {
                self.add_result(
                    &block["tool_use_id"],
                    Shown { text: text_in(&block["content"]), is_error: block["is_error"] == true },
                );
            }
            Some(kind) if kind.to_lowercase().replace(['-', '_'], "").ends_with("call") => {
                self.unknown_call = Some(kind.to_owned())
            }
            _ => {}
        }
    }
}
