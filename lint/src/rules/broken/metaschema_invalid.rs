use std::collections::HashSet;

use serde_json::Value;

use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Context, Group, Rule};
use crate::schema::{Node, Place, Side};
use crate::{Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "metaschema-invalid",
    group: Group::AnySchema,
    severity: Severity::Error,
    summary: "The schema is not valid JSON Schema 2020-12.",
    why: "The usual causes are habits from draft 4 or Swagger, type names from a programming language, \
          and serialisers that write an empty map as `[]` or `null`.",
    breaks: "the Anthropic API fails the whole request; other clients drop the tool",
    families: &[],
    bad: r#"{"type": "int"}"#,
    good: r#"{"type": "integer"}"#,
    check: Check::Tool(check),
};

fn check(tool: &Tool, nodes: &[Node<'_>], context: &Context<'_>, sink: &mut Sink) {
    let is_old_api = context
        .server
        .document
        .as_ref()
        .is_some_and(|document| document["openapi"].as_str().is_none_or(|version| version < "3.1"));
    for root in nodes.iter().filter(|node| node.place == Place::Root) {
        let is_old_output = root.side == Side::Output
            && root.schema["$schema"].as_str().is_some_and(|dialect| dialect.contains("draft-0"));
        let metaschema = if is_old_output {
            jsonschema::draft7::meta::validator()
        } else {
            jsonschema::draft202012::meta::validator()
        };
        if metaschema.is_valid(root.schema) {
            continue;
        }
        let mut seen = HashSet::new();
        for error in metaschema
            .iter_errors(root.schema)
            .filter(|error| seen.insert(error.instance_path().to_string()))
            .take(MAX_REPORTED)
        {
            let pointer = format!("{}{}", root.pointer, error.instance_path());
            let (owner, keyword) = pointer.rsplit_once('/').unwrap_or_default();
            let value = tool.definition.pointer(&pointer).unwrap_or(&Value::Null);
            // Before 3.1 these are OpenAPI's own dialect. A pattern that does not compile is `pattern-unportable`.
            let is_dialect = value == "file"
                || (value.is_boolean() && (keyword.starts_with("exclusive") || owner == root.pointer));
            if !(is_old_api && is_dialect) && error.kind().keyword() != "format" {
                let (message, help) = explain(keyword, value).unwrap_or_else(|| {
                    (
                        format!("`{keyword}` is not valid here: {}", excerpt(&error.to_string(), 120)),
                        "see the JSON Schema reference for this keyword".into(),
                    )
                });
                sink.add(&pointer, message, help);
            }
        }
    }
}

const MAX_REPORTED: usize = 100;

fn explain(keyword: &str, value: &Value) -> Option<(String, String)> {
    let shown = excerpt(&value.to_string(), 60);
    let (message, help) = match (keyword, value) {
        ("type", Value::String(name)) => (format!("JSON Schema has no type {shown}"), type_for(name)),
        ("type", _) => (format!("{shown} is not a type, or a list of distinct types"), type_for("")),
        ("required", Value::Bool(_)) => (
            "`required` is a boolean on the property".into(),
            "list the property's name in its parent's `required`, or leave it out",
        ),
        ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => {
            (format!("`{keyword}` is a boolean, as in draft 4"), "make it the bound itself, a number")
        }
        ("items", Value::Array(_)) => (
            "`items` is a list, as in draft 7".into(),
            "use `prefixItems` for a tuple, or one schema for all items",
        ),
        ("properties", Value::Array(_) | Value::Null) => {
            (format!("`properties` is {shown}"), "write an object, and {} where there are none")
        }
        (_, Value::Null) => (format!("`{keyword}` is null"), "leave the keyword out"),
        _ => return None,
    };
    Some((message, help.to_owned()))
}

fn type_for(name: &str) -> &'static str {
    match &*name.to_lowercase() {
        "int" | "integer" | "long" | "int32" | "int64" | "uint" => r#"write "integer""#,
        "float" | "double" | "decimal" | "number" => r#"write "number""#,
        "bool" | "boolean" => r#"write "boolean""#,
        "str" | "text" | "string" | "date" | "datetime" | "uuid" => r#"write "string""#,
        "list" | "tuple" | "array" => r#"write "array""#,
        "dict" | "map" | "object" => r#"write "object""#,
        _ => "use string, number, integer, boolean, object, array or null",
    }
}
