//! Codex's TOML.

use anyhow::{Result, anyhow};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Key, RawString, TableLike};

use super::edit::{Edit, Step};

pub(super) fn read(text: &str) -> Result<Value> {
    // The parser's own report quotes the line, which may hold a secret.
    let document = text.parse::<DocumentMut>().map_err(|fault| {
        let before = fault.span().and_then(|span| text.get(..span.start)).unwrap_or(text);
        anyhow!("line {}: {}", before.matches('\n').count() + 1, fault.message())
    })?;
    Ok(to_json(&document.into_table().into_inline_table().into()))
}

/// `keys` lead to a server's settings.
pub(super) fn apply(text: &str, keys: &[String], edits: &[Edit<'_>]) -> Option<String> {
    let mut document = text.parse::<DocumentMut>().ok()?;
    for edit in edits {
        let mut keys = keys.iter().map(String::as_str).chain(edit.within.iter().copied());
        let item =
            keys.try_fold(document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key))?;
        // The space before an inline table's `}` belongs to whichever value is last.
        let padding = swap_padding(item, RawString::from(""));
        take(item, edit.step)?;
        padding.and_then(|padding| swap_padding(item, padding));
    }
    Some(document.to_string())
}

fn take(item: &mut Item, step: Step<'_>) -> Option<()> {
    match step {
        Step::Add(key, value) => _ = item.as_table_like_mut()?.insert(key, from_json(value).into()),
        Step::Set(key, value) => match item.as_table_like_mut()?.get_mut(key)? {
            Item::Value(old) => replace(old, value),
            table => *table = from_json(value).into(),
        },
        Step::Rename(from, to) => rename(item.as_table_like_mut()?, from, to),
        Step::Remove(key) => _ = item.as_table_like_mut()?.remove(key),
        Step::InsertItem(at, value) => insert(item.as_array_mut()?, at, value),
        Step::SetItem(at, value) => replace(item.as_array_mut()?.get_mut(at)?, value),
        Step::RemoveItem(at) => remove(item.as_array_mut()?, at),
    }
    Some(())
}

fn swap_padding(item: &mut Item, padding: RawString) -> Option<RawString> {
    let (_, last) = item.as_inline_table_mut()?.iter_mut().last()?;
    let old = last.decor().suffix().cloned().unwrap_or_else(|| " ".into());
    last.decor_mut().set_suffix(padding);
    Some(old)
}

/// A string keeps its kind of quotes where it can.
fn replace(old: &mut toml_edit::Value, value: &Value) {
    let is_literal = old.clone().decorated("", "").to_string().starts_with('\'');
    let literal = value.as_str().filter(|text| is_literal && !text.contains('\''));
    let mut new =
        literal.and_then(|text| format!("'{text}'").parse().ok()).unwrap_or_else(|| from_json(value));
    *new.decor_mut() = old.decor().clone();
    *old = new;
}

fn rename(table: &mut dyn TableLike, from: &str, to: &str) {
    let members = table.iter().filter_map(|(name, item)| Some((table.key(name)?.clone(), item.clone())));
    let members: Vec<_> = members.collect();
    table.clear();
    for (key, item) in members {
        let key =
            if key.get() == from { Key::new(to).with_leaf_decor(key.leaf_decor().clone()) } else { key };
        table.entry_format(&key).or_insert(item);
    }
}

fn insert(list: &mut Array, at: usize, value: &Value) {
    let neighbour = prefix_of(list, at.min(list.len().saturating_sub(1)));
    let prefix = match neighbour.rsplit_once('\n') {
        Some((_, indent)) => format!("\n{indent}"),
        None if at == 0 => {
            list.get_mut(0).into_iter().for_each(|first| first.decor_mut().set_prefix(" "));
            neighbour
        }
        None => " ".into(),
    };
    list.insert_formatted(at, from_json(value).decorated(prefix, ""));
}

/// A comment in front of the item passes to the next one.
fn remove(list: &mut Array, at: usize) {
    let (own, next) = (prefix_of(list, at), prefix_of(list, at + 1));
    list.remove(at);
    let prefix = match own.rsplit_once('\n') {
        Some((comments, _)) if next.contains('\n') => format!("{comments}{next}"),
        None if next.contains('\n') => next,
        _ => own,
    };
    list.get_mut(at).into_iter().for_each(|item| item.decor_mut().set_prefix(&prefix));
}

fn prefix_of(list: &Array, at: usize) -> String {
    list.get(at).and_then(|item| item.decor().prefix()?.as_str()).unwrap_or_default().to_owned()
}

fn to_json(value: &toml_edit::Value) -> Value {
    use toml_edit::Value::*;
    match value {
        String(text) => text.value().as_str().into(),
        Integer(number) => (*number.value()).into(),
        Float(number) => (*number.value()).into(),
        Boolean(flag) => (*flag.value()).into(),
        Datetime(time) => time.value().to_string().into(),
        Array(items) => items.iter().map(to_json).collect(),
        InlineTable(table) => table.iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}

/// All that is ever written is made of strings.
fn from_json(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => Array::from_iter(items.iter().map(from_json)).into(),
        Value::Object(table) => {
            InlineTable::from_iter(table.iter().map(|(key, value)| (key, from_json(value)))).into()
        }
        _ => value.as_str().unwrap_or_default().into(),
    }
}
