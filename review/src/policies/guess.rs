//! What `auto` guesses from a run.

use onrecord_guard::auto::{self, RestGuesser};
use onrecord_recorder::Error;
use onrecord_recorder::journal::{Door, RunSurvey};

use super::recorded::{action_of, base_of, tools_by_server};

/// A policy's text. `None` for a run with no tool list, and no REST request that changes anything.
pub fn guess_policy(survey: &RunSurvey) -> Result<Option<String>, Error> {
    let tools: Vec<_> = tools_by_server(survey)?.into_values().flatten().collect();
    if !tools.is_empty() {
        return Ok(Some(auto::for_tools(&tools)));
    }
    let mut writes = Vec::new();
    for call in survey.calls() {
        let call = call?;
        if call.door == Door::Rest && !matches!(&*call.method, "GET" | "HEAD" | "OPTIONS") {
            writes.push(call);
        }
    }
    let Some(base) = writes.first().map(|call| base_of(survey, call)) else { return Ok(None) };
    let actions = writes.iter().filter_map(|call| action_of(call, &base)?.ok());
    Ok(Some(RestGuesser::new(&base, None).print(actions)))
}
