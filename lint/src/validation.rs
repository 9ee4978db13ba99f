//! Holding values against a server's schema, in bounded time whatever that schema is.

use std::collections::HashMap;

use jsonschema::PatternOptions;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::finding::excerpt;
use crate::schema::resolve;

/// References can make a small schema stand for an exponentially large one.
const MAX_UNFOLDED: usize = 200_000;
const MAX_REFERENCE_DEPTH: usize = 300;
const MAX_BACKTRACKING: usize = 20_000;

#[derive(Debug)]
pub(crate) struct Validator(jsonschema::Validator);

pub(crate) struct Violation {
    /// Where in the value, and where in the schema.
    pub(crate) place: String,
    pub(crate) schema_pointer: String,
    pub(crate) keyword: String,
    pub(crate) message: String,
}

impl Validator {
    /// `None` for a schema that is broken, needs a fetch, or is too costly. Other rules report those.
    pub(crate) fn new(schema: &Value) -> Option<Self> {
        if !schema.is_object() || unfolded_size(schema, schema, 0, &mut HashMap::new()) > MAX_UNFOLDED {
            return None;
        }
        let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKING).size_limit(1 << 20);
        jsonschema::options()
            .should_validate_formats(false)
            .with_pattern_options(patterns)
            .build(schema)
            .ok()
            .map(Self)
    }

    pub(crate) fn violations(&self, value: &Value) -> Vec<Violation> {
        if self.0.is_valid(value) {
            return Vec::new();
        }
        let errors = self
            .0
            .iter_errors(value)
            .filter(|error| !matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }));
        let violation = |error: jsonschema::ValidationError<'_>| Violation {
            place: error.instance_path().to_string(),
            schema_pointer: error.schema_path().to_string(),
            keyword: error.kind().keyword().to_owned(),
            message: excerpt(&error.to_string(), 160),
        };
        errors.take(5).map(violation).collect()
    }
}

fn unfolded_size<'a>(
    root: &'a Value,
    value: &'a Value,
    depth: usize,
    known: &mut HashMap<&'a str, usize>,
) -> usize {
    if depth > MAX_REFERENCE_DEPTH {
        return usize::MAX;
    }
    let mut size = 1_usize;
    if let Some(reference) = value["$ref"].as_str() {
        if !known.contains_key(reference) {
            // A cycle goes only as deep as the value that is checked.
            known.insert(reference, 1);
            let target_size = resolve(root, reference)
                .map_or(1, |(_, target)| unfolded_size(root, target, depth + 1, known));
            known.insert(reference, target_size);
        }
        size = size.saturating_add(known[reference]);
    }
    let inside = value
        .as_object()
        .into_iter()
        .flat_map(|members| members.values())
        .chain(value.as_array().into_iter().flatten());
    inside.fold(size, |size, inner| size.saturating_add(unfolded_size(root, inner, depth + 1, known)))
}
