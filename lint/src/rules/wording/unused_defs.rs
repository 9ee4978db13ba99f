use crate::finding::{Sink, listed};
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::size::unused_definitions;
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "unused-defs",
    group: Group::Wording,
    severity: Severity::Warning,
    summary: "A schema has definitions that nothing refers to.",
    why: "Generators often copy a whole API's definitions into each tool.",
    breaks: "every client pays for them on every turn",
    families: &[],
    bad: r#"{"inputSchema": {"type": "object", "properties": {}, "$defs": {"User": {"type": "string"}}}}"#,
    good: r#"{"inputSchema": {"type": "object", "properties": {}}}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, nodes: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    let unused = unused_definitions(tool, nodes);
    let Some((section, _)) = unused.first().and_then(|(pointer, _)| pointer.rsplit_once('/')) else { return };
    let bytes: usize = unused.iter().map(|(_, bytes)| bytes).sum();
    let finding = sink.add(
        section,
        format!("{bytes} of its {} bytes are definitions that nothing refers to", tool.bytes),
        "keep only the definitions that this schema uses",
    );
    finding.detail(format!(
        "unused: {}",
        listed(unused.iter().filter_map(|(pointer, _)| pointer.rsplit('/').next()))
    ));
}
