use serde_json::Value;

use crate::Severity;
use crate::finding::{Sink, listed};
use crate::rule::{Check, Group, Rule};
use crate::schema::{Node, is_of_type};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "enum-type-mismatch",
    group: Group::AnySchema,
    severity: Severity::Error,
    summary: "A member of `enum` or `const` is not of the declared type.",
    why: "A value must satisfy both keywords, so such a member can never be sent. It is an error where \
          no member fits, since then no value is valid.",
    breaks: "any validator",
    families: &[],
    bad: r#"{"type": "boolean", "enum": ["true", "false"]}"#,
    good: r#"{"type": "boolean"}"#,
    check: Check::Node(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    let (types, Some((keyword, members))) = (node.types(), node.choices()) else { return };
    let misfits: Vec<_> = members
        .iter()
        .filter(|member| !types.iter().any(|name| is_of_type(member, name)))
        .map(Value::to_string)
        .collect();
    if types.is_empty() || misfits.is_empty() {
        return;
    }
    let (title, kind, none_fits) = (node.title(), types.join(" or "), misfits.len() == members.len());
    let message = if none_fits {
        format!(
            "no value is valid for {title}: its type is {kind}, and its `{keyword}` has only {}",
            listed(&misfits)
        )
    } else {
        format!("{} can never be sent for {title}, whose type is {kind}", listed(&misfits))
    };
    sink.add(
        node.at(keyword),
        message,
        format!("write the members as {kind} values, change `type`, or drop `{keyword}`"),
    )
    .rate(if none_fits { Severity::Error } else { Severity::Warning });
}
