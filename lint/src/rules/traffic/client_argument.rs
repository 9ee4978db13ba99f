use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "client-argument",
    group: Group::Traffic,
    severity: Severity::Note,
    summary: "A call failed on an argument that the client added for its own use.",
    why: "Gemini CLI offers the model `wait_for_previous` on every tool, and sends it on. Neither the server \
          nor the model is at fault, so in a run of that client the other rules do not see the argument.",
    breaks: "with that client, the tool fails whenever the model sets it",
    families: &[],
    bad: r#"{"client": "gemini-cli-mcp-client", "calls": [
        {"arguments": {"wait_for_previous": true}, "text": "Unknown key wait_for_previous", "isError": true}]}"#,
    good: r#"{"client": "gemini-cli-mcp-client", "calls": [
        {"arguments": {"wait_for_previous": true}, "text": "ok"}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
    if let Some(name) = call.blamed_client_argument() {
        sink.add(
            "",
            format!("the client added `{name}`, and the call failed on it"),
            "to work with this client, have the server drop that argument",
        )
        .detail(excerpt(&call.text, 160));
    }
}
