//! What a call is meant to do, to which kind of thing and to which one, as its name and its arguments say.

use serde_json::Value;

use crate::rules::words::{READS, words_of};
use crate::traffic::text_of;
use crate::{Exchange, Tool};

const SEARCHES: [&str; 6] = ["list", "search", "find", "query", "filter", "grep"];
const VIEWS: [&str; 4] = ["view", "show", "lookup", "load"];
const CREATES: [&str; 4] = ["create", "add", "insert", "new"];
const UPDATES: [&str; 7] = ["update", "edit", "patch", "set", "modify", "rename", "change"];
/// They update the thing that they name, and otherwise create one.
const SAVES: [&str; 2] = ["save", "upsert"];
const PREPOSITIONS: [&str; 7] = ["by", "for", "from", "to", "in", "of", "with"];
/// They say how much of a thing is shown, and not which thing.
const EXTENTS: [&str; 6] = ["detail", "info", "full", "summary", "field", "one"];
/// The last word of a field that tells things apart, the most likely first.
pub(super) const KEYS: [&str; 6] = ["id", "uuid", "uid", "key", "number", "slug"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Act {
    /// A read of one thing.
    Get,
    /// A read of however many there are.
    List,
    Create,
    Update,
    Other,
}

pub(super) struct Intent {
    pub(super) act: Act,
    /// A noun in the singular, or a collection's path.
    pub(super) kind: String,
    pub(super) id: Option<String>,
    /// The argument that holds `id`.
    pub(super) key: Option<String>,
    /// Whether its name asks for a part of the thing.
    pub(super) is_partial: bool,
}

impl Intent {
    pub(super) fn of(call: &Exchange, tool: Option<&Tool>) -> Self {
        match &call.method {
            Some(method) => Self::of_request(method, call),
            None => Self::of_tool(call, tool),
        }
    }

    fn of_request(method: &str, call: &Exchange) -> Self {
        let path = call.name.trim_end_matches('/');
        let (collection, last) = path.rsplit_once('/').unwrap_or_default();
        let (act, kind, id) = match (method, collection.rsplit_once('/')) {
            ("GET", _) if call.data().is_some_and(Value::is_array) => (Act::List, path, None),
            ("GET", _) => (Act::Get, collection, Some(last)),
            ("PUT" | "PATCH", _) => (Act::Update, collection, Some(last)),
            ("POST", _) if call.http_status == Some(201) => (Act::Create, path, None),
            ("POST", Some((kind, id))) => (Act::Other, kind, Some(id)),
            _ => (Act::Other, collection, Some(last)),
        };
        Self { act, kind: kind.to_owned(), id: id.map(str::to_owned), key: None, is_partial: false }
    }

    fn of_tool(call: &Exchange, tool: Option<&Tool>) -> Self {
        let words = words_of(&call.name);
        let verb_at = words.iter().position(|word| act_of(word, true) != Act::Other);
        let after =
            words[verb_at.map_or(0, |at| at + 1)..].split(|word| PREPOSITIONS.contains(&&**word)).next();
        let nouns = after.filter(|after| !after.is_empty()).unwrap_or(&words[..verb_at.unwrap_or(0)]);
        // In `set_page_title`, the title is an argument and the page is the thing.
        let is_thing =
            |noun: &&String| !EXTENTS.contains(&singular(noun)) && call.arguments.get(*noun).is_none();
        let last = nouns.iter().rfind(is_thing).or(nouns.first()).map_or("", String::as_str);
        let named =
            nouns.iter().rev().find_map(|noun| Some((singular(noun), argument_for(call, Some(noun))?)));
        let verb = verb_at.map_or("", |at| &words[at]);
        let (kind, key) = match named {
            Some((kind, key)) if !CREATES.contains(&verb) => (kind, Some(key)),
            _ => (singular(last), argument_for(call, None)),
        };
        let is_read_only = tool.is_some_and(|tool| tool.definition["annotations"]["readOnlyHint"] == true);
        let is_many = singular(last) != last || call.arguments().any(|(name, _)| is_search_term(name));
        let act = match act_of(verb, key.is_some()) {
            Act::Other if is_read_only && is_many => Act::List,
            Act::Other if is_read_only => Act::Get,
            Act::Get if is_many => Act::List,
            act => act,
        };
        let is_partial =
            nouns.last().is_some_and(|noun| singular(noun) != kind && singular(noun) != "detail");
        let (key, id) = key.unzip();
        Self { act, kind: kind.to_owned(), id, key, is_partial }
    }
}

fn act_of(verb: &str, names_a_thing: bool) -> Act {
    match verb {
        _ if SEARCHES.contains(&verb) => Act::List,
        _ if READS.contains(&verb) || VIEWS.contains(&verb) => Act::Get,
        _ if UPDATES.contains(&verb) || (SAVES.contains(&verb) && names_a_thing) => Act::Update,
        _ if CREATES.contains(&verb) || SAVES.contains(&verb) => Act::Create,
        _ => Act::Other,
    }
}

fn is_search_term(argument: &str) -> bool {
    matches!(argument, "q" | "pattern" | "keyword") || SEARCHES[1..].contains(&argument)
}

/// The name and value of the argument such as `page_id` for that noun, or such as `id` for none.
fn argument_for(call: &Exchange, noun: Option<&String>) -> Option<(String, String)> {
    KEYS.iter().find_map(|key| {
        let wanted: Vec<_> = noun.map(|noun| singular(noun)).into_iter().chain([*key]).collect();
        let (name, value) = call.arguments().find(|(name, _)| words_of(name) == wanted)?;
        Some((name.clone(), text_of(value)?))
    })
}

/// Enough to match a plural with its singular where English forms it with `s`.
pub(super) fn singular(noun: &str) -> &str {
    let is_singular = ["ss", "us", "is"].iter().any(|ending| noun.ends_with(ending));
    if is_singular { noun } else { noun.strip_suffix('s').unwrap_or(noun) }
}
