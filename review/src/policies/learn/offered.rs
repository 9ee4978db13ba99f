//! Reads that the runs did not make, and that the tool list or a like route offers.

use onrecord_guard::auto::draft::{inline, key_in, string};
use onrecord_guard::words::{self, Class, Verb};
use serde_json::Value;

use super::keys::{KeyId, Keys, Values};
use super::names;
use super::requests::{self, Members};
use super::trace::{Operation, SlotId};

/// A read of one thing, for the input with which a write names it.
pub(super) fn probe(keys: &Keys<'_>, key: KeyId, input: SlotId, values: &Values) -> Option<Members> {
    let (slot, write) = (&keys.trace.slots[input], keys.trace.operation(input));
    if slot.is_path() {
        // With no body it may be an action, and some servers do those at a GET too.
        let has_body =
            write.inputs.iter().any(|input| keys.trace.slots[*input].field.selector.starts_with("body"));
        let is_its_path = has_body
            || keys.sources.contains_key(&input)
            || !matches!(write.method.as_deref(), Some("POST" | "PUT"));
        return requests::read_of_path(keys, write, values).filter(|_| is_its_path);
    }
    if write.method.is_some() {
        return like_route(keys, write, &slot.field.name, values.get(&key)?).filter(|_| values.len() == 1);
    }
    let mut tools = reads_named_after(keys, key).filter(|(name, _)| !is_listing(name));
    tools.find_map(|(name, required)| {
        call(keys, write, name, &required, values).filter(|_| required.contains(&&*slot.field.name))
    })
}

/// A listing of the things that a write creates. Nothing shows the shape of its answer, so the guard is to find the keys.
pub(super) fn listing(keys: &Keys<'_>, key: KeyId, source: SlotId) -> Option<Members> {
    let create = keys.trace.operation(source);
    let scope = keys.scope(create, key);
    let mut members = if create.is_collection() {
        requests::read_of_path(keys, create, &scope)?
    } else {
        let mut tools = reads_named_after(keys, key).filter(|(name, _)| is_listing(name));
        tools.find_map(|(name, required)| call(keys, create, name, &required, &scope))?
    };
    let first = &keys.trace.slots[*keys.all[key].sources.first()?];
    let field = if first.is_input { &first.field.name } else { "" };
    let listed = key_in("result", &create.noun().unwrap_or_default(), field);
    members.push(("finds", string(&keys.resource(key, &listed, &scope)?)));
    Some(members)
}

/// `GET /models/get?name=` for `POST /models/create`, where the runs read another kind of thing in that way.
fn like_route(keys: &Keys<'_>, write: &Operation, field: &str, expression: &str) -> Option<Members> {
    let (noun, verb) = write.name.rsplit_once('/')?;
    let base = |route: &'_ str| route.rsplit_once('/').map(|(base, _)| base.to_owned());
    let is_verb = matches!(words::verb(verb), Some(Verb::Create | Verb::Add | Verb::Delete | Verb::Change));
    let read_verb = keys.trace.reads().filter(|_| is_verb && !noun.contains('{')).find_map(|read| {
        let (other, verb) = read.name.rsplit_once('/')?;
        let [input] = read.inputs[..] else { return None };
        let is_by_key = read.method.as_deref() == Some("GET") && !keys.held(input).is_empty();
        (is_by_key && words::is(Class::Read, verb) && base(other) == base(noun)).then_some(verb)
    })?;
    let request = format!("GET {noun}/{read_verb}?{}={{{expression}}}", requests::encoded(field));
    Some(vec![("request", string(&request))])
}

fn is_listing(tool: &str) -> bool {
    words::any(Class::Listing, &words::split(tool))
}

/// Each with its required arguments. A search is none.
fn reads_named_after<'a>(keys: &'a Keys<'_>, key: KeyId) -> impl Iterator<Item = (&'a str, Vec<&'a str>)> {
    keys.trace.read_tools.iter().filter_map(move |tool| {
        let name = tool["name"].as_str()?;
        let required = tool["inputSchema"]["required"].as_array().into_iter().flatten();
        let required: Vec<_> = required.filter_map(Value::as_str).collect();
        let is_search = required.iter().any(|argument| words::is(Class::Filter, argument));
        (keys.is_called(key, &names::noun(name)?) && !is_search).then_some((name, required))
    })
}

/// A call of `tool` with those of the write's arguments that have the same names.
fn call(
    keys: &Keys<'_>,
    write: &Operation,
    tool: &str,
    required: &[&str],
    values: &Values,
) -> Option<Members> {
    let arguments = required.iter().map(|name| Some((*name, requests::argument(keys, write, name, values)?)));
    Some(vec![("tool", string(tool)), ("arguments", inline(&arguments.collect::<Option<Vec<_>>>()?))])
}
