//! The kinds of keys in the runs, which slots hold them, and the resources that they stand for.

use std::collections::{BTreeMap, HashMap};

use onrecord_guard::words;

use super::flow::{self, Links, Sources};
use super::made::keys_made_by;
use super::trace::{At, Operation, SlotId, Trace};
use super::{groups, names};

pub(super) type KeyId = usize;

/// One set of names for one kind of thing. A thing with an id and a name has two.
pub(super) struct Key {
    /// The segment before it in a resource.
    pub(super) label: String,
    /// Where new ones appear.
    pub(super) sources: Vec<SlotId>,
    /// The key of what it is only ever named together with.
    pub(super) parent: Option<KeyId>,
    /// Whether it is a path, with others below it.
    pub(super) is_tree: bool,
}

pub(super) struct Keys<'a> {
    pub(super) trace: &'a Trace,
    pub(super) all: Vec<Key>,
    pub(super) sources: Sources,
    /// For each operation, the slots with the keys of what it makes, the main one first.
    pub(super) made: Vec<Vec<SlotId>>,
    /// Several where a slot takes any of a thing's keys.
    held: HashMap<SlotId, Vec<KeyId>>,
    /// Keys that the runs do not tell from the one that a slot is taken to hold.
    rivals: HashMap<SlotId, Vec<KeyId>>,
}

impl<'a> Keys<'a> {
    pub(super) fn of(trace: &'a Trace) -> Self {
        let candidates = flow::candidates(trace);
        let links = flow::links(trace, &candidates);
        let mut made: Vec<_> =
            trace.operations.iter().map(|one| keys_made_by(trace, one, &candidates, &links)).collect();
        let of = |made: &[Vec<SlotId>]| -> Sources {
            made.iter().flatten().map(|slot| (*slot, candidates[slot].clone())).collect()
        };
        let sources = of(&made);
        let links = flow::links(trace, &sources);
        // A name that a rename or a copy gives may never come back, and could be another's all the same.
        for id in candidates.keys().filter(|id| trace.slots[**id].is_input && !links.contains_key(id)) {
            let operation = trace.slots[*id].operation;
            if made[operation].is_empty()
                && groups::kind_of_new_name(trace, *id, &sources, &links, &made).is_some()
            {
                made[operation].push(*id);
            }
        }
        let sources = of(&made);
        let all = labelled(trace, groups::of(trace, &sources, &links, &made));
        let mut keys = Self { trace, all, sources, made, held: HashMap::new(), rivals: HashMap::new() };
        keys.fill_slots(&links);
        for key in 0..keys.all.len() {
            let has_path = |slot: SlotId| {
                let slot = &trace.slots[slot];
                let texts = || slot.values.iter().map(|(_, value)| value).chain([&slot.field.text]);
                texts().any(|text| text.contains('/')) && !texts().any(|text| text.contains("//"))
            };
            let is_tree = keys.slots_with(key).any(has_path);
            (keys.all[key].is_tree, keys.all[key].parent) = (is_tree, keys.find_parent(key));
        }
        keys
    }

    pub(super) fn held(&self, slot: SlotId) -> &[KeyId] {
        self.held.get(&slot).map_or(&[], Vec::as_slice)
    }

    pub(super) fn rivals(&self, slot: SlotId) -> &[KeyId] {
        self.rivals.get(&slot).map_or(&[], Vec::as_slice)
    }

    pub(super) fn key_in(&self, slot: SlotId) -> Option<KeyId> {
        self.held(slot).first().copied()
    }

    pub(super) fn slots_with(&self, key: KeyId) -> impl Iterator<Item = SlotId> {
        (0..self.trace.slots.len()).filter(move |slot| self.held(*slot).contains(&key))
    }

    pub(super) fn input_with(&self, operation: &Operation, key: KeyId) -> Option<SlotId> {
        operation.inputs.iter().copied().find(|input| self.held(*input).contains(&key))
    }

    /// The nearest first.
    pub(super) fn ancestors(&self, key: KeyId) -> impl Iterator<Item = KeyId> {
        std::iter::successors(self.all[key].parent, |key| self.all[*key].parent)
    }

    /// The other keys of its things.
    pub(super) fn siblings(&self, key: KeyId) -> impl Iterator<Item = KeyId> {
        let made =
            self.all[key].sources.iter().flat_map(|slot| &self.made[self.trace.slots[*slot].operation]);
        made.filter_map(|slot| self.key_in(*slot)).filter(move |other| *other != key)
    }

    /// The calls before `at` in which the value was a new key of this kind.
    pub(super) fn births(&self, key: KeyId, at: At, value: &str) -> impl Iterator<Item = At> {
        let births = flow::births(self.trace, &self.sources, at, value);
        births.filter(move |(_, slot)| self.key_in(*slot) == Some(key)).map(|(call, _)| call)
    }

    pub(super) fn is_own(&self, key: KeyId, at: At, value: &str) -> bool {
        self.births(key, at, value).next().is_some()
    }

    pub(super) fn is_called(&self, key: KeyId, noun: &str) -> bool {
        self.all[key].sources.iter().any(|source| self.trace.noun(*source).as_deref() == Some(noun))
    }

    pub(super) fn is_named_after(&self, operation: &Operation, key: KeyId) -> bool {
        operation.noun().is_some_and(|noun| self.is_called(key, &noun))
    }

    /// What the slot's value goes through to be this key.
    pub(super) fn filter(&self, key: KeyId, slot: SlotId) -> &'static str {
        match self.all[key].is_tree {
            true if self.trace.slots[slot].field.text.starts_with('/') => "|path",
            true => "|segments",
            false => "",
        }
    }

    pub(super) fn expression(&self, key: KeyId, slot: SlotId) -> String {
        format!("{}{}", self.trace.slots[slot].field.selector, self.filter(key, slot))
    }

    /// Where an operation has the key's ancestors.
    pub(super) fn scope(&self, operation: &Operation, key: KeyId) -> Values {
        let expression = |key| Some((key, self.expression(key, self.input_with(operation, key)?)));
        self.ancestors(key).filter_map(expression).collect()
    }

    /// The template for the thing with this key. `None` if `scope` lacks one of its ancestors.
    pub(super) fn resource(&self, key: KeyId, expression: &str, scope: &Values) -> Option<String> {
        let own = format!("{}/{{{expression}}}", self.all[key].label);
        let Some(parent) = self.all[key].parent else { return Some(own) };
        Some(format!("{}/{own}", self.resource(parent, scope.get(&parent)?, scope)?))
    }

    /// The thing that a slot of a call names. `mark` ends its expression.
    pub(super) fn resource_in(&self, slot: SlotId, key: KeyId, mark: &str) -> Option<String> {
        self.resource(key, &(self.expression(key, slot) + mark), &self.scope(self.trace.operation(slot), key))
    }

    fn fill_slots(&mut self, links: &Links) {
        for (id, key) in self.all.iter().enumerate() {
            self.held.extend(key.sources.iter().map(|source| (*source, vec![id])));
        }
        for (input, link) in links.iter().filter(|(input, _)| !self.sources.contains_key(input)) {
            let [held, mut rivals] = [&link.sources, &link.rivals].map(|sources| {
                let mut keys: Vec<_> = sources.iter().filter_map(|source| self.key_in(*source)).collect();
                keys.sort_unstable();
                keys.dedup();
                keys
            });
            rivals.retain(|rival| !held.contains(rival));
            self.held.insert(*input, held);
            self.rivals.insert(*input, rivals);
        }
    }

    /// The youngest key that every write names beside this one, as it was when the thing was made.
    fn find_parent(&self, key: KeyId) -> Option<KeyId> {
        let trace = self.trace;
        let is_beside = |parent: KeyId, slot: SlotId| {
            let Some(beside) = self.input_with(trace.operation(slot), parent) else { return false };
            trace.slots[slot].values.iter().all(|(at, value)| {
                let Some(container) = trace.slots[beside].in_call(*at).next() else { return false };
                let mut births = self.births(key, *at, value).peekable();
                self.sources.contains_key(&slot)
                    || births.peek().is_none()
                    || births.any(|birth| trace.calls[birth].sends(container))
            })
        };
        let is_parent = |parent: &KeyId| {
            !self.siblings(key).any(|sibling| sibling == *parent)
                && self
                    .slots_with(key)
                    .filter(|slot| trace.is_write(*slot))
                    .all(|slot| is_beside(*parent, slot))
        };
        (0..key).rev().find(is_parent)
    }
}

/// The expression that has each key's value.
pub(super) type Values = BTreeMap<KeyId, String>;

fn labelled(trace: &Trace, groups: Vec<Vec<SlotId>>) -> Vec<Key> {
    let mut keys = Vec::<Key>::new();
    for sources in groups {
        let is_taken = |label: &str| keys.iter().any(|key| key.label == label);
        let Some(&usual) = sources.iter().rev().max_by_key(|source| trace.slots[**source].values.len())
        else {
            continue;
        };
        let noun = trace.noun(usual).unwrap_or_else(|| "thing".into());
        let field =
            words::split(&trace.slots[usual].field.name).pop().filter(|it| it.is_ascii() && *it != noun);
        let label = match field {
            Some(field) if is_taken(&noun) => format!("{noun}-{field}"),
            _ => noun,
        };
        keys.push(Key { label: names::unused(&label, is_taken), sources, parent: None, is_tree: false });
    }
    keys
}
