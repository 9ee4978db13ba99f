//! What `auto` guesses from a run.

use std::collections::BTreeSet;

use onrecord_guard::auto::{self, RestGuesser};
use onrecord_guard::things::Listed;
use onrecord_recorder::Error;
use onrecord_recorder::journal::{Door, RunSurvey};
use onrecord_wire::Status;

use super::recorded::{action_of, base_of, tools_by_server};

/// A policy's text. `None` for a run with no tool list, and no REST request that changes anything.
pub fn guess_policy(survey: &RunSurvey) -> Result<Option<String>, Error> {
    let tools: Vec<_> = tools_by_server(survey)?.into_values().flatten().collect();
    if !tools.is_empty() {
        return Ok(Some(auto::for_tools(&tools)));
    }
    let mut writes = Vec::new();
    for call in survey.calls().with_details() {
        let call = call?;
        if call.door == Door::Rest && !matches!(&*call.method, "GET" | "HEAD" | "OPTIONS") {
            writes.push(call);
        }
    }
    let Some(base) = writes.first().map(|call| base_of(survey, call)) else { return Ok(None) };
    let actions = writes.iter().filter_map(|call| action_of(call, &base)?.ok());
    Ok(Some(RestGuesser::new(&base, None).print(actions)))
}

/// The paths at which a run read a list over REST, as far as it can be read.
pub fn listed_paths(survey: &RunSurvey) -> BTreeSet<String> {
    let calls = survey.calls().map_while(Result::ok);
    let reads =
        calls.filter(|call| call.door == Door::Rest && call.method == "GET" && call.status == Status::Ok);
    let lists =
        reads.filter(|call| call.result.as_deref().is_some_and(|result| Listed::of(result.into()).is_some()));
    lists.filter_map(|call| Some(base_of(survey, &call) + call.name.as_deref()?)).collect()
}
