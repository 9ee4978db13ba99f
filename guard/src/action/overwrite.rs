//! Calls that ask to replace what exists.

use onrecord_wire::Json;

use super::{Action, Body};
use crate::words::{self, Class};

/// Options stand at the top, or in an object or two. Deeper down is content.
const MAX_DEPTH: usize = 3;

impl Action<'_> {
    /// The field with which it does so.
    pub(crate) fn declared_overwrite(&self) -> Option<String> {
        let places = match self.request() {
            None => [self.arguments.as_deref(), None, None],
            Some(request) => {
                let body = match &request.body {
                    Body::Fields(fields) | Body::Xml(fields) | Body::Doubtful(fields, _) => Some(&**fields),
                    Body::NoFields | Body::Unreadable(_) => None,
                };
                [Some(&*request.query), Some(&*request.headers), body]
            }
        };
        places.into_iter().flatten().filter_map(Json::parse).find_map(|fields| find(fields, MAX_DEPTH))
    }
}

fn find(json: Json<'_>, depth: usize) -> Option<String> {
    let depth = depth.checked_sub(1)?;
    let in_member = |(name, value): (std::borrow::Cow<'_, str>, Json<'_>)| {
        let text = value.string().unwrap_or(value.raw().into());
        if overwrites(&name, &text) { Some(name.into_owned()) } else { find(value, depth) }
    };
    json.members().find_map(in_member).or_else(|| json.items().find_map(|item| find(item, depth)))
}

/// Whether this value of this field asks for it.
pub(crate) fn overwrites(name: &str, value: &str) -> bool {
    let stems = words::stems(name);
    let is_declined = || words::is(Class::Declining, &value.trim().to_lowercase());
    let is_switch = stems.first().is_some_and(|first| words::is(Class::Overwrite, first))
        || stems.last().is_some_and(|last| words::is(Class::Overwrite, last));
    if is_switch {
        return !is_declined();
    }
    words::any(Class::Conflict, &stems)
        && !is_declined()
        && (words::any(Class::OnConflict, &words::split(value)) || words::any(Class::OnConflict, &stems))
}
