//! The vocabulary of tool names, arguments and paths. The words themselves are data, in `words.toml`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Read,
    /// The reads that are still reads as the last word of a POST.
    Search,
    Create,
    Add,
    /// The deletes that are no nouns too.
    Erase,
    Delete,
    Change,
    Open,
    /// Makes or replaces what the caller names.
    Write,
    Move,
    /// Says only how a call travels.
    Manner,
    /// Reads that may also change the thing whose id they take.
    DoubtfulRead,
    Conjunction,
    Preposition,
    Filler,
    /// Stands before an API's collections.
    Routing,
    /// Things that only add to what they are made in.
    Addition,
    /// Things whose making changes something else.
    Lever,
    /// Things whose making sets code running.
    Job,
    /// What an id may point to without that being changed.
    Attribute,
    /// Parameters of a query that pick which data a path is about.
    Scope,
    /// Things that everybody makes things in.
    Ambient,
    /// Things of which a new thing would become a part.
    Document,
    /// Things within which a key is unique.
    Container,
    Folder,
    /// Fields that hold a container's key, without saying so.
    Parent,
    /// What a thing may hold of other people's.
    Child,
    /// Nouns whose plural is one object.
    Singleton,
    /// The keys that are nothing else.
    Id,
    /// Fields that hold a key, the most likely first.
    Key,
    /// Fields by which a server may take two things for one, the most likely first.
    Name,
    /// Fields with a name for people.
    Title,
    /// The names that two additions may well share.
    Heading,
    /// Fields that take any of a thing's keys.
    Reference,
    /// Says that a key is that of no thing.
    Incidental,
    Source,
    Destination,
    Listing,
    Content,
    Code,
    /// Code only where it is the whole name: a country code is none.
    AmbiguousCode,
    Language,
    Database,
    /// Arguments that pick what a tool does.
    Selector,
    /// Arguments that pick the kind of thing.
    Discriminator,
    Filter,
    File,
    Saving,
    Removing,
    /// Switches that let a create replace what exists.
    Overwrite,
    /// Fields that say what to do where the thing exists, and the choices that replace it.
    Conflict,
    OnConflict,
    /// What one thing has at the cost of its like, and the words that give it.
    Role,
    Becoming,
    Declining,
    /// Members that only wrap a thing.
    Envelope,
    /// Members that speak of further pages, and of all items.
    More,
    Total,
    /// Fields with the time of a thing's making.
    Created,
    /// Phrases: a read that has effects, a create that may change or find what exists, one that made nothing, and absence.
    TakesAway,
    MayChange,
    NeverChanges,
    MayFind,
    NotNew,
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Read,
    Create,
    /// Makes a new thing in some APIs, and extends an existing one in others.
    Add,
    Change,
    Delete,
    /// Does whatever its input says, or touches more than it names.
    Open,
}

static TABLE: LazyLock<HashMap<Class, Vec<String>>> = LazyLock::new(|| {
    let lists: HashMap<Class, String> = toml::from_str(include_str!("words.toml")).unwrap_or_default();
    let words = |list: String| list.split(',').map(|word| word.trim().to_owned()).collect();
    lists.into_iter().map(|(class, list)| (class, words(list))).collect()
});

pub fn all(class: Class) -> &'static [String] {
    TABLE.get(&class).map_or(&[], Vec::as_slice)
}

pub fn is(class: Class, word: &str) -> bool {
    all(class).iter().any(|known| known == word)
}

pub fn any(class: Class, words: &[String]) -> bool {
    words.iter().any(|word| is(class, word))
}

/// Whether a text in lower case has one of the class's phrases.
pub fn says(class: Class, text: &str) -> bool {
    all(class).iter().any(|phrase| text.contains(phrase))
}

pub fn starts_with(class: Class, name: &str) -> bool {
    stems(name).first().is_some_and(|first| is(class, first))
}

pub fn ends_in(class: Class, name: &str) -> bool {
    stems(name).last().is_some_and(|last| is(class, last))
}

/// `createWidget`, `create-widget` and `API_create_widget` all end in `create` and `widget`.
pub fn split(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut words = vec![String::new()];
    for (at, letter) in letters.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| letters[at]), letters.get(at + 1));
        let ends_acronym = before.is_some_and(char::is_uppercase)
            && after.is_some_and(|next| next.is_lowercase() && *next != 's');
        if !letter.is_alphanumeric()
            || (letter.is_uppercase() && (before.is_some_and(char::is_lowercase) || ends_acronym))
        {
            words.push(String::new());
        }
        if letter.is_alphanumeric()
            && let Some(word) = words.last_mut()
        {
            word.extend(letter.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

pub fn verb(word: &str) -> Option<Verb> {
    let classes = [
        (Class::Read, Verb::Read),
        (Class::Create, Verb::Create),
        (Class::Add, Verb::Add),
        (Class::Delete, Verb::Delete),
        (Class::Change, Verb::Change),
        (Class::Open, Verb::Open),
    ];
    classes.into_iter().find(|(class, _)| is(*class, word)).map(|(_, verb)| verb)
}

/// Also in the third person, as descriptions have it.
pub fn spoken_verb(word: &str) -> Option<Verb> {
    verb(word).or_else(|| verb(&singular(word)))
}

/// Whether a switch or an action of this name also changes other things, as `is_default` and `close_others` do.
pub fn displaces(name: &str) -> bool {
    let stems = stems(name);
    let leads =
        |word: &String| is(Class::Becoming, word) || matches!(verb(word), Some(Verb::Change | Verb::Delete));
    stems.split_last().is_some_and(|(last, rest)| is(Class::Role, last) && rest.first().is_none_or(leads))
}

pub fn singular(word: &str) -> String {
    let irregular = [
        ("people", "person"),
        ("children", "child"),
        ("indices", "index"),
        ("statuses", "status"),
        ("aliases", "alias"),
        ("movies", "movie"),
        ("cookies", "cookie"),
        ("caches", "cache"),
    ];
    if let Some((_, one)) = irregular.iter().find(|(many, _)| *many == word) {
        return (*one).to_owned();
    }
    match word.strip_suffix('s') {
        _ if ["ss", "us", "sis", "alias"].iter().any(|ending| word.ends_with(ending)) || word.len() < 3 => {
            word.to_owned()
        }
        _ if word.ends_with("ies") => format!("{}y", &word[..word.len() - 3]),
        _ if ["sses", "xes", "ches", "shes"].iter().any(|ending| word.ends_with(ending)) => {
            word[..word.len() - 2].to_owned()
        }
        stem => stem.unwrap_or(word).to_owned(),
    }
}

pub fn plural(word: &str) -> String {
    let candidates = [format!("{}ies", word.trim_end_matches('y')), format!("{word}es"), format!("{word}s")];
    let has_vowel_before_y =
        word.ends_with('y') && word.trim_end_matches('y').ends_with(['a', 'e', 'o', 'u']);
    candidates
        .into_iter()
        .skip(usize::from(has_vowel_before_y))
        .find(|plural| singular(plural) == word)
        .unwrap_or(format!("{word}s"))
}

pub fn is_plural(word: &str) -> bool {
    singular(word) != word
}

/// The words of a name, each in the singular.
pub fn stems(name: &str) -> Vec<String> {
    split(name).iter().map(|word| singular(word)).collect()
}

/// Whether two words may be forms of one, in any language that marks forms at the end.
pub fn are_alike(one: &str, other: &str) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    short == long || (short.len() >= 4 && long.len() <= short.len() + 2 && long.starts_with(short))
}

pub fn is_key(name: &str) -> bool {
    ends_in(Class::Key, name)
}

pub fn is_code(name: &str) -> bool {
    ends_in(Class::Code, name) && (stems(name).len() == 1 || !ends_in(Class::AmbiguousCode, name))
}

pub fn is_file(name: &str) -> bool {
    ends_in(Class::File, name) || stems(name).ends_with(&["file".into(), "name".into()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_every_class_and_no_other() {
        let lists: HashMap<Class, String> = toml::from_str(include_str!("words.toml")).unwrap();
        assert_eq!(lists.len(), Class::Missing as usize + 1);
    }

    #[test]
    fn names_come_apart_in_any_style() {
        for (name, words) in [
            ("API-getHTTPStatuses", "api get http status"),
            ("taskIDs", "task id"),
            ("list_branches", "list branch"),
            ("entities", "entity"),
        ] {
            assert_eq!(stems(name).join(" "), words);
        }
    }
}
