use crate::finding::{Finding, Sink, listed};
use crate::rule::{Check, Context, Group, Rule, Watcher};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "null-field",
    group: Group::Broken,
    severity: Severity::Error,
    summary: "One of the protocol's own fields is null.",
    why: "MCP lets an optional field be left out, and never be null. Null in a tool's data is fine. It is a \
          warning in a file that is no JSON-RPC message, since the program that saved it may have added the null.",
    breaks: "Claude Code and other clients on the TypeScript SDK discard the whole answer",
    families: &[],
    bad: r#"{"name": "get_menu", "annotations": null}"#,
    good: r#"{"name": "get_menu"}"#,
    check: Check::Watch(|| Box::new(Nulls)),
};

struct Nulls;

impl Watcher for Nulls {
    fn start(&mut self, context: &Context<'_>, sink: &mut Sink) {
        let server = context.server;
        let severity = if server.is_copy { Severity::Warning } else { Severity::Error };
        for (method, nulls) in &server.nulls {
            report("", &format!("the answer to `{method}`"), nulls, sink).rate(severity);
        }
        for tool in &server.tools {
            if let Some(first) = tool.nulls.first() {
                let pointer = first.split("/*").next().unwrap_or_default();
                report(pointer, "the definition", &tool.nulls, sink).rate(severity).about(&tool.name);
            }
        }
    }

    fn call(&mut self, call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
        if !call.nulls.is_empty() {
            report("", "a result", &call.nulls, sink);
        }
    }
}

fn report<'a, 's>(
    pointer: &str,
    place: &str,
    nulls: impl IntoIterator<Item = &'a String>,
    sink: &'s mut Sink,
) -> &'s mut Finding {
    sink.add(pointer, format!("{place} has null at {}", listed(nulls)), "leave out a field that has no value")
}
