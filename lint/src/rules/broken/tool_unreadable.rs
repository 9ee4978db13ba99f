use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "tool-unreadable",
    group: Group::Broken,
    severity: Severity::Error,
    summary: "A definition cannot be read.",
    why: "It is not an object, nests over 100 levels, is over 4 MiB, or holds a number or string that \
          common JSON parsers refuse. No other rule looks at it.",
    breaks: "clients that parse the list as a whole lose every tool",
    families: &[],
    bad: r#"{"tools": ["get_time"]}"#,
    good: r#"{"tools": [{"name": "get_time"}]}"#,
    check: Check::Server(check),
};

fn check(context: &Context<'_>, sink: &mut Sink) {
    for (tool, why) in context.server.tools.iter().filter_map(|tool| Some((tool, tool.unreadable.as_ref()?)))
    {
        sink.add(
            "",
            format!("the definition cannot be read: {why}"),
            "make it a plain JSON object of ordinary size",
        )
        .about(&tool.name);
    }
}
