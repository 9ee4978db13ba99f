//! The rule for a write.

use std::collections::BTreeSet;
use std::slice;

use onrecord_guard::auto::Draft;
use onrecord_guard::auto::draft::{inline, string, strings};

use super::creation::Creation;
use super::effects::Effect;
use super::folders::Folder;
use super::keys::{KeyId, Keys};
use super::limits::{Conditions, fields_sent};
use super::trace::SlotId;

/// A write as the policy will have it.
pub(super) struct Write<'a> {
    keys: &'a Keys<'a>,
    pub(super) effect: &'a Effect<'a>,
    pub(super) creation: Option<Creation>,
    /// Each thing that it needs, under any of its names.
    required: Vec<(SlotId, Vec<String>)>,
}

impl<'a> Write<'a> {
    pub(super) fn all(keys: &'a Keys<'a>, effects: &'a [Effect<'a>]) -> Vec<Self> {
        let new = |effect| Self { keys, effect, creation: Creation::of(keys, effect), required: Vec::new() };
        let mut writes: Vec<_> = effects.iter().map(new).collect();
        let granted =
            writes.iter().filter(|write| write.creation.is_some()).flat_map(|write| &write.effect.made);
        let granted: BTreeSet<_> = granted.filter_map(|slot| keys.key_in(*slot)).collect();
        // What cannot be proved new inside an own thing counts as a part of that thing.
        let is_tracked = |key: &&KeyId| granted.contains(key) || keys.all[**key].parent.is_none();
        for write in &mut writes {
            for input in write.effect.named.iter().copied() {
                let is_always_sent = write.effect.always_sends(keys, input);
                let resource =
                    |key: &KeyId| keys.resource_in(input, *key, if is_always_sent { "" } else { "?" });
                let own: Vec<_> = keys.held(input).iter().filter(is_tracked).filter_map(resource).collect();
                let rivals =
                    keys.rivals(input).iter().filter(is_tracked).filter_map(resource).map(|it| vec![it]);
                let things = std::iter::once(own).chain(rivals).filter(|names| !names.is_empty());
                write.required.extend(things.map(|names| (input, names)));
            }
        }
        writes
    }

    /// It completes "… does not allow this call: ".
    fn refusal(&self) -> Option<&'static str> {
        let (keys, effect) = (self.keys, self.effect);
        let first_capture = effect.operation.inputs.iter().find(|input| keys.trace.slots[**input].is_path());
        let is_inside_own =
            |main: &SlotId| keys.key_in(*main).is_some_and(|key| keys.all[key].parent.is_some());
        if self.creation.is_none() && effect.made.first().is_some_and(|main| !is_inside_own(main)) {
            Some(
                "it writes under a name that the caller picks, and the runs have no read that shows whether a name is taken",
            )
        } else if self.creation.is_none() && self.required.is_empty() {
            Some("in the runs it created nothing, and named nothing that they had created")
        } else if first_capture.is_some_and(|input| keys.held(*input).is_empty()) {
            Some("in the runs its path named something that they had not created")
        } else {
            None
        }
    }

    pub(super) fn grants(&self) -> Option<KeyId> {
        let is_granted = self.creation.is_some() && self.refusal().is_none();
        self.keys.key_in(*self.effect.made.first().filter(|_| is_granted)?)
    }

    pub(super) fn deletes(&self, key: KeyId) -> bool {
        let ends_it = self.ended().is_some_and(|(input, _)| self.keys.held(*input).contains(&key));
        ends_it && self.creation.is_none() && self.refusal().is_none()
    }

    /// The thing that it deletes or renames.
    fn ended(&self) -> Option<&(SlotId, Vec<String>)> {
        self.required.iter().find(|(input, _)| Some(*input) == self.effect.ended)
    }

    /// In words, such as "deletes widget".
    pub(super) fn summary(&self) -> String {
        let label = |slot: &SlotId| self.keys.key_in(*slot).map_or("", |key| &self.keys.all[key].label);
        let is_optional = |input: &&SlotId| !self.effect.always_sends(self.keys, **input);
        let (verb, slot) = match (&self.creation, self.ended()) {
            _ if self.refusal().is_some() => return "is refused".into(),
            (Some(_), Some((old, _))) => ("renames", Some(old)),
            (Some(_), None) => ("creates", self.effect.made.first()),
            (None, Some((old, _))) => ("deletes", Some(old)),
            (None, None) => {
                ("changes", self.required.iter().rev().map(|(input, _)| input).min_by_key(is_optional))
            }
        };
        format!("{verb} {}", slot.map_or("", label))
    }

    /// What a person should check about the rule.
    pub(super) fn doubt(&self) -> Option<&'static str> {
        if self.refusal().is_some() {
            None
        } else if self.effect.named.iter().any(|input| !self.keys.rivals(*input).is_empty()) {
            Some("The runs fit several kinds of thing, so it needs each.")
        } else {
            let is_untried = self.creation.as_ref()?.is_untried;
            is_untried.then_some("The runs do not show that the guard would find a taken name.")
        }
    }

    pub(super) fn add_to(&self, draft: &mut Draft, citation: &str) {
        let main = self.effect.made.first().filter(|_| self.refusal().is_none());
        let folders = main.map(|main| Folder::all(self.keys, *main)).unwrap_or_default();
        if folders.is_empty() {
            self.add_rule(draft, citation, None);
        }
        for folder in folders {
            self.add_rule(draft, citation, Some(folder));
        }
    }

    fn add_rule(&self, draft: &mut Draft, citation: &str, folder: Option<Folder>) {
        let (keys, effect) = (self.keys, self.effect);
        let (matcher, target) = effect.operation.matcher();
        let comment = format!("It {}: {citation}. {}", self.summary(), self.doubt().unwrap_or_default());
        draft.rule(comment.trim_end()).text(matcher, &target);
        let mut conditions = Conditions::of(keys, effect);
        if let Some(reason) = self.refusal() {
            conditions.add_to(draft);
            draft.text("refuse", reason);
            return;
        }
        let others = self.required.iter().filter(|thing| Some(*thing) != self.ended());
        let mut required: Vec<_> = others.map(|(_, names)| names.clone()).collect();
        conditions.keep_places(keys, effect);
        if let Some((main, Folder { root, resource })) = effect.made.first().zip(folder) {
            if let Some(root) = root {
                conditions.require_match(&keys.trace.slots[*main].field.selector, &root);
            }
            required.push(vec![resource]);
        }
        conditions.add_to(draft);
        if let Some(fields) = fields_sent(keys, effect) {
            draft.raw("only", &strings(&fields));
        }
        draft.things("requires", &required);
        if let Some(creation) = &self.creation {
            self.add_creation(draft, creation);
        } else if let Some((_, names)) = self.ended() {
            draft.things("releases", slice::from_ref(names));
        }
    }

    fn add_creation(&self, draft: &mut Draft, creation: &Creation) {
        let Creation { resource, aliases, name, probes, listing, evidence, .. } = creation;
        if let Some((_, old)) = self.ended() {
            draft.raw("moves", &inline(&[("from", strings(old)), ("to", string(resource))]));
        } else {
            draft.list("grants", slice::from_ref(resource)).list("aliases", aliases);
            draft.raw("evidence", &strings(evidence));
        }
        if let Some(name) = name {
            draft.text("name", &self.keys.trace.slots[*name].field.template());
        }
        draft.items("probe", &Vec::from_iter(probes.iter().map(|probe| inline(probe))));
        if let Some(listing) = listing {
            draft.raw("listing", &inline(listing));
        }
    }
}
