use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "name-leading-digit",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "A tool's name starts with a digit.",
    why: "A client that puts the server's name before it, as Gemini CLI does, hides the fault.",
    breaks: "the Gemini API fails the whole request",
    families: &[Family::Gemini],
    bad: r#"{"name": "3d_render"}"#,
    good: r#"{"name": "render_3d"}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, _: &[Node<'_>], context: &Context<'_>, sink: &mut Sink) {
    if tool.name.starts_with(|first: char| first.is_ascii_digit())
        && context.clients.iter().any(|client| client.refuses_leading_digit)
    {
        sink.add("/name", "the name starts with a digit", "start it with a letter");
    }
}
