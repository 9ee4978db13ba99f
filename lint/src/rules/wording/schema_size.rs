use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "schema-size",
    group: Group::Wording,
    severity: Severity::Warning,
    summary: "An input schema is over 5,000 bytes.",
    why: "The model then sees parameters with no explanation.",
    breaks: "Codex strips its descriptions, then its definitions and depth",
    families: &[],
    bad: r#"{"type": "string", "description": "<5100 characters>"}"#,
    good: r#"{"type": "string", "description": "<500 characters>"}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, _: &[Node<'_>], context: &Context<'_>, sink: &mut Sink) {
    let Some(limit) = context
        .clients
        .iter()
        .filter_map(|client| client.schema_bytes)
        .min()
        .filter(|limit| tool.bytes > *limit)
    else {
        return;
    };
    let bytes = tool.input().to_string().len();
    if bytes > limit {
        sink.add(
            "/inputSchema",
            format!("the input schema has {bytes} bytes, and is kept whole only up to {limit}"),
            "shorten the descriptions, drop unused definitions, or split the tool",
        );
    }
}
