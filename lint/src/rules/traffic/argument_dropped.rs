use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule, Watcher};
use crate::schema::COMBINATORS;
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "argument-dropped",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "An argument that the schema does not declare was accepted in silence.",
    why: "The case is stronger when the result equals that of the same call without it, or echoes \
          another value.",
    breaks: "the model believes that its filter or setting took effect",
    families: &[],
    bad: r#"{"tools": [{"inputSchema": {"type": "object", "properties": {"limit": {"type": "integer"}}}}],
        "calls": [
        {"arguments": {"max": 1}, "text": "[1, 2, 3]"}]}"#,
    good: r#"{"tools": [{"inputSchema": {"type": "object", "properties": {"limit": {"type": "integer"}}}}],
        "calls": [
        {"arguments": {"max": 1}, "text": "Unknown argument max; use limit", "isError": true}]}"#,
    check: Check::Watch(|| Box::<State>::default()),
};

/// For each call with only declared arguments, a hash of its result.
#[derive(Default)]
struct State(HashMap<u64, u64>);

const REMEMBERED: usize = 10_000;

impl Watcher for State {
    fn call(&mut self, call: &Exchange, tool: Option<&Tool>, sink: &mut Sink) {
        if call.is_error {
            return;
        }
        let Some(schema) = tool.map(Tool::input) else { return };
        let is_open = schema.get("additionalProperties").is_some_and(|others| others != false)
            || ["patternProperties", "$ref"]
                .into_iter()
                .chain(COMBINATORS)
                .any(|keyword| schema.get(keyword).is_some());
        if is_open {
            return;
        }
        let (declared, undeclared): (BTreeMap<_, _>, BTreeMap<_, _>) =
            call.arguments().partition(|(name, _)| schema["properties"].get(name).is_some());
        let (question, answer) =
            (self.0.hasher().hash_one((&call.name, &declared)), self.0.hasher().hash_one(&call.text));
        if undeclared.is_empty() && self.0.len() < REMEMBERED {
            self.0.insert(question, answer);
        }
        for (name, value) in undeclared {
            let finding = sink.add(
                "/inputSchema/properties",
                format!("`{}` is not declared, and was accepted", excerpt(name, 60)),
                "reject unknown arguments and name the known ones, or declare this one",
            );
            if self.0.get(&question) == Some(&answer) {
                finding.detail("the result is the same as without it");
            }
            if let Some(echo) = call.data().and_then(|data| data.get(name)).filter(|echo| *echo != value) {
                finding.detail(format!(
                    "{} was sent, and the result has {}",
                    excerpt(&value.to_string(), 60),
                    excerpt(&echo.to_string(), 60)
                ));
            }
        }
    }
}
