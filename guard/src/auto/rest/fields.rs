//! The fields of a request's query and body, and which of them name things.

use onrecord_wire::Json;

use crate::action::{Body, Request};
use crate::auto::draft::step;
use crate::things::{Sought, scalar};
use crate::words::{self, Class};

/// A body with more is mostly content.
const MAX_FIELDS: usize = 500;
const MAX_ENVELOPES: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// The expression for its values, such as `body.data.id`.
    pub(super) way: String,
    /// In `{"parent": {"id": 1}}` that is `parent_id`. It is empty for the items of a body that is a list.
    pub(super) name: String,
    /// The first of its values.
    pub(super) value: String,
    pub(super) is_list: bool,
}

#[derive(Debug, Default)]
pub(super) struct Fields {
    pub(super) all: Vec<Field>,
    /// The names of those that are `true`.
    pub(super) switches: Vec<String>,
    /// Whether the body wraps the thing in a member that is named after it.
    pub(super) has_named_envelope: bool,
}

impl Fields {
    /// `noun` is what the request is about.
    pub(super) fn of(request: &Request<'_>, noun: &str) -> Self {
        let (mut fields, sought) = (Self::default(), Sought::new(noun));
        if let Body::Fields(body) | Body::Xml(body) = &request.body {
            Json::parse(body)
                .into_iter()
                .for_each(|body| fields.walk(body, "body", "", &sought, MAX_ENVELOPES));
        }
        Json::parse(&request.query).into_iter().for_each(|query| fields.walk(query, "query", "", &sought, 1));
        fields
    }

    fn walk(&mut self, json: Json<'_>, way: &str, name: &str, sought: &Sought, depth: usize) {
        if matches!(json.raw(), "true" | r#""true""#) && self.switches.len() < MAX_FIELDS {
            self.switches.push(name.to_owned());
        }
        if let Some(value) = scalar(json) {
            if self.all.len() < MAX_FIELDS && self.all.iter().all(|known| known.way != way) {
                self.all.push(Field {
                    way: way.to_owned(),
                    name: name.to_owned(),
                    value,
                    is_list: way.ends_with("[*]"),
                });
            }
            return;
        }
        let each = format!("{way}[*]");
        json.items()
            .filter(|item| !item.is_array())
            .for_each(|item| self.walk(item, &each, name, sought, depth));
        let stems = words::stems(name);
        let is_named = sought.is_noun(&stems);
        // An order's `items` are not the order.
        let is_content =
            words::is(Class::Content, name) || (way.ends_with("[*]") && words::ends_in(Class::Child, name));
        let is_thing = name.is_empty() || is_named || (words::ends_in(Class::Envelope, name) && !is_content);
        if !is_thing && let Some((value, key, kind)) = pointer(json, name, way.ends_with("[*]")) {
            return self.walk(value, &format!("{way}{}", step(&key)), &format!("{kind}_{key}"), sought, 0);
        }
        self.has_named_envelope |= is_named && json.is_object();
        for (key, value) in json.members().filter(|(key, _)| !key.contains('\'')) {
            let way = format!("{way}{}", step(&key));
            match depth.checked_sub(1) {
                Some(depth) if is_thing => self.walk(value, &way, &key, sought, depth),
                // JSON:API has what a thing points to in `relationships.NAME.data`.
                Some(depth) if name == "relationships" => {
                    value
                        .get("data")
                        .into_iter()
                        .for_each(|data| self.walk(data, &format!("{way}.data"), &key, sought, depth));
                }
                _ if !is_thing
                    && !way.contains("[*].")
                    && words::stems(&key).len() > 1
                    && words::ends_in(Class::Id, &key)
                    && scalar(value).is_some() =>
                {
                    self.walk(value, &way, &key, sought, 0);
                }
                _ => {}
            }
        }
    }

    /// Those that have the key of a thing of this kind.
    pub(super) fn own_keys(&self, noun: &str) -> impl Iterator<Item = &Field> {
        let sought = Sought::new(noun);
        self.all.iter().filter(move |field| {
            field.name.is_empty()
                || (words::ends_in(Class::Id, &field.name) && sought.is_key_field(&field.name))
        })
    }

    /// Those of the body in this class, in the order of its words.
    pub(super) fn in_class(&self, class: Class, noun: &str) -> Vec<&Field> {
        let sought = Sought::new(noun);
        let is = |field: &Field, word: &String| {
            let stems = words::stems(&field.name);
            stems
                .split_last()
                .is_some_and(|(last, owner)| last == word && (owner.is_empty() || sought.is_noun(owner)))
        };
        let with = |word| {
            self.all
                .iter()
                .filter(move |field| field.way.starts_with("body") && !field.is_list && is(field, word))
        };
        words::all(class).iter().flat_map(with).collect()
    }
}

impl Field {
    /// The expression, which the call need not have.
    pub(super) fn optional(&self) -> String {
        format!("{}?", self.way)
    }
}

/// The id in an object that stands for another thing, with its field and that thing's kind. In a list such an object
/// is mostly content, like the panels of a page, so there it counts only if it is named like a thing.
fn pointer<'a>(object: Json<'a>, name: &str, is_in_list: bool) -> Option<(Json<'a>, String, String)> {
    let is_id = |key: &str| words::stems(key).len() == 1 && words::ends_in(Class::Id, key);
    let (key, value) = object.members().find(|(key, value)| is_id(key) && scalar(*value).is_some())?;
    let typed = object.get("type").filter(|_| object.members().count() == 2).and_then(scalar);
    let kind = typed.clone().unwrap_or_else(|| name.trim_end_matches("_attributes").to_owned());
    (!is_in_list || typed.is_some() || words::ends_in(Class::Addition, &kind))
        .then(|| (value, key.into_owned(), kind))
}
