//! What names suggest. It chooses among readings that the runs allow, and never stands in for one.

use onrecord_guard::words::{self, Class, Verb};

pub(super) fn is_name(name: &str) -> bool {
    words::ends_in(Class::Name, name) || words::ends_in(Class::Title, name) || words::is_file(name)
}

/// Whether a field names where a thing is, as `project` and `board_id` do, and `assignee_id` does not.
pub(super) fn is_place(name: &str) -> bool {
    let is_container =
        [Class::Container, Class::Parent, Class::Folder].iter().any(|it| words::ends_in(*it, name));
    let is_attribute = [Class::Attribute, Class::Incidental].iter().any(|it| words::starts_with(*it, name));
    let is_key = words::is_key(name) && noun(name).is_some();
    is_container || (is_key && (!is_attribute || words::starts_with(Class::Container, name)))
}

/// `comment` for `add_comments_to_issue`, and `run` for `run_id`.
pub(super) fn noun(name: &str) -> Option<String> {
    let is_other = |word: &String| {
        let classes = [Class::Manner, Class::Filler, Class::Move, Class::Routing];
        // Many verbs of the open class are nouns as well.
        words::verb(word).is_some_and(|verb| verb != Verb::Open)
            || classes.into_iter().any(|class| words::is(class, word))
            || matches!(&*words::singular(word), "id" | "uid" | "uuid")
            || [Class::Key, Class::Title].into_iter().any(|class| words::is(class, word))
    };
    let all = words::split(name);
    let object = all.iter().take_while(|word| !words::is(Class::Preposition, word));
    let last = object.filter(|word| !is_other(word)).last()?;
    Some(words::singular(last)).filter(|noun| noun.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// `wanted`, or with a number if that is taken.
pub(super) fn unused(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}{number}"));
    std::iter::once(wanted.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}
