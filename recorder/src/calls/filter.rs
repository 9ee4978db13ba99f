//! Choosing calls.

use onrecord_wire::json::Token;
use onrecord_wire::{Json, Status};

use super::Call;

/// A call passes if it meets every condition that is set. Within a list, any one will do.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Tool names or REST paths, in which `*` stands for any text.
    pub tools: Vec<String>,
    pub statuses: Vec<Status>,
    pub conversation: Option<String>,
    /// Text to find in the method, name, arguments, result or error, whatever its case.
    pub text: Option<String>,
}

impl Filter {
    pub fn passes(&self, call: &Call) -> bool {
        let is_named = |pattern: &String| {
            call.name.as_ref().is_some_and(|name| onrecord_wire::glob_matches(pattern, name))
        };
        (self.tools.is_empty() || self.tools.iter().any(is_named))
            && (self.statuses.is_empty()
                || (self.statuses.contains(&call.status) && !call.is_declined_probe()))
            && (self.conversation.is_none() || self.conversation == call.conversation)
            && self.text.as_ref().is_none_or(|text| mentions(call, &text.to_lowercase()))
    }
}

fn mentions(call: &Call, lowercase: &str) -> bool {
    let is_in = |text: &str| text.to_lowercase().contains(lowercase);
    let mut values = [&call.arguments, &call.result, &call.rpc_error].into_iter().flatten();
    is_in(&call.method)
        || call.name.as_deref().is_some_and(is_in)
        || values.any(|value| any_text(Json::from(&**value), 2, &is_in))
}

/// Looks behind escapes, also in JSON that is inside a string: many servers write `é` as `\u00e9`.
fn any_text(json: Json<'_>, levels: usize, is_in: &impl Fn(&str) -> bool) -> bool {
    let is_in_string = |(token, _)| match token {
        Token::Leaf(leaf) if leaf.raw().contains('\\') => {
            leaf.string().is_some_and(|text| match Json::parse(&text) {
                Some(inner) if levels > 0 => any_text(inner, levels - 1, is_in),
                _ => is_in(&text),
            })
        }
        _ => false,
    };
    is_in(json.raw()) || json.tokens().any(is_in_string)
}
