//! What `auto` guesses from a run.

use std::collections::BTreeSet;

use onrecord_guard::auto::{self, Shape};
use onrecord_recorder::Error;
use onrecord_recorder::journal::{Door, RunSurvey};

use super::recorded::{base_of, tools_by_server};

/// A policy's text. `None` for a run with no tool list, and no REST request that changes anything.
pub fn guess_policy(survey: &RunSurvey) -> Result<Option<String>, Error> {
    let tools: Vec<_> = tools_by_server(survey)?.into_values().flatten().collect();
    if !tools.is_empty() {
        return Ok(Some(auto::for_tools(&tools)));
    }
    let mut shapes = BTreeSet::new();
    for call in survey.calls() {
        let call = call?;
        if call.door == Door::Rest && !matches!(&*call.method, "GET" | "HEAD" | "OPTIONS") {
            let base = base_of(survey, &call);
            shapes.extend(Shape::of(&format!("{base}{}", call.name.unwrap_or_default()), &base));
        }
    }
    Ok((!shapes.is_empty())
        .then(|| auto::for_shapes(shapes.iter().map(|shape| (shape, shape.is_collection(None))))))
}
