//! The smallest steps from a server's old settings to its new ones. What no step names keeps its spelling.

use std::mem::discriminant;

use serde_json::Value;

use super::Settings;

pub(super) struct Edit<'a> {
    /// The keys from the server's settings to the table or list that changes.
    pub(super) within: Vec<&'a str>,
    pub(super) step: Step<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Add(&'a str, &'a Value),
    Set(&'a str, &'a Value),
    Rename(&'a str, &'a str),
    Remove(&'a str),
    InsertItem(usize, &'a Value),
    SetItem(usize, &'a Value),
    RemoveItem(usize),
}

pub(super) fn between<'a>(old: &'a Settings, new: &'a Settings) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    in_table(&[], old, new, &mut edits);
    edits
}

fn in_table<'a>(within: &[&'a str], old: &'a Settings, new: &'a Settings, edits: &mut Vec<Edit<'a>>) {
    let edit = |step| Edit { within: within.to_vec(), step };
    let mut gone: Vec<_> = old.iter().filter(|(key, _)| !new.contains_key(*key)).collect();
    let mut come: Vec<_> = new.iter().filter(|(key, _)| !old.contains_key(*key)).collect();
    let mut kept: Vec<_> = old.iter().filter_map(|(key, was)| Some((key, was, new.get(key)?))).collect();
    // A new key takes the place of one that goes, and so keeps its position and comments for the way back.
    let likenesses: [fn(&Value, &Value) -> bool; 3] =
        [|was, is| was == is, |was, is| discriminant(was) == discriminant(is), |_, _| true];
    for is_like in likenesses {
        gone.retain(|&(from, was)| {
            let Some(at) = come.iter().position(|(_, is)| is_like(was, is)) else { return true };
            let (to, is) = come.remove(at);
            edits.push(edit(Step::Rename(from, to)));
            kept.push((to, was, is));
            false
        });
    }
    edits.extend(gone.into_iter().map(|(key, _)| edit(Step::Remove(key))));
    edits.extend(come.into_iter().map(|(key, value)| edit(Step::Add(key, value))));
    for (key, was, is) in kept.into_iter().filter(|(_, was, is)| was != is) {
        let below = [within, &[key.as_str()]].concat();
        match (was, is) {
            (Value::Object(was), Value::Object(is)) => in_table(&below, was, is, edits),
            (Value::Array(was), Value::Array(is)) => {
                edits.extend(in_list(was, is).map(|step| Edit { within: below.clone(), step }));
            }
            _ => edits.push(edit(Step::Set(key, is))),
        }
    }
}

fn in_list<'a>(old: &'a [Value], new: &'a [Value]) -> impl Iterator<Item = Step<'a>> {
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(was, is)| was == is).count();
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
    (0..old.len().max(new.len())).filter_map(move |at| match (old.get(at), new.get(at)) {
        (Some(was), Some(is)) => (was != is).then_some(Step::SetItem(at, is)),
        (None, Some(is)) => Some(Step::InsertItem(at, is)),
        (_, None) => Some(Step::RemoveItem(new.len())),
    })
}
