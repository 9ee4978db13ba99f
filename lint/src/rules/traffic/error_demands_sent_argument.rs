use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::traffic::{folded, is_filled};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "error-demands-sent-argument",
    group: Group::Traffic,
    severity: Severity::Error,
    summary: "An error asks for an argument that the call did send.",
    why: "The server looks for it in another place or spelling than the one that its schema or \
          description led the model to.",
    breaks: "the model sends it again and again, or gives up",
    families: &[],
    bad: r#"{"calls": [
        {"arguments": {"options": {"parentId": 3}}, "text": "Please provide a parentId.", "isError": true}]}"#,
    good: r#"{"calls": [
        {"arguments": {"options": {"parentId": 3}}, "text": "parentId goes at the top level, not in options.", "isError": true}]}"#,
    check: Check::Call(check),
};

/// Each has the argument's name in its one group.
static DEMANDS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let (name, quote) = (r"([A-Za-z_][\w.-]*\w|[A-Za-z])", r#"[\\`'"\[]*"#);
    let filler = r"(?:(?:an?|the|required|property|field|parameter|param|argument|key|value for|positional|keyword)s?:? )*";
    let patterns = [
        format!(
            r"(?i-u)\b(?:provide|specify|supply|missing|requires|must (?:have|include|pass|set)|required (?:property|field|parameter|argument)):? {filler}{quote}{name}"
        ),
        format!(
            r"(?i-u){name}{quote}:? (?:(?:field|parameter|argument|property) )?(?:(?:is|are) (?:an? )?(?:required|missing)|(?:must be|was not|not) (?:provided|specified|given))"
        ),
        format!(r"(?-u){name}(?:\n +Field required|: Required)"),
        format!(r"(?-u)(?:received undefined|Required) at {name}"),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

fn check(call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
    let text = if call.is_error { &*call.text } else { "" };
    let demanded = DEMANDS
        .iter()
        .flat_map(|pattern| pattern.captures_iter(text).take(20))
        .filter_map(|groups| groups.get(1)?.as_str().rsplit('.').next());
    for (name, place) in demanded.filter_map(|name| Some((name, place_of(&call.arguments, &folded(name))?))) {
        let finding = sink.add(
            "",
            format!("the error asks for `{name}`, which was sent as `{}`", excerpt(&place, 80)),
            "accept it there, or say exactly where and how it must be given",
        );
        finding.detail(excerpt(&call.text, 160));
    }
}

/// Where a value stands under this key. In a list it must be in every item, or the error may be about another.
fn place_of(value: &Value, wanted: &str) -> Option<String> {
    match value {
        Value::Object(members) => members.iter().find_map(|(key, member)| match folded(key) == wanted {
            true => is_filled(member).then(|| key.clone()),
            false => place_of(member, wanted).map(|rest| format!("{key}.{rest}")),
        }),
        Value::Array(items) => {
            items.iter().map(|item| place_of(item, wanted)).collect::<Option<Vec<_>>>()?.pop()
        }
        _ => None,
    }
}
