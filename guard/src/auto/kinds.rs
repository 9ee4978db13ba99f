//! Which thing a tool names, and how the things of each kind are told apart.

use std::collections::{BTreeMap, BTreeSet};

use super::effect::Effect;
use super::tool::{Argument, Tool};
use crate::words::{self, Class};

/// Words of a noun, in the singular.
pub(super) type Noun = Vec<String>;

/// The field of a thing that is known by its name, and of one that is known by its path.
pub(super) const NAME: &str = "name";
pub(super) const PATH: &str = "path";
/// Stands in a resource's name for an optional argument that was left out.
pub(super) const DEFAULT_PLACE: &str = "(default)";

/// The thing that a tool names.
pub(super) struct Target<'a> {
    /// Empty where nothing says of which kind it is.
    pub(super) kind: Noun,
    pub(super) key: &'a Argument<'a>,
    /// Which of the thing's keys that is: `id`, `number`, `key`, `name`, `path`.
    pub(super) field: String,
    /// Whether the tool is about the whole thing, and not about a part such as its title.
    pub(super) is_whole: bool,
}

#[derive(Default)]
pub(super) struct Kind {
    pub(super) noun: Noun,
    /// Arguments within which a key is unique, such as `owner` and `repo`.
    pub(super) scope: Vec<String>,
    /// The keys that tools name it by.
    pub(super) fields: BTreeSet<String>,
    /// The arguments of the tools that create it.
    pub(super) made_with: BTreeSet<String>,
    /// Whether a tool can change its name while it goes by its id.
    pub(super) has_loose_name: bool,
}

pub(super) struct Kinds(BTreeMap<Noun, Kind>);

impl Kinds {
    pub(super) fn of(tools: &[(Tool<'_>, Effect)]) -> Self {
        let creates = || {
            tools
                .iter()
                .filter(|(_, effect)| matches!(effect, Effect::Create(_) | Effect::Write(..)))
                .map(|(tool, _)| tool)
        };
        let mut kinds = Self(BTreeMap::new());
        creates().for_each(|tool| kinds.note_create(tool, &tool.noun));
        let mut scopes = BTreeMap::<Noun, BTreeSet<&str>>::new();
        for (tool, effect) in tools
            .iter()
            .filter(|(_, effect)| matches!(effect, Effect::Change | Effect::Move | Effect::Delete))
        {
            let Some(target) = kinds.target(tool).filter(|target| !target.kind.is_empty()) else { continue };
            // A delete sets nothing, so whatever else it takes says where to look.
            let locates = |argument: &&Argument<'_>| {
                let is_place =
                    words::is_key(argument.name) || words::starts_with(Class::Container, argument.name);
                let is_scalar =
                    !["array", "object", "boolean"].into_iter().any(|name| argument.is_type(name));
                let is_deleting =
                    matches!(effect, Effect::Delete) && !words::is(Class::Content, argument.name);
                argument.parent.is_none()
                    && argument.way != target.key.way
                    && !tool.is_own_id(argument)
                    && is_scalar
                    && (is_place || is_deleting || is_in_all(tools, argument))
            };
            let places: BTreeSet<_> =
                tool.arguments.iter().filter(locates).map(|argument| argument.name).collect();
            // If any tool finds a thing without some argument, its key is unique without it.
            scopes
                .entry(target.kind.clone())
                .and_modify(|shared| shared.retain(|name| places.contains(name)))
                .or_insert(places);
            let kind = kinds.entry(&target.kind);
            kind.has_loose_name |= target.field != NAME
                && tool.arguments.iter().any(|argument| words::ends_in(Class::Title, argument.name));
            kind.fields.insert(target.field);
        }
        for tool in creates() {
            let noun = kinds.made_by(tool).map_or(tool.noun.clone(), |kind| kind.noun.clone());
            kinds.note_create(tool, &noun);
        }
        for (noun, kind) in &mut kinds.0 {
            let shared = scopes.remove(noun).unwrap_or_default();
            kind.scope =
                shared.into_iter().filter(|name| kind.made_with.contains(*name)).map(str::to_owned).collect();
        }
        kinds
    }

    fn entry(&mut self, noun: &[String]) -> &mut Kind {
        self.0.entry(noun.to_vec()).or_insert_with(|| Kind { noun: noun.to_vec(), ..Kind::default() })
    }

    fn note_create(&mut self, tool: &Tool<'_>, noun: &[String]) {
        self.entry(noun).made_with.extend(tool.arguments.iter().map(|argument| argument.name.to_owned()));
    }

    pub(super) fn get(&self, noun: &[String]) -> Option<&Kind> {
        self.0.get(noun)
    }

    /// What `add_text_document` makes is a document, if other tools change documents. A `document_folder` is none.
    pub(super) fn made_by(&self, tool: &Tool<'_>) -> Option<&Kind> {
        let is_changed = |kind: &&Kind| !kind.fields.is_empty();
        let mut endings = (0..tool.noun.len()).filter_map(|start| self.get(&tool.noun[start..]));
        let by_path =
            || path_in(tool).filter(|_| !words::any(Class::Folder, &tool.noun)).and(self.get(&files()));
        endings.find(is_changed).or_else(by_path).or_else(|| self.get(&tool.noun))
    }

    pub(super) fn target<'a>(&self, tool: &'a Tool<'a>) -> Option<Target<'a>> {
        let by_path = || {
            path_in(tool).map(|key| Target {
                kind: files(),
                key,
                field: PATH.into(),
                is_whole: self.made_with_path(tool),
            })
        };
        let of_unknown_kind = || {
            let key = tool
                .arguments
                .iter()
                .find(|argument| argument.is_required && words::ends_in(Class::Id, argument.name))?;
            let stems = words::stems(key.name);
            let (field, owner) = stems.split_last()?;
            let is_known = self.get(owner).is_some_and(|kind| !kind.made_with.is_empty());
            Some(Target {
                kind: if is_known { owner.to_vec() } else { Vec::new() },
                key,
                field: field.clone(),
                is_whole: false,
            })
        };
        self.by_key(tool).or_else(by_path).or_else(|| self.by_name(tool)).or_else(of_unknown_kind)
    }

    /// Whether the tool's noun is that of things which are made with a path, and not a part of them such as a tag.
    fn made_with_path(&self, tool: &Tool<'_>) -> bool {
        let has_path = |kind: &Kind| kind.made_with.iter().any(|name| words::is_file(name));
        tool.noun.is_empty()
            || words::any(Class::File, &tool.noun)
            || (self.get(&tool.noun).is_some_and(has_path) && !names_a_part(tool))
    }

    /// The longest start of the tool's noun that one of its arguments names.
    fn by_key<'a>(&self, tool: &'a Tool<'a>) -> Option<Target<'a>> {
        // With `type` beside it, a bare `id` may be that of any kind of thing.
        let has_discriminator = tool
            .arguments
            .iter()
            .any(|argument| words::is(Class::Discriminator, argument.name) && argument.is_required);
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
            keys.max_by_key(|(is_named, target)| {
                (target.key.is_required, *is_named, !target.key.is_type("array"))
            })
            .map(|(_, target)| target)
        };
        // `set_parent` is about the child.
        let is_relation = |target: &Target<'_>| target.kind == ["parent"] && !is_made(&target.kind);
        let found: Vec<_> =
            (1..=tool.noun.len()).rev().filter_map(find).filter(|target| !is_relation(target)).collect();
        // In `update_issue_title` the kind is the one that some tool creates. `delete_issue_comment` is never about the issue.
        let is_part = |target: &Target<'_>| {
            !target.is_whole && found.iter().any(|longer| longer.is_whole && longer.key.way != target.key.way)
        };
        let made = found.iter().position(|target| is_made(&target.kind) && !is_part(target));
        found.into_iter().nth(made.unwrap_or(0))
    }

    fn by_name<'a>(&self, tool: &'a Tool<'a>) -> Option<Target<'a>> {
        let is_made = |noun: &[String]| self.get(noun).is_some_and(|kind| !kind.made_with.is_empty());
        let target = |length: usize| {
            let kind = &tool.noun[..length];
            let key = name_in(tool, kind).filter(|_| is_made(kind))?;
            Some(Target { kind: kind.to_vec(), key, field: NAME.into(), is_whole: length == tool.noun.len() })
        };
        (1..=tool.noun.len()).rev().find_map(target)
    }
}

/// Whatever is known by a path is of one kind.
fn files() -> Noun {
    vec!["file".into()]
}

pub(super) fn path_in<'a>(tool: &'a Tool<'a>) -> Option<&'a Argument<'a>> {
    let is_path = |argument: &&Argument<'_>| {
        words::is_file(argument.name)
            && !words::starts_with(Class::Container, argument.name)
            && !words::starts_with(Class::Destination, argument.name)
    };
    let required = || tool.arguments.iter().filter(|argument| argument.is_required && argument.is_plain());
    let has_destination = required().any(|argument| {
        words::is_file(argument.name) && words::starts_with(Class::Destination, argument.name)
    });
    required()
        .find(is_path)
        .or_else(|| required().find(|argument| has_destination && words::is(Class::Source, argument.name)))
}

/// Whether, beside a file's path, it needs the name of what it is about, as `delete_sheet(path, sheet)` does.
pub(super) fn names_a_part(tool: &Tool<'_>) -> bool {
    let is_its_name = |argument: &Argument<'_>| {
        let stems = words::stems(argument.name);
        let rest = stems.strip_prefix(&tool.noun[..]).filter(|_| !tool.noun.is_empty());
        argument.is_required
            && !words::is_file(argument.name)
            && rest.is_some_and(|rest| rest.iter().all(|word| words::is(Class::Title, word)))
    };
    path_in(tool).is_some() && !words::any(Class::File, &tool.noun) && tool.arguments.iter().any(is_its_name)
}

/// The required argument with the name of a thing of this kind: `name`, `page_title`, `page`, `old_name`, `from`.
pub(super) fn name_in<'a>(tool: &'a Tool<'a>, kind: &[String]) -> Option<&'a Argument<'a>> {
    let is_name = |argument: &&Argument<'_>| {
        let stems = words::stems(argument.name);
        let own = if words::starts_with(Class::Source, argument.name) { &stems[1..] } else { &stems[..] };
        let is_field = |(last, owner): (&String, &[String])| {
            (words::is(Class::Title, last) || words::is(Class::Reference, last)) && kind.ends_with(owner)
        };
        !stems.is_empty() && (kind.ends_with(own) || own.split_last().is_some_and(is_field))
    };
    tool.arguments.iter().filter(|argument| argument.is_required && argument.is_plain()).find(is_name)
}

/// What every write takes says where it goes.
fn is_in_all(tools: &[(Tool<'_>, Effect)], argument: &Argument<'_>) -> bool {
    let mut writes =
        tools.iter().filter(|(_, effect)| !matches!(effect, Effect::Read(..) | Effect::Unknown(_)));
    argument.is_required
        && !words::is(Class::Content, argument.name)
        && writes.all(|(tool, _)| tool.argument(argument.name).is_some_and(|own| own.is_required))
}

impl Kind {
    /// The key under which its things are kept. Others are aliases.
    pub(super) fn main_field(&self) -> &str {
        let keys = || self.fields.iter().filter(|field| *field != NAME);
        keys()
            .find(|field| *field == "id")
            .or(keys().next())
            .or(self.fields.first())
            .map_or("id", String::as_str)
    }

    /// Whether it is the caller who gives its things their key.
    pub(super) fn is_named_by_caller(&self) -> bool {
        [NAME, PATH].contains(&self.main_field())
    }

    /// The first segment of a resource. Id 3 and number 3 are different things.
    pub(super) fn label(&self, field: &str) -> String {
        let noun = self.noun.join("-");
        if field == self.main_field() { noun } else { format!("{noun}-{field}") }
    }

    /// A resource's name up to its key, in a call of this tool.
    pub(super) fn place(&self, tool: &Tool<'_>, field: &str) -> String {
        let segment = |name: &String| match tool.argument(name) {
            Some(argument) if argument.is_required => format!("/{{{}}}", argument.way),
            Some(argument) => format!("/{{{} or '{DEFAULT_PLACE}'}}", argument.way),
            None => format!("/{DEFAULT_PLACE}"),
        };
        self.label(field) + &self.scope.iter().map(segment).collect::<String>()
    }
}
