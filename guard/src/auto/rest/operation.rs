//! An operation in an OpenAPI 3 or Swagger 2 document.

use serde_json::Value;

use crate::auto::tool::resolve;
use crate::words::{self, Verb};

pub(super) struct Operation<'a> {
    pub(super) method: String,
    pub(super) route: Path<'a>,
    document: &'a Value,
    definition: &'a Value,
}

/// A path's segments. A parameter keeps its braces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Path<'a>(pub(super) Vec<&'a str>);

pub(super) fn parameter(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

impl<'a> Path<'a> {
    pub(super) fn last_word(&self) -> &'a str {
        self.0.iter().rev().find(|segment| parameter(segment).is_none()).unwrap_or(&"")
    }

    pub(super) fn is_item(&self) -> bool {
        self.0.last().is_some_and(|last| parameter(last).is_some())
    }

    /// The same but for the names of the parameters.
    pub(super) fn is_like(&self, other: &[&str]) -> bool {
        self.0.len() == other.len()
            && self
                .0
                .iter()
                .zip(other)
                .all(|(a, b)| a == b || (parameter(a).is_some() && parameter(b).is_some()))
    }

    /// The resource's name. `value` gives the expression for the parameter at each place.
    pub(super) fn resource(&self, value: impl Fn(usize, &str) -> String) -> String {
        let segment = |(at, segment): (usize, &&str)| {
            parameter(segment)
                .map_or_else(|| words::singular(segment), |name| format!("{{{}}}", value(at, name)))
        };
        self.0.iter().enumerate().map(segment).collect::<Vec<_>>().join("/")
    }
}

impl<'a> Operation<'a> {
    /// Those whose path a policy can spell. A segment such as `{index}.{type}` it cannot.
    pub(super) fn all(document: &'a Value) -> Vec<Self> {
        let is_spellable =
            |segment: &&str| !parameter(segment).unwrap_or(segment).contains(['{', '}', '*', '?', '\'', '$']);
        let mut operations = Vec::new();
        for (path, item) in document["paths"].as_object().into_iter().flatten() {
            let route = Path(path.split('/').filter(|segment| !segment.is_empty()).collect());
            if !route.0.iter().all(is_spellable) {
                continue;
            }
            for method in ["get", "post", "put", "patch", "delete"] {
                let definition = resolve(document, item).get(method);
                operations.extend(definition.map(|definition| Self {
                    method: method.to_uppercase(),
                    route: route.clone(),
                    document,
                    definition,
                }));
            }
        }
        // A literal segment is more exact than a parameter, so its rule comes first.
        operations.sort_by_key(|operation| {
            operation
                .route
                .0
                .iter()
                .map(|segment| {
                    Some(*segment)
                        .filter(|word| parameter(word).is_none())
                        .map_or((true, ""), |word| (false, word))
                })
                .collect::<Vec<_>>()
        });
        operations
    }

    /// The words of its id and of its summary.
    pub(super) fn words(&self) -> [Vec<String>; 2] {
        ["operationId", "summary"].map(|key| words::split(self.definition[key].as_str().unwrap_or("")))
    }

    pub(super) fn verb(&self) -> Option<Verb> {
        let [id, summary] = self.words();
        let is_noun = |word: &String| {
            *word == "post"
                || self
                    .route
                    .0
                    .iter()
                    .any(|segment| words::is_plural(segment) && words::singular(segment) == *word)
        };
        id.iter()
            .filter(|word| !is_noun(word))
            .find_map(|word| words::verb(word))
            .or_else(|| words::spoken_verb(summary.first()?))
    }

    pub(super) fn answer(&self) -> &'a Value {
        let response = ["201", "200"].into_iter().find_map(|status| self.definition["responses"].get(status));
        response.map_or(&Value::Null, |response| self.schema_of(response))
    }

    pub(super) fn body(&self) -> &'a Value {
        let mut parameters = self.definition["parameters"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|one| resolve(self.document, one));
        self.schema_of(parameters.find(|one| one["in"] == "body").unwrap_or(&self.definition["requestBody"]))
    }

    /// A schema's properties, with those that it takes in by `allOf`.
    pub(super) fn properties(&self, schema: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let parts = schema["allOf"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|part| resolve(self.document, part))
            .chain([schema]);
        let properties = parts.filter_map(|part| part["properties"].as_object()).flatten();
        properties.map(|(name, schema)| (name.as_str(), resolve(self.document, schema))).collect()
    }

    pub(super) fn resolved(&self, schema: &'a Value) -> &'a Value {
        resolve(self.document, schema)
    }

    fn schema_of(&self, message: &'a Value) -> &'a Value {
        let message = resolve(self.document, message);
        let content = message["content"]
            .as_object()
            .into_iter()
            .flatten()
            .find(|(media, _)| media.contains("json") || *media == "*/*");
        resolve(self.document, &content.map_or(message, |(_, content)| content)["schema"])
    }
}
