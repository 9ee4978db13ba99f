use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "output-dialect",
    group: Group::Clients,
    severity: Severity::Note,
    summary: "`outputSchema` declares draft 7 or older.",
    why: "Clients need support only 2020-12, which is the default when `$schema` is left out. It is a note, since the \
          TypeScript SDK adds this by itself.",
    breaks: "Claude Desktop was reported to refuse such tools' calls in August and September 2026",
    families: &[Family::Anthropic],
    bad: r#"{"outputSchema": {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}}"#,
    good: r#"{"outputSchema": {"type": "object"}}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, _: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    if tool
        .output()
        .and_then(|schema| schema["$schema"].as_str())
        .is_some_and(|dialect| dialect.contains("draft-0"))
    {
        sink.add(
            "/outputSchema/$schema",
            "the output schema declares an old dialect",
            "leave `$schema` out, or generate the schema for 2020-12",
        );
    }
}
