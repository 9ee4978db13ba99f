//! Which thing a changing tool names, and how the things of each kind are told apart.

use std::collections::{BTreeMap, BTreeSet};

use super::effect::Effect;
use super::tool::{Argument, Tool};
use super::words;

/// Words of a noun, in the singular.
pub(super) type Noun = Vec<String>;

/// The thing that a tool changes.
pub(super) struct Target<'a> {
    pub(super) kind: Noun,
    pub(super) key: &'a Argument<'a>,
    /// Which of the thing's keys that is: `id`, `number`, `key`.
    pub(super) field: String,
    /// Whether the tool is about the whole thing, and not about a part such as its title.
    pub(super) is_whole: bool,
}

#[derive(Default)]
pub(super) struct Kind {
    /// Arguments within which a key is unique, such as `owner` and `repo`.
    pub(super) scope: Vec<String>,
    /// The keys that tools name it by.
    pub(super) fields: BTreeSet<String>,
    /// The arguments of the tools that create it.
    pub(super) made_with: BTreeSet<String>,
}

pub(super) struct Kinds(BTreeMap<Noun, Kind>);

impl Kinds {
    pub(super) fn of(tools: &[(Tool<'_>, Effect)]) -> Self {
        let mut kinds = Self(BTreeMap::new());
        for (tool, _) in tools.iter().filter(|(_, effect)| matches!(effect, Effect::Create(_))) {
            kinds
                .0
                .entry(tool.noun.clone())
                .or_default()
                .made_with
                .extend(tool.arguments.iter().map(|argument| argument.name.to_owned()));
        }
        let mut scopes = BTreeMap::<Noun, BTreeSet<&str>>::new();
        for (tool, effect) in
            tools.iter().filter(|(_, effect)| matches!(effect, Effect::Change | Effect::Delete))
        {
            let Some(target) = kinds.target(tool) else { continue };
            // A delete sets nothing, so whatever else it takes says where to look.
            let locates = |argument: &&Argument<'_>| {
                let is_place = words::is_key(argument.name) || words::is_container(argument.name);
                let is_scalar =
                    !["array", "object", "boolean"].into_iter().any(|name| argument.is_type(name));
                let is_deleting = matches!(effect, Effect::Delete) && !words::is_content(argument.name);
                argument.parent.is_none()
                    && argument.way != target.key.way
                    && is_scalar
                    && (is_place || is_deleting)
            };
            let places: BTreeSet<_> =
                tool.arguments.iter().filter(locates).map(|argument| argument.name).collect();
            // If any tool finds a thing without some argument, its key is unique without it.
            scopes
                .entry(target.kind.clone())
                .and_modify(|shared| shared.retain(|name| places.contains(name)))
                .or_insert(places);
            kinds.0.entry(target.kind).or_default().fields.insert(target.field);
        }
        for (noun, kind) in &mut kinds.0 {
            let shared = scopes.remove(noun).unwrap_or_default();
            kind.scope =
                shared.into_iter().filter(|name| kind.made_with.contains(*name)).map(str::to_owned).collect();
        }
        kinds
    }

    pub(super) fn get(&self, noun: &[String]) -> Option<&Kind> {
        self.0.get(noun)
    }

    /// The longest start of the tool's noun that one of its arguments names.
    pub(super) fn target<'a>(&self, tool: &'a Tool<'a>) -> Option<Target<'a>> {
        // With `type` beside it, a bare `id` may be that of any kind of thing.
        let has_discriminator = tool
            .arguments
            .iter()
            .any(|argument| matches!(argument.name, "type" | "kind") && argument.is_required);
        let is_made = |noun: &[String]| self.get(noun).is_some_and(|kind| !kind.made_with.is_empty());
        let find = |length: usize| {
            let (kind, is_whole) = (&tool.noun[..length], length == tool.noun.len());
            let keys = tool.arguments.iter().filter(|argument| words::is_key(argument.name)).filter_map(
                |argument| {
                    let (field, owner) = words::stems(argument.name)
                        .split_last()
                        .map(|(field, owner)| (field.clone(), owner.to_vec()))?;
                    let is_bare = owner.is_empty()
                        && field != "index"
                        && !has_discriminator
                        && (is_whole || is_made(kind))
                        && (field != "key" || is_made(kind));
                    let is_named = !owner.is_empty()
                        && (kind.ends_with(&owner)
                            || kind == [owner.clone(), vec!["request".into()]].concat());
                    (is_bare || is_named)
                        .then(|| (is_named, Target { kind: kind.to_vec(), key: argument, field, is_whole }))
                },
            );
            keys.max_by_key(|(is_named, target)| (target.key.is_required, *is_named))
                .map(|(_, target)| target)
        };
        let found: Vec<_> = (1..=tool.noun.len()).rev().filter_map(find).collect();
        // In `update_issue_title` the kind is the one that some tool creates. `delete_issue_comment` is never about the issue.
        let is_part = |target: &Target<'_>| {
            !target.is_whole && found.iter().any(|longer| longer.is_whole && longer.key.way != target.key.way)
        };
        let made = found.iter().position(|target| is_made(&target.kind) && !is_part(target));
        found.into_iter().nth(made.unwrap_or(0))
    }
}

impl Kind {
    /// The key under which its things are kept. Others are aliases.
    pub(super) fn main_field(&self) -> &str {
        self.fields.iter().find(|field| *field == "id").or(self.fields.first()).map_or("id", String::as_str)
    }

    /// The first segment of a resource. Id 3 and number 3 are different things.
    pub(super) fn label(&self, noun: &[String], field: &str) -> String {
        if field == self.main_field() { noun.join("-") } else { format!("{}-{field}", noun.join("-")) }
    }
}
