//! Calls that were answered with `input_required`, and come back under a new id.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;

use super::{Route, Waiting, remember};
use crate::json::Json;
use crate::message::{Message, TOOLS_CALL, same_id};

/// Longer arguments are compared by their start and length.
const MAX_KEPT_ARGUMENTS: usize = 16 * 1024;

/// What a retry must repeat. One that asks for something else is a call of its own, or the record would hide it.
#[derive(Debug)]
pub(super) struct Original {
    method: &'static str,
    name: Box<str>,
    arguments: Box<[u8]>,
    arguments_length: usize,
}

impl Original {
    pub(super) fn of(request: &Message<'_>) -> Option<Self> {
        let method = request.method.as_deref()?;
        let arguments = request.arguments.map_or("{}", Json::raw).as_bytes();
        Some(Self {
            method: [TOOLS_CALL, "prompts/get", "resources/read"]
                .into_iter()
                .find(|known| *known == method)?,
            name: request.name.as_deref()?.into(),
            arguments: arguments[..arguments.len().min(MAX_KEPT_ARGUMENTS)].into(),
            arguments_length: arguments.len(),
        })
    }

    fn is_repeated_by(&self, retry: &Self) -> bool {
        let value = |original: &Self| serde_json::from_slice::<Value>(&original.arguments).ok();
        let same_text = self.arguments == retry.arguments && self.arguments_length == retry.arguments_length;
        (self.method, &self.name) == (retry.method, &retry.name)
            && (same_text || value(self).is_some_and(|ours| Some(ours) == value(retry)))
    }
}

#[derive(Debug, Default)]
pub(super) struct Retries(VecDeque<Expected>);

#[derive(Debug)]
struct Expected {
    call: u64,
    seat: Option<Arc<str>>,
    original: Original,
    state: Option<Box<str>>,
}

impl Retries {
    pub(super) fn expect(&mut self, waiting: Waiting, state: Option<Json<'_>>) {
        if let Some(original) = waiting.original {
            let state = state.filter(|state| !state.is_null()).map(|state| state.raw().into());
            remember(&mut self.0, Expected { call: waiting.call, seat: waiting.seat, original, state });
        }
    }

    /// The call that this request continues.
    pub(super) fn resume(&mut self, route: &Route, request: &Message<'_>) -> Option<u64> {
        if request.request_state.is_none() && !request.has_input_responses {
            return None;
        }
        let retry = Original::of(request)?;
        // The latest first: an older one with the same state is most likely a call that was never retried.
        let at = self.0.iter().rposition(|expected| {
            let same_state = match (&expected.state, request.request_state) {
                (Some(ours), Some(theirs)) => same_id(ours, theirs),
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            };
            same_state && expected.seat == route.seat && expected.original.is_repeated_by(&retry)
        })?;
        self.0.remove(at).map(|expected| expected.call)
    }
}
