//! The request that a retry has to repeat.

use serde_json::Value;

use crate::json::Json;
use crate::message::{Message, TOOLS_CALL};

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

    pub(super) fn is_repeated_by(&self, retry: &Self) -> bool {
        let value = |original: &Self| serde_json::from_slice::<Value>(&original.arguments).ok();
        let same_text = self.arguments == retry.arguments && self.arguments_length == retry.arguments_length;
        (self.method, &self.name) == (retry.method, &retry.name)
            && (same_text || value(self).is_some_and(|ours| Some(ours) == value(retry)))
    }
}
