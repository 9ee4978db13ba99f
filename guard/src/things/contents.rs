//! What a thing shows that it holds.

use onrecord_wire::Json;

use super::{Sought, scalar};
use crate::words::{self, Class};

/// A sign in a thing's own answer that it holds more than `known` things, for which `is_known` tells a key.
pub(crate) fn unknown_contents(
    answer: Json<'_>,
    known: usize,
    is_known: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let wrapped = answer.members().filter(|(_, value)| value.is_object() && answer.get("id").is_none());
    let mut members = answer.members().chain(wrapped.flat_map(|(_, thing)| thing.members()));
    members.find_map(|(name, value)| {
        let mut stems = words::stems(&name);
        let is_count = words::any(Class::Total, &stems)
            || words::split(&name).last().is_some_and(|last| words::is_plural(last));
        stems.retain(|stem| !words::is(Class::Total, stem));
        if !stems.last().is_some_and(|last| words::is(Class::Child, last)) {
            return None;
        }
        if let Ok(count) = value.raw().parse::<usize>() {
            return (is_count && count > known).then(|| format!("its `{name}` is {count}"));
        }
        let sought = Sought::new(&name);
        let keys_of = |item: Json<'_>| {
            if item.is_number() { Vec::from_iter(scalar(item)) } else { sought.keys_of(item) }
        };
        value
            .items()
            .flat_map(keys_of)
            .find(|key| !is_known(key))
            .map(|key| format!("its `{name}` has {key}"))
    })
}
