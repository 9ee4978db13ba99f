//! An OpenAPI document in parts that stand for tools: its operations and its named schemas.

use serde_json::Value;

use crate::schema::child;

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

pub(crate) struct Part {
    pub(crate) name: String,
    pub(crate) definition: Value,
    /// Pointers into the definition.
    pub(crate) schemas: Vec<String>,
}

pub(crate) fn parts(document: &Value) -> Vec<Part> {
    let mut parts = Vec::new();
    let members = |pointer: &str| document.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
    let holder = |name: String, definition: &Value| {
        let mut schemas = Vec::new();
        find_schemas(definition, "", &mut schemas);
        Part { name, definition: definition.clone(), schemas }
    };
    for (path, item) in members("/paths") {
        let operations = METHODS.iter().filter_map(|method| {
            Some(holder(format!("{} {path}", method.to_uppercase()), item.get(method)?))
        });
        parts.extend(
            operations
                .chain(item.get("parameters").map(|shared| holder(format!("{path} parameters"), shared))),
        );
    }
    for section in ["/components/schemas", "/definitions"] {
        parts.extend(members(section).map(|(name, schema)| Part {
            name: format!("#{section}/{name}"),
            definition: schema.clone(),
            schemas: vec![String::new()],
        }));
    }
    for section in [
        "/components/parameters",
        "/components/requestBodies",
        "/components/responses",
        "/parameters",
        "/responses",
    ] {
        parts.extend(
            members(section).map(|(name, definition)| holder(format!("#{section}/{name}"), definition)),
        );
    }
    parts
}

/// A Swagger 2 parameter with a `type` is its own schema, and so is a reference.
fn find_schemas(value: &Value, pointer: &str, found: &mut Vec<String>) {
    match value {
        Value::Object(members)
            if members.contains_key("$ref")
                || (members.contains_key("in") && members.contains_key("type")) =>
        {
            found.push(pointer.to_owned())
        }
        Value::Object(members) => {
            for (key, member) in
                members.iter().filter(|(key, _)| !key.starts_with("example") && !key.starts_with("x-"))
            {
                if key == "schema" {
                    found.push(child(pointer, key))
                } else {
                    find_schemas(member, &child(pointer, key), found)
                }
            }
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| find_schemas(item, &format!("{pointer}/{at}"), found)),
        _ => {}
    }
}
