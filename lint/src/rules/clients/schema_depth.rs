use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "schema-depth",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "An input schema nests more than 10 levels deep.",
    why: "The root is one level, and so is each step into a property, an array's items, a branch of a union \
          or a definition. A `$ref` is not followed.",
    breaks: "Meta's API fails the whole request, and so does Gemini's at a depth that it does not state",
    families: &[],
    bad: r#"{"type": "array", "items": {"items": {"items": {"items": {"items":
        {"items": {"items": {"items": {"items": {"type": "string"}}}}}}}}}}"#,
    good: r#"{"type": "array", "items": {"type": "string"}}"#,
    check: Check::Tool(check),
};

fn check(_: &Tool, nodes: &[Node<'_>], context: &Context<'_>, sink: &mut Sink) {
    let Some(limit) = context.clients.iter().filter_map(|client| client.schema_levels).min() else { return };
    let Some(root) = nodes.iter().find(|node| node.is_input_root()) else { return };
    let (levels, pointer) = root.deepest();
    if levels > limit {
        sink.add(
            pointer,
            format!("the input schema has {levels} levels, and some providers take {limit}"),
            "flatten it, or move the inner parts into `$defs`",
        );
    }
}
