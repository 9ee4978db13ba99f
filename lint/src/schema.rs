//! Walking a tool's schemas. Only what can be reached from a root is visited, and each place once.

use std::cmp::Reverse;
use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

pub(crate) const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const CONDITIONS: [&str; 6] = ["not", "if", "then", "else", "contains", "propertyNames"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Input,
    Output,
    /// A schema in an OpenAPI document.
    Api,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place<'a> {
    Root,
    Property(&'a str),
    /// The items of an array, or the other members of an object.
    Inner,
    /// A part of a combinator, or a condition. It adds to the schema that it is in.
    Branch,
    Definition,
}

#[derive(Debug)]
pub(crate) struct Node<'a> {
    pub(crate) pointer: String,
    pub(crate) schema: &'a Value,
    pub(crate) place: Place<'a>,
    pub(crate) side: Side,
    /// What `#` means here.
    pub(crate) root: &'a Value,
    /// For a branch, the schemas that it adds to.
    pub(crate) outer: Vec<&'a Value>,
    /// How many objects or arrays it is inside.
    pub(crate) depth: usize,
}

impl<'a> Node<'a> {
    pub(crate) fn at(&self, keyword: &str) -> String {
        child(&self.pointer, keyword)
    }

    pub(crate) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.schema.get(keyword)
    }

    /// The types that it declares, if it declares any.
    pub(crate) fn types(&self) -> Vec<&'a str> {
        let mut types = types_of(self.schema);
        types.extend((!types.is_empty() && self.schema["nullable"] == true).then_some("null"));
        types
    }

    /// `enum`'s members, or `const`.
    pub(crate) fn choices(&self) -> Option<(&'static str, &'a [Value])> {
        let members = self.get("enum").and_then(Value::as_array).map(|members| ("enum", &members[..]));
        members.or_else(|| Some(("const", std::slice::from_ref(self.get("const")?))))
    }

    pub(crate) fn is_input_root(&self) -> bool {
        self.place == Place::Root && self.side == Side::Input
    }

    /// `` `limit` `` or `this schema`, for a sentence.
    pub(crate) fn title(&self) -> String {
        if let Place::Property(name) = self.place {
            format!("`{}`", crate::finding::excerpt(name, 60))
        } else {
            "this schema".to_owned()
        }
    }

    /// How many levels it has as it is written, and the pointer of the first schema on the last of them.
    pub(crate) fn deepest(&self) -> (usize, String) {
        let definitions = definitions(self.schema).map(|(pointer, schema)| {
            self.inner(format!("{}{pointer}", self.pointer), schema, Place::Definition)
        });
        let below = self.children().into_iter().chain(definitions).map(|node| node.deepest());
        match below.min_by_key(|(levels, _)| Reverse(*levels)) {
            Some((levels, pointer)) => (levels + 1, pointer),
            None => (1, self.pointer.clone()),
        }
    }

    fn inner(&self, pointer: String, schema: &'a Value, place: Place<'a>) -> Self {
        let outer =
            if place == Place::Branch { [&self.outer[..], &[self.schema]].concat() } else { Vec::new() };
        Self {
            pointer,
            schema,
            place,
            outer,
            depth: self.depth + usize::from(matches!(place, Place::Property(_) | Place::Inner)),
            ..*self
        }
    }

    fn children(&self) -> Vec<Self> {
        let mut children = Vec::new();
        for (keyword, value) in self.schema.as_object().into_iter().flatten() {
            let (place, is_map) = match &**keyword {
                "properties" | "patternProperties" => (Place::Inner, true),
                "dependentSchemas" => (Place::Branch, true),
                "items"
                | "prefixItems"
                | "additionalProperties"
                | "additionalItems"
                | "unevaluatedProperties"
                | "unevaluatedItems" => (Place::Inner, false),
                _ if COMBINATORS.contains(&&**keyword) || CONDITIONS.contains(&&**keyword) => {
                    (Place::Branch, false)
                }
                _ => continue,
            };
            let pointer = self.at(keyword);
            match value {
                Value::Object(members) if is_map => children.extend(members.iter().map(|(name, schema)| {
                    self.inner(
                        child(&pointer, name),
                        schema,
                        if keyword == "properties" { Place::Property(name) } else { place },
                    )
                })),
                Value::Array(items) if !is_map => children.extend(
                    items
                        .iter()
                        .enumerate()
                        .map(|(at, item)| self.inner(format!("{pointer}/{at}"), item, place)),
                ),
                Value::Object(_) => children.push(self.inner(pointer, value, place)),
                _ => {}
            }
        }
        children
    }
}

/// In the order of the document, with each definition after its first use.
/// `starts` point into `definition`. References lead into `document`, or else into the schema that they are in.
pub(crate) fn nodes<'a>(
    definition: &'a Value,
    starts: &[(&str, Side)],
    document: Option<&'a Value>,
) -> Vec<Node<'a>> {
    let mut nodes = Vec::new();
    for &(start, side) in starts {
        let Some(schema) = definition.pointer(start).filter(|schema| schema.is_object()) else {
            continue;
        };
        let root = document.unwrap_or(schema);
        let mut unvisited = vec![Node {
            pointer: start.to_owned(),
            schema,
            place: Place::Root,
            side,
            root,
            outer: Vec::new(),
            depth: 0,
        }];
        let mut visited = HashSet::new();
        while let Some(node) = unvisited.pop() {
            if !visited.insert(std::ptr::from_ref(node.schema)) {
                continue;
            }
            // A document's named schemas are each looked at by themselves. Other targets are reached on the way.
            let target = match node.schema["$ref"].as_str() {
                Some(reference) if side != Side::Api => resolve(root, reference),
                _ => None,
            };
            let definition = target.filter(|(pointer, _)| !pointer.starts_with("/properties"));
            unvisited.extend(
                definition.map(|(pointer, schema)| {
                    node.inner(format!("{start}{pointer}"), schema, Place::Definition)
                }),
            );
            unvisited.extend(node.children().into_iter().rev());
            nodes.push(node);
        }
    }
    nodes
}

/// A local reference's target, with its pointer. Nothing is ever fetched.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<(String, &'a Value)> {
    let own_id = root["$id"].as_str().map(|id| id.trim_end_matches('#')).unwrap_or("");
    let is_named = |schema: &Value| {
        schema["$id"] == reference
            || ["$anchor", "$dynamicAnchor"]
                .iter()
                .any(|key| reference.strip_prefix('#').is_some_and(|anchor| schema[key] == anchor))
    };
    match reference.strip_prefix(own_id).unwrap_or(reference) {
        "" => Some((String::new(), root)),
        local if local == "#" || local.starts_with("#/") => {
            let pointer = percent_decode_str(&local[1..]).decode_utf8_lossy().into_owned();
            root.pointer(&pointer).map(|schema| (pointer, schema))
        }
        _ => definitions(root).find(|(_, schema)| is_named(schema)),
    }
}

/// The named schemas at a root, each with its pointer.
pub(crate) fn definitions(root: &Value) -> impl Iterator<Item = (String, &Value)> {
    ["$defs", "definitions"].into_iter().flat_map(move |section| {
        root[section]
            .as_object()
            .into_iter()
            .flatten()
            .map(move |(name, schema)| (child(&format!("/{section}"), name), schema))
    })
}

/// The schema itself, or what it refers to.
pub(crate) fn followed<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let target = |schema: &&'a Value| resolve(root, schema["$ref"].as_str()?).map(|(_, target)| target);
    std::iter::successors(Some(schema), target).take(16).last().unwrap_or(schema)
}

pub(crate) fn types_of(schema: &Value) -> Vec<&str> {
    schema["type"]
        .as_array()
        .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

/// A name that JSON Schema lacks is another rule's business, and fits anything here.
pub(crate) fn is_of_type(value: &Value, name: &str) -> bool {
    match name {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "object" => value.is_object(),
        "array" => value.is_array(),
        "null" => value.is_null(),
        _ => true,
    }
}

pub(crate) fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}
