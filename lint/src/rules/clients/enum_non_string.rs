use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;
use crate::{Family, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "enum-non-string",
    group: Group::Clients,
    severity: Severity::Warning,
    summary: "`enum` has numbers or booleans.",
    why: "Gemini takes only strings there. Quoting the members without changing the type makes every \
          value invalid.",
    breaks: "Gemini, where the client uses its OpenAPI subset",
    families: &[Family::Gemini],
    bad: r#"{"type": "integer", "enum": [1, 2, 3]}"#,
    good: r#"{"type": "integer", "minimum": 1, "maximum": 3}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    if node.schema["enum"]
        .as_array()
        .is_some_and(|members| members.iter().any(|member| member.is_number() || member.is_boolean()))
    {
        sink.add(
            node.at("enum"),
            format!("the `enum` of {} has members that are not strings", node.title()),
            "use `minimum` and `maximum`, or make both the type and the members strings",
        );
    }
}
