use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule};
use crate::traffic::{folded, is_filled};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "pagination-contradiction",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A page says that it is the last, beside a sign that it is not.",
    why: "The signs are a cursor, a next offset and a larger total. A full page with no sign either \
          way is a note.",
    breaks: "the model stops early, and reports a part as the whole",
    families: &[],
    bad: r#"{"calls": [{"text": {"items": [1], "truncated": false, "next_cursor": "b"}}]}"#,
    good: r#"{"calls": [{"text": {"items": [1], "truncated": true, "next_cursor": "b"}}]}"#,
    check: Check::Call(check),
};

const FLAGS: [&str; 8] = [
    "truncated",
    "istruncated",
    "hasmore",
    "more",
    "hasnext",
    "hasnextpage",
    "hasmoreresults",
    "moreavailable",
];
const NEXT: [&str; 9] = [
    "next",
    "nextcursor",
    "nextoffset",
    "nextpage",
    "nextpagetoken",
    "nexttoken",
    "nextlink",
    "nexturl",
    "continuationtoken",
];
const TOTALS: [&str; 4] = ["total", "totalcount", "totalitems", "totalresults"];
const SIZES: [&str; 6] = ["limit", "pagesize", "perpage", "maxresults", "count", "first"];
const POSITIONS: [&str; 9] =
    ["offset", "skip", "start", "page", "cursor", "after", "pagetoken", "startcursor", "startingafter"];

fn check(call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
    if call.is_error {
        return;
    }
    let Some(data) = call.data() else { return };
    // The signs may stand beside the items, or in an object such as `pagination`.
    let objects = data
        .as_object()
        .into_iter()
        .flat_map(|top| std::iter::once(top).chain(top.values().filter_map(Value::as_object)));
    let members: Vec<_> = objects.flatten().map(|(key, value)| (folded(key), key, value)).collect();
    let find = |names: &[&str], is_so: &dyn Fn(&Value) -> bool| {
        members
            .iter()
            .find(|(folded, _, value)| names.contains(&&**folded) && is_so(value))
            .map(|(_, key, value)| (*key, *value))
    };
    let asked = |names: &[&str]| {
        call.arguments().find(|(key, _)| names.contains(&&*folded(key))).map(|(_, value)| value)
    };
    let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    let length = members
        .iter()
        .map(|(.., value)| *value)
        .chain([data])
        .filter_map(Value::as_array)
        .map(|items| items.len() as u64)
        .max();

    let start = match asked(&POSITIONS).or(find(&POSITIONS[..4], &is_filled).map(|(_, value)| value)) {
        None => Some(0),
        Some(_) => asked(&POSITIONS[..3])
            .or(find(&POSITIONS[..3], &is_filled).map(|(_, value)| value))
            .and_then(number),
    };
    let is_larger = |total: &Value| {
        number(total)
            .zip(start.zip(length))
            .is_some_and(|(total, (start, length))| total > start.saturating_add(length))
    };
    let goes_on = find(&NEXT, &|next| is_filled(next) && *next != false && *next != 0 && *next != -1)
        .or_else(|| find(&TOTALS, &is_larger));
    let says_more = find(&FLAGS, &|flag| *flag == true).is_some();
    if let (Some((flag, _)), Some((sign, value)), false) =
        (find(&FLAGS, &|flag| *flag == false), goes_on, says_more)
    {
        let finding = sink.add(
            "",
            format!("`{flag}` is false, and `{sign}` says that there is more"),
            "work out both from the same fact",
        );
        finding.detail(format!("`{sign}` is {}", excerpt(&value.to_string(), 60)));
    } else if length > Some(1)
        && length == asked(&SIZES).and_then(number)
        && call.method.is_none()
        && [&FLAGS[..], &NEXT, &TOTALS, &["cursor"]].iter().all(|names| find(names, &|_| true).is_none())
    {
        sink.add("", "a full page does not say whether there is more", "add `has_more`, a cursor or a total")
            .rate(Severity::Note);
    }
}
