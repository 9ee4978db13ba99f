//! The proxy's own requests, written after the calls that the runs made.

use onrecord_guard::auto::draft::{inline, step, string};
use serde_json::Value;

use super::keys::{Keys, Values};
use super::trace::{Operation, SlotId};

/// The members of a probe, a listing or a recipe's step, each as TOML.
pub(super) type Members = Vec<(&'static str, String)>;

/// One of the operation's calls, with `values` in the place of its keys. `None` if each call had another input
/// whose value only the agent knew.
pub(super) fn like(keys: &Keys<'_>, operation: &Operation, values: &Values) -> Option<Members> {
    let trace = keys.trace;
    let bound: Vec<_> = values.keys().filter_map(|key| keys.input_with(operation, *key)).collect();
    let is_known = |input: &SlotId| {
        let slot = &trace.slots[*input];
        bound.contains(input)
            || (keys.held(*input).is_empty()
                && slot.distinct() == 1
                && !slot.field.selector.starts_with("headers"))
    };
    let calls = operation.calls.iter().copied().filter(|at| {
        bound.iter().all(|input| trace.slots[*input].is_in(*at))
            && operation.inputs.iter().all(|input| !trace.slots[*input].is_in(*at) || is_known(input))
    });
    let call = &trace.calls[calls.min_by_key(|at| trace.calls[*at].inputs.len())?];
    let writer = Writer { keys, operation, values };
    let Some(method) = &operation.method else {
        let (root, arguments) = call.sent.first()?;
        let arguments = if arguments.is_null() { "{}".into() } else { writer.json(root, arguments)? };
        return Some(vec![("tool", string(&operation.name)), ("arguments", arguments)]);
    };
    let [(_, query), (root, body)] = &call.sent[..] else { return None };
    let has_slash =
        operation.name != "/" && operation.calls.iter().all(|at| trace.calls[*at].name.ends_with('/'));
    let target = format!("{}{}{}", writer.path()?, if has_slash { "/" } else { "" }, writer.query(query)?);
    let mut members = vec![("request", string(&format!("{method} {target}")))];
    match body {
        Value::Null => {}
        Value::String(_) => return None,
        body => members.push(("body", writer.json(root, body)?)),
    }
    Some(members)
}

/// A GET of the operation's own path.
pub(super) fn read_of_path(keys: &Keys<'_>, operation: &Operation, values: &Values) -> Option<Members> {
    operation.method.as_ref()?;
    Some(vec![("request", string(&format!("GET {}", Writer { keys, operation, values }.path()?)))])
}

/// One argument of a tool, as TOML, if it is a key in `values` or never varied.
pub(super) fn argument(
    keys: &Keys<'_>,
    operation: &Operation,
    name: &str,
    values: &Values,
) -> Option<String> {
    let sent = |at: &usize| keys.trace.calls[*at].sent.first()?.1.get(name);
    let written = |at| Writer { keys, operation, values }.json(&format!("args{}", step(name)), sent(at)?);
    let first = written(operation.calls.first()?)?;
    operation.calls.iter().all(|at| written(at).as_ref() == Some(&first)).then_some(first)
}

struct Writer<'a> {
    keys: &'a Keys<'a>,
    operation: &'a Operation,
    values: &'a Values,
}

impl Writer<'_> {
    fn template(&self, selector: &str, filter: &str) -> Option<String> {
        let slots = &self.keys.trace.slots;
        let input = *self.operation.inputs.iter().find(|input| slots[**input].field.selector == selector)?;
        let expression = self.keys.held(input).iter().find_map(|key| self.values.get(key))?;
        let root = if slots[input].field.text.starts_with('/') { "/" } else { "" };
        Some(format!("{root}{{{expression}{filter}}}"))
    }

    fn path(&self) -> Option<String> {
        let segment = |part: &str| match part.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((name, ending)) => {
                Some(self.template(&format!("path.{}", name.trim_end_matches('.')), "")? + ending)
            }
            None => Some(encoded(part)),
        };
        Some(self.operation.name.split('/').map(segment).collect::<Option<Vec<_>>>()?.join("/"))
    }

    fn query(&self, query: &Value) -> Option<String> {
        let mut text = String::new();
        for (name, value) in query.as_object().into_iter().flatten() {
            let constant = || value.as_str().and_then(constant).map(encoded);
            let value = self.template(&format!("query{}", step(name)), "").or_else(constant)?;
            text += &format!("{}{}={value}", if text.is_empty() { '?' } else { '&' }, encoded(name));
        }
        Some(text)
    }

    fn json(&self, selector: &str, json: &Value) -> Option<String> {
        Some(match json {
            Value::Object(members) => {
                let members = members.iter().filter(|(_, value)| !value.is_null());
                let members = members.map(|(key, value)| {
                    Some((&**key, self.json(&format!("{selector}{}", step(key)), value)?))
                });
                inline(&members.collect::<Option<Vec<_>>>()?)
            }
            Value::Array(items) => {
                let items = items.iter().map(|item| self.json(&format!("{selector}[*]"), item));
                let mut items = items.collect::<Option<Vec<_>>>()?;
                items.dedup();
                format!("[{}]", items.join(", "))
            }
            Value::String(text) => {
                string(&self.template(selector, "").or_else(|| constant(text).map(Into::into))?)
            }
            Value::Number(number) => {
                self.template(selector, "|number").map_or(number.to_string(), |it| string(&it))
            }
            Value::Bool(truth) => truth.to_string(),
            Value::Null => return None,
        })
    }
}

/// Text that a template can hold as it is.
fn constant(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.contains(['{', '}', '\n']) && !text.contains("[redacted:"))
}

pub(super) fn encoded(text: &str) -> String {
    let encoded: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
    encoded.replace('+', "%20").replace("%3A", ":")
}
