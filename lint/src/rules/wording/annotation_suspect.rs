use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Context, Group, Rule};
use crate::rules::words::{CHANGES, READS, words_of};
use crate::schema::Node;
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "annotation-suspect",
    group: Group::Wording,
    severity: Severity::Note,
    summary: "A tool's hints are missing, or disagree with its name or arguments.",
    why: r#"A client may run a "read-only" tool without asking, and asks about every tool that has no hints."#,
    breaks: "approval prompts and guards go by these hints",
    families: &[],
    bad: r#"{"name": "update_user", "annotations": {"destructiveHint": false}}"#,
    good: r#"{"name": "update_user", "annotations": {"destructiveHint": true}}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, _: &[Node<'_>], _: &Context<'_>, sink: &mut Sink) {
    let hint = |name: &str| tool.definition["annotations"][name].as_bool();
    let words = words_of(&tool.name);
    let verb = words.iter().find(|word| READS.contains(&&***word) || CHANGES.contains(&&***word));
    let (reads, changes) = (
        verb.is_some_and(|verb| READS.contains(&&**verb)),
        verb.is_some_and(|verb| CHANGES.contains(&&**verb)),
    );
    let is_output_path = |(name, schema): &(&String, &Value)| {
        let text = format!("{name} {}", schema["description"]).to_lowercase();
        ["path", "file"].iter().any(|word| name.to_lowercase().contains(word))
            && ["save", "write", "output"].iter().any(|word| text.contains(word))
    };
    let output_path = tool.input()["properties"].as_object().into_iter().flatten().find(is_output_path);
    let (keyword, message) = match (hint("readOnlyHint"), hint("destructiveHint"), output_path) {
        (None, None, _) => ("", "it does not say whether it is read-only or destructive".to_owned()),
        (Some(true), _, Some((name, _))) => (
            "/readOnlyHint",
            format!("it is marked read-only, and `{}` names a file to write", excerpt(name, 60)),
        ),
        (Some(true), ..) if changes => {
            ("/readOnlyHint", "it is marked read-only, and is named like a change".to_owned())
        }
        (_, Some(false), _) if changes => {
            ("/destructiveHint", "it is marked as only adding, and is named like a change".to_owned())
        }
        (None | Some(false), Some(true), _) if reads => {
            ("/destructiveHint", "it is marked destructive, and is named like a read".to_owned())
        }
        _ => return,
    };
    sink.add(format!("/annotations{keyword}"), message, "set `readOnlyHint` if it changes nothing, and `destructiveHint: false` only if it does nothing but add");
}
