use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "tool-count",
    group: Group::Wording,
    severity: Severity::Warning,
    summary: "The server has very many tools.",
    why: "It is a note over 40. Models also choose worse among many.",
    breaks: "VS Code takes 128 tools from all servers together, and Cursor has taken 40",
    families: &[],
    bad: r#"{"tools": "<129 tools>"}"#,
    good: r#"{"tools": "<30 tools>"}"#,
    check: Check::Server(check),
};

fn check(context: &Context<'_>, sink: &mut Sink) {
    let count = context.server.tools.len();
    let is_over = context.clients.iter().filter_map(|client| client.tools).any(|limit| count > limit);
    if count > 40 {
        sink.add(
            "",
            format!("the server has {count} tools"),
            "let users switch on sets of tools, or merge those that are alike",
        )
        .rate(if is_over { Severity::Warning } else { Severity::Note });
    }
}
