use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::rules::words::words_of;
use crate::traffic::folded;
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "error-unhelpful",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A rejection of bad arguments names no field, or comes as a JSON-RPC error.",
    why: "Clients show a model the text of a tool result, and may hide a protocol error from it.",
    breaks: "the model can only guess again",
    families: &[],
    bad: r#"{"calls": [{"arguments": {"limit": -1}, "text": "Invalid parameters", "isError": true}]}"#,
    good: r#"{"calls": [
        {"arguments": {"limit": -1}, "text": "Invalid parameters: limit must be positive", "isError": true}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
    if !call.is_rejection_of_arguments() {
        return;
    }
    let said = folded(&format!("{} {}", call.text, call.data().map(Value::to_string).unwrap_or_default()));
    let declared = tool
        .and_then(|tool| tool.input()["properties"].as_object())
        .into_iter()
        .flat_map(|properties| properties.keys());
    let nested = call
        .arguments()
        .filter_map(|(_, value)| value.as_object().or(value[0].as_object()))
        .flat_map(|members| members.keys());
    let words = words_of(&call.text);
    // A short name such as `id` is inside many words, `invalid` among them.
    let is_named = |name: &String| {
        if name.len() < 4 { words.contains(&name.to_lowercase()) } else { said.contains(&folded(name)) }
    };
    let quotes_a_name = call.in_text.is_none() && call.text.contains(['`', '\'', '"']);
    let says_what_is_missing =
        ["required", "missing"].iter().any(|word| said.contains(word)) && tool.is_none() && words.len() > 2;
    if !declared.chain(call.arguments().map(|(name, _)| name)).chain(nested).any(is_named)
        && !quotes_a_name
        && !says_what_is_missing
    {
        sink.add(
            "",
            "a rejection of the arguments names none of them",
            "say which argument is wrong, and what it should be",
        )
        .detail(excerpt(&call.text, 160));
    } else if call.rpc_code.is_some() {
        sink.add(
            "",
            "bad arguments were answered with a JSON-RPC error",
            "answer with a result that has `isError: true`, which reaches the model",
        )
        .detail(excerpt(&call.text, 160));
    }
}
