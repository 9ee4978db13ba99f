use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "root-not-object",
    group: Group::Broken,
    severity: Severity::Error,
    summary: r#"`inputSchema` is missing, or lacks `"type": "object"`."#,
    why: "The protocol demands that type at the root. A `$ref` or a union in its place does not count, \
          even if it leads to an object.",
    breaks: "the TypeScript SDK drops the whole list, and VS Code empties the schema",
    families: &[],
    bad: r#"{"inputSchema": {"properties": {}}}"#,
    good: r#"{"inputSchema": {"type": "object", "properties": {}}}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, _: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    let (pointer, message) = match tool.input().get("type") {
        Some(kind) if kind == "object" => return,
        Some(kind) => {
            ("/inputSchema/type", format!("the input schema has type {}", excerpt(&kind.to_string(), 60)))
        }
        None if tool.input().is_object() => ("/inputSchema", "the input schema has no type".to_owned()),
        None => ("/inputSchema", "the tool has no input schema".to_owned()),
    };
    sink.add(
        pointer,
        message,
        r#"give it "type": "object" and its `properties` at the root; with no arguments, "properties": {}"#,
    );
}
