use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::schema::{COMBINATORS, child, followed, is_of_type, types_of};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "argument-stringified",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "An object, list, number or boolean arrived as a string.",
    why: "Some clients do that to a parameter whose type is behind a `$ref` or a union, or is not \
          given.",
    breaks: "the client is at fault, and the server rejects or misreads the value",
    families: &[],
    bad: r#"{"tools": [{"inputSchema": {"type": "object", "properties": {"limit": {"type": "integer"}}}}],
        "calls": [
        {"arguments": {"limit": "5"}, "text": "ok"}]}"#,
    good: r#"{"tools": [{"inputSchema": {"type": "object", "properties": {"limit": {"type": "integer"}}}}],
        "calls": [
        {"arguments": {"limit": 5}, "text": "ok"}]}"#,
    check: Check::Call(check),
};

fn check(call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
    let Some(root) = tool.map(Tool::input) else { return };
    for (name, text) in call.arguments().filter_map(|(name, value)| Some((name, value.as_str()?))) {
        let Some(schema) = root["properties"].get(name).map(|schema| followed(root, schema)) else {
            continue;
        };
        let branches = COMBINATORS.iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
        let types: Vec<_> =
            branches.map(|branch| followed(root, branch)).chain([schema]).flat_map(types_of).collect();
        let Some(meant) =
            (!types.contains(&"string")).then(|| serde_json::from_str::<Value>(text).ok()).flatten()
        else {
            continue;
        };
        if types.iter().any(|name| is_of_type(&meant, name))
            || (types.is_empty() && (meant.is_object() || meant.is_array()))
        {
            let finding = sink.add(
                child("/inputSchema/properties", name),
                format!("the client sent `{}` as a string", excerpt(name, 60)),
                "give the parameter one plain `type`, or have the server parse such strings",
            );
            finding.detail(excerpt(text, 120));
        }
    }
}
