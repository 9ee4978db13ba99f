//! Following one thing through its reads and writes, by a tool's noun and an id, or by its path.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::Exchange;
use crate::rules::words::{READS, words_of};
use crate::traffic::folded;

/// With this many things, all are forgotten and the count starts again.
const MAX_THINGS: usize = 10_000;
const UPDATES: [&str; 6] = ["update", "edit", "patch", "set", "modify", "rename"];

type Fields = Map<String, Value>;

#[derive(Default)]
pub(super) struct Records(HashMap<(String, String), Thing>);

#[derive(Default)]
struct Thing {
    /// As the last read showed it, and the call that made that read.
    seen: Fields,
    seen_by: String,
    write: Option<Write>,
}

#[derive(Clone)]
pub(super) struct Write {
    pub(super) call: String,
    pub(super) title: String,
    pub(super) fields: Fields,
    /// Whether fields that it leaves out are meant to stay.
    pub(super) merges: bool,
}

/// A write, between two views of its thing.
pub(super) struct Comparison {
    pub(super) before: Fields,
    pub(super) write: Write,
    pub(super) after: Fields,
    /// Whether both views came from the same kind of read, so that a missing field means something.
    pub(super) is_full_read: bool,
}

#[derive(PartialEq)]
enum Act {
    Read,
    Create,
    Update,
    Other,
}

impl Records {
    pub(super) fn take_in(&mut self, call: &Exchange) -> Vec<Comparison> {
        if self.0.len() >= MAX_THINGS {
            self.0.clear();
        }
        let (act, kind, named) = read_name(call);
        let shown = call.data().map(records_in).unwrap_or_default();
        match (act, named) {
            _ if call.is_error => Vec::new(),
            (Act::Read, named) => {
                let only = if shown.len() == 1 { named } else { None };
                let found = shown.into_iter().filter_map(|record| {
                    Some((only.clone().or_else(|| text_of(record.get("id")?))?, record))
                });
                found.filter_map(|(id, record)| self.read((kind.clone(), id), call, record)).collect()
            }
            (Act::Create, _) => {
                let made = shown.first().and_then(|record| text_of(record.get("id")?));
                self.0.extend(made.map(|id| {
                    ((kind, id), Thing { write: Some(Write::of(call, false)), ..Thing::default() })
                }));
                Vec::new()
            }
            (Act::Update, Some(id)) => {
                let thing = self.0.entry((kind, id)).or_default();
                let write = Write::of(call, call.method.as_deref() != Some("PUT"));
                // After two writes in a row, nothing says which of them did what.
                if thing.write.replace(write.clone()).is_some() {
                    thing.seen.clear();
                }
                let after = shown.first().map(|record| (*record).clone());
                Vec::from_iter(after.map(|after| Comparison {
                    before: thing.seen.clone(),
                    write,
                    after,
                    is_full_read: false,
                }))
            }
            // An action or a delete may change anything about what it names.
            (_, named) => {
                self.0.remove(&(kind, named.unwrap_or_default()));
                Vec::new()
            }
        }
    }

    fn read(&mut self, key: (String, String), call: &Exchange, record: &Fields) -> Option<Comparison> {
        let now = Thing { seen: record.clone(), seen_by: call.title(), write: None };
        let is_narrowed = call
            .arguments()
            .any(|(name, _)| matches!(&**name, "fields" | "select" | "include" | "view" | "format"));
        let before = self.0.insert(key, now)?;
        Some(Comparison {
            write: before.write?,
            before: before.seen,
            after: record.clone(),
            is_full_read: before.seen_by == call.title() && !is_narrowed,
        })
    }
}

impl Write {
    fn of(call: &Exchange, merges: bool) -> Self {
        let is_wrapper = |name: &str| {
            matches!(name, "data" | "fields" | "updates" | "patch" | "body" | "changes")
                || call.name.contains(name)
        };
        let fields = call.arguments().flat_map(|(name, value)| match value.as_object() {
            Some(inner) if is_wrapper(name) => inner.iter().collect(),
            _ => vec![(name, value)],
        });
        let fields =
            fields.filter(|(name, _)| *name != "id").map(|(name, value)| (name.clone(), value.clone()));
        Self { call: call.call.clone(), title: call.title(), fields: fields.collect(), merges }
    }
}

/// What the call does, to which kind of thing, and to which one.
fn read_name(call: &Exchange) -> (Act, String, Option<String>) {
    let path = call.name.trim_end_matches('/');
    let (collection, last) = path.rsplit_once('/').unwrap_or_default();
    let of_item = |act| (act, collection.to_owned(), Some(last.to_owned()));
    match call.method.as_deref() {
        Some("GET") if call.data().is_some_and(Value::is_array) => return (Act::Read, path.to_owned(), None),
        Some("GET") => return of_item(Act::Read),
        Some("PUT" | "PATCH") => return of_item(Act::Update),
        Some("POST") if call.http_status == Some(201) => return (Act::Create, path.to_owned(), None),
        Some("POST") => {
            return collection.rsplit_once('/').map_or(of_item(Act::Other), |(kind, id)| {
                (Act::Other, kind.to_owned(), Some(id.to_owned()))
            });
        }
        Some(_) => return of_item(Act::Other),
        None => {}
    }
    let mut words = words_of(&call.name);
    let act_of = |word: &str| match word {
        "create" | "add" => Act::Create,
        _ if READS.contains(&word) => Act::Read,
        _ if UPDATES.contains(&word) => Act::Update,
        _ => Act::Other,
    };
    let verb_at = words.iter().position(|word| act_of(word) != Act::Other).unwrap_or(0);
    let act = if words.is_empty() { Act::Other } else { act_of(&words.remove(verb_at)) };
    let noun = words.get(verb_at).or(words.last()).map_or("", |noun| noun.trim_end_matches('s'));
    let is_key = |name: &str| {
        ["id", "number", "key", "slug"].iter().any(|key| name == *key || name == format!("{noun}{key}"))
    };
    let id = call.arguments().find(|(name, _)| is_key(&folded(name))).and_then(|(_, value)| text_of(value));
    (act, noun.to_owned(), id)
}

/// The answer itself, the items of its list, or the one object that it wraps.
fn records_in(data: &Value) -> Vec<&Fields> {
    let only = |members: &Fields| {
        members.values().filter(|member| member.is_object() || member.is_array()).count() == 1
            && members.len() <= 3
    };
    match data {
        Value::Array(items) => items.iter().filter_map(Value::as_object).collect(),
        Value::Object(members) if !members.contains_key("id") && only(members) => {
            members.values().flat_map(records_in).collect()
        }
        Value::Object(members) => vec![members],
        _ => Vec::new(),
    }
}

fn text_of(id: &Value) -> Option<String> {
    id.as_str().map(str::to_owned).or_else(|| id.as_number().map(ToString::to_string))
}
