//! Whether an answer says anything, once its layout and its envelope are set aside.

use serde_json::Value;

use crate::Exchange;
use crate::rules::words::words_of;
use crate::traffic::folded;

/// How languages print the lack of a value.
const NO_VALUE: [&str; 7] = ["null", "None", "undefined", "nil", "<nil>", "NULL", "[object Object]"];
/// Members that tell of the call, and not of what it found.
const ENVELOPE: [&str; 8] = ["success", "ok", "status", "code", "error", "errors", "warnings", "meta"];
/// Names that any content may have.
const WRAPPERS: [&str; 6] = ["result", "results", "data", "items", "value", "content"];
/// A word of a member that counts or pages a list.
const PAGING: [&str; 9] = ["count", "total", "page", "limit", "offset", "more", "next", "cursor", "size"];

pub(super) fn says_nothing(call: &Exchange) -> bool {
    let is_void = |data: &Value| is_void(data, &call.arguments);
    let in_text = match serde_json::from_str(&call.text) {
        Ok(data) => is_void(&data),
        Err(_) => is_only_layout(&call.text),
    };
    in_text && !call.has_other_content && call.structured.as_ref().is_none_or(is_void)
}

/// `{"comments": []}` and `{"total": 0}` say what there is none of.
pub(super) fn names_what_is_absent(data: &Value) -> bool {
    data.as_object().into_iter().flatten().any(|(name, value)| match value {
        _ if ENVELOPE.contains(&&**name) => false,
        Value::Array(_) => !WRAPPERS.contains(&&**name),
        Value::Object(_) => names_what_is_absent(value),
        _ => value == 0,
    })
}

/// `"running"` does, and `"ok"` does not.
fn tells_a_state(value: &Value) -> bool {
    value.as_str().is_some_and(|state| !matches!(&*state.to_lowercase(), "" | "ok" | "success"))
}

/// It has a place for content, with none in it. What repeats an argument is no content.
fn is_void(data: &Value, arguments: &Value) -> bool {
    match data {
        Value::Null => true,
        Value::String(text) => is_only_layout(text),
        Value::Array(items) => items.iter().all(|item| is_void(item, arguments)),
        Value::Object(members) => {
            let has_list = members.values().any(Value::is_array);
            let is_aside = |name: &str, value: &Value| {
                let is_paging = has_list && words_of(name).iter().any(|word| PAGING.contains(&&**word));
                let is_echo =
                    arguments.as_object().is_some_and(|sent| sent.values().any(|sent| sent == value));
                (ENVELOPE.contains(&&*folded(name)) && !tells_a_state(value))
                    || (!value.is_array() && (is_paging || is_echo))
            };
            let mut content = members.iter().filter(|(name, value)| !is_aside(name, value)).peekable();
            members.is_empty()
                || (content.peek().is_some() && content.all(|(_, value)| is_void(value, arguments)))
        }
        _ => false,
    }
}

/// Headings, labels, rules, fences, tags and a table's head, with nothing under them.
fn is_only_layout(text: &str) -> bool {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_rule = |line: &str| line.len() > 2 && line.chars().all(|mark| "-=_*|: ".contains(mark));
    lines.iter().enumerate().all(|(at, line)| {
        let is_underlined = lines.get(at + 1).is_some_and(|next| is_rule(next));
        let is_title = line.trim_start_matches('#').starts_with(' ')
            || (is_underlined && at == 0)
            || (is_underlined && line.starts_with('|'))
            || line.trim_end_matches('*').ends_with([':', '：']);
        let is_fence =
            line.starts_with("```") && line.trim_start_matches('`').chars().all(char::is_alphanumeric);
        let is_placeholder = NO_VALUE.contains(line) || matches!(*line, "[]" | "{}");
        is_rule(line) || is_only_tags(line) || is_fence || is_placeholder || (is_title && !says_none(line))
    })
}

/// `<page></page>`. A tag with attributes says something.
fn is_only_tags(line: &str) -> bool {
    let is_tag = |part: &str| {
        let name = part.trim_start().strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        name.is_some_and(|name| {
            name.trim_matches('/').chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        })
    };
    line.split_inclusive('>').all(is_tag)
}

/// "## No matches" and "Found 0 rows:" are answers.
fn says_none(title: &str) -> bool {
    words_of(title).iter().any(|word| matches!(&**word, "no" | "not" | "none" | "nothing" | "empty" | "0"))
}
