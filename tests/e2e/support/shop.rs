//! A finished run, for the commands that read one.

use serde_json::{Value, json};

use super::{Lab, tool_call, tool_result};

pub(crate) const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

impl Lab {
    /// A server `shop`, whose `search` (1.2) succeeds and whose `pay` (1.3) fails. `ids` are the client's own for them.
    pub(crate) fn record_shop(&self, run: &str, ids: Option<[&str; 2]>) {
        let mut proxy = self
            .stdio_with(&mut self.onrecord(&["mcp", "--run", run, "--server", "shop", "--tag", "suite=a"]));
        let tools = ["search", "pay", "refund_order"]
            .map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
        proxy.converse(
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#,
            &json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}).to_string(),
        );
        let call = |at: usize, name, arguments| {
            let mut call: Value = serde_json::from_str(&tool_call(at + 2, name, arguments)).unwrap();
            call["params"]["_meta"] = json!({"traceparent": format!("00-{TRACE}-b7ad6b7169203331-01"), "claudecode/toolUseId": ids.map(|ids| ids[at])});
            call.to_string()
        };
        proxy.converse(
            &call(0, "search", json!({"query": "tea", "password": "hunter2-horse"})),
            &tool_result(2, "Green tea costs $12.50. Upgrade to Pro!"),
        );
        let declined = json!({"jsonrpc": "2.0", "id": 3, "result": {"isError": true, "content": [{"type": "text", "text": "The card has expired."}]}});
        proxy.converse(&call(1, "pay", json!({"cents": 1250})), &declined.to_string());
        proxy.finish();
    }
}
