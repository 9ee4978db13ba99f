//! An OpenAPI document as a server whose tools are its operations and its named schemas.

use std::sync::Arc;

use serde_json::Value;

use crate::schema::child;
use crate::{Server, Tool};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

pub(crate) fn read(mut server: Server, document: Value) -> Server {
    let members = |pointer: &str| document.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
    let holder = |name: String, definition: &Value| {
        let mut schemas = Vec::new();
        find_schemas(definition, "", &mut schemas);
        Tool::of_api(name, definition.clone(), schemas)
    };
    for (path, item) in members("/paths") {
        let operations = METHODS.iter().filter_map(|method| {
            Some(holder(format!("{} {path}", method.to_uppercase()), item.get(method)?))
        });
        server.tools.extend(
            operations
                .chain(item.get("parameters").map(|shared| holder(format!("{path} parameters"), shared))),
        );
    }
    for section in ["/components/schemas", "/definitions"] {
        server.tools.extend(members(section).map(|(name, schema)| {
            Tool::of_api(format!("#{section}/{name}"), schema.clone(), vec![String::new()])
        }));
    }
    for section in [
        "/components/parameters",
        "/components/requestBodies",
        "/components/responses",
        "/parameters",
        "/responses",
    ] {
        server.tools.extend(
            members(section).map(|(name, definition)| holder(format!("#{section}/{name}"), definition)),
        );
    }
    server.name = document["info"]["title"].as_str().map_or(server.name, str::to_owned);
    server.document = Some(Arc::new(document));
    server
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
