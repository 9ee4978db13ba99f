//! What names suggest. It chooses among readings that the runs allow, and never stands in for one.

use onrecord_guard::words::{self, Class, Verb};

pub(super) fn is_name(name: &str) -> bool {
    words::ends_in(Class::Name, name) || words::ends_in(Class::Title, name) || words::is_file(name)
}

/// Whether a field names where a thing is, as `project` and `board_id` do, and `assignee_id` does not.
pub(super) fn is_place(name: &str) -> bool {
    let is_container = [Class::Container, Class::Parent, Class::Folder, Class::File]
        .iter()
        .any(|it| words::ends_in(*it, name));
    let is_attribute = [Class::Attribute, Class::Incidental].iter().any(|it| words::starts_with(*it, name));
    let is_key = words::is_key(name) && owner(name).is_some();
    is_container || (is_key && (!is_attribute || words::starts_with(Class::Container, name)))
}

/// What an operation is about: `comment` for `add_comments_to_issue`.
pub(super) fn noun(name: &str) -> Option<String> {
    last_noun(&words::split(name))
}

/// What a field is about: `run` for `run_id`, and nothing for `new_name`.
pub(super) fn owner(field: &str) -> Option<String> {
    let mut all = words::split(field);
    all.pop_if(|last| words::is_key(last) || is_name(last));
    last_noun(&all)
}

fn last_noun(all: &[String]) -> Option<String> {
    let is_noun = |word: &&String| {
        let others = [Class::Manner, Class::Filler, Class::Move, Class::Routing, Class::Destination];
        // Many verbs of the open class are nouns as well.
        words::verb(word).is_none_or(|verb| verb == Verb::Open)
            && !others.iter().any(|it| words::is(*it, word))
    };
    let object = all.iter().take_while(|word| !words::is(Class::Preposition, word));
    let last = words::singular(object.filter(is_noun).last()?);
    last.chars().all(|c| c.is_ascii_alphanumeric()).then_some(last)
}

/// `wanted`, or with a number if that is taken.
pub(super) fn unused(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}{number}"));
    std::iter::once(wanted.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}
