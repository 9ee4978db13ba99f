use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "name-charset",
    group: Group::Clients,
    severity: Severity::Error,
    summary: "A tool's name has something other than letters, digits, `_` and `-`.",
    why: "MCP itself allows a dot, and model providers do not.",
    breaks: "the Anthropic and OpenAI APIs reject it, unless the client renames it",
    families: &[Family::Anthropic, Family::OpenAi],
    bad: r#"{"name": "files.read"}"#,
    good: r#"{"name": "files_read"}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, _: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    let name = tool.definition["name"].as_str().unwrap_or("");
    let message = match name.chars().find(|letter| !letter.is_ascii_alphanumeric() && !"_-".contains(*letter))
    {
        Some(letter) => format!("the name has {letter:?} in it"),
        None if name.is_empty() => "the tool has no name".to_owned(),
        None => return,
    };
    sink.add("/name", message, "use only letters, digits, `_` and `-`");
}
