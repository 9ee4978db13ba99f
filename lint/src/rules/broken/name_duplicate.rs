use std::collections::HashSet;

use crate::Severity;
use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Context, Group, Rule};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "name-duplicate",
    group: Group::Broken,
    severity: Severity::Error,
    summary: "Two tools have the same name.",
    why: "A call cannot say which of them it means.",
    breaks: "the Anthropic API fails the whole request",
    families: &[],
    bad: r#"{"tools": [{"name": "search"}, {"name": "search"}]}"#,
    good: r#"{"tools": [{"name": "search_code"}, {"name": "search_docs"}]}"#,
    check: Check::Server(check),
};

fn check(context: &Context<'_>, sink: &mut Sink) {
    let mut seen = HashSet::new();
    for tool in context.server.tools.iter().filter(|tool| !seen.insert(&tool.name)) {
        sink.add(
            "/name",
            format!("there is another tool named `{}`", excerpt(&tool.name, 130)),
            "rename one of them",
        )
        .about(&tool.name);
    }
}
