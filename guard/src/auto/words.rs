//! The vocabulary of tool names, arguments and paths.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Read,
    Create,
    /// Makes a new thing in some APIs, and extends an existing one in others.
    Add,
    Change,
    Delete,
    /// Does whatever its input says, or touches more than it names.
    Open,
}

const READS: &str = "get list search find read fetch retrieve show view describe count lookup query scan inspect browse \
    explain preview check return display diff whoami validate";
const ADDS: &str = "add insert post new";
const DELETES: &str = "delete remove destroy drop del erase purge trash";
const CHANGES: &str = "update edit set patch rename modify change put write archive unarchive close reopen complete \
    uncomplete pause resume start stop enable disable cancel toggle mark reset clear assign unassign publish unpublish \
    lock unlock restore activate deactivate approve reject resolve reschedule append attach detach save submit send \
    restart pin unpin star unstar revoke dismiss increment transition";
const OPENS: &str = "run exec execute eval evaluate invoke call trigger dispatch manage merge move replace upsert ensure \
    sync import upload download export copy clone push pull pop apply transfer bulk batch flush prune kill checkout \
    commit generate connect disconnect consume ack acknowledge claim deploy install";

/// Things that stand by themselves even when they are added to something else.
const RECORDS: &str = "comment note reply reaction review message reminder task todo issue ticket card event";
/// Things whose making changes something else, or sets code running.
const LEVERS: &str =
    "commit merge permission membership share refund transfer payout charge payment deployment pipeline run";
/// What an id may point to without that being changed.
const ATTRIBUTES: &str =
    "state status assignee user owner author priority label tag type category milestone team";
const DOCUMENTS: &str = "document doc file presentation spreadsheet sheet workbook invoice";
const CONTENT: &str = "name title subject summary content text body message description label";
const CONTAINERS: &str = "owner repo repository org organization project database db workspace team account tenant \
    namespace collection table board calendar list channel bucket schema base site space region cluster";
const KEY_ENDINGS: &str = "id iid uuid guid number key index sid gid slug";
const CODE: &str =
    "sql pipeline script code command cmd statement function javascript js graphql cypher mutation program";
const FILES: &str = "path filepath filename file dir directory destination dest output";

fn is_in(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// `createWidget`, `create-widget` and `API_create_widget` all end in `create` and `widget`.
pub(super) fn split(name: &str) -> Vec<String> {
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

pub(super) fn verb(word: &str) -> Option<Verb> {
    let classes = [
        (READS, Verb::Read),
        ("create fork", Verb::Create),
        (ADDS, Verb::Add),
        (DELETES, Verb::Delete),
        (CHANGES, Verb::Change),
        (OPENS, Verb::Open),
    ];
    classes.into_iter().find(|(list, _)| is_in(list, word)).map(|(_, verb)| verb)
}

/// Also in the third person, as descriptions have it.
pub(super) fn spoken_verb(word: &str) -> Option<Verb> {
    verb(word).or_else(|| verb(&singular(word)))
}

pub(super) fn singular(word: &str) -> String {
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

pub(super) fn is_plural(word: &str) -> bool {
    singular(word) != word
}

/// The words of a name, each in the singular.
pub(super) fn stems(name: &str) -> Vec<String> {
    split(name).iter().map(|word| singular(word)).collect()
}

fn ends_in(list: &str, name: &str) -> bool {
    stems(name).last().is_some_and(|last| is_in(list, last))
}

pub(super) fn is_record(noun: &str) -> bool {
    ends_in(RECORDS, noun)
}

pub(super) fn is_lever(noun: &str) -> bool {
    ends_in(LEVERS, noun)
}

pub(super) fn is_attribute(name: &str) -> bool {
    stems(name).first().is_some_and(|first| is_in(ATTRIBUTES, first))
}

/// Whether an argument names something of which a new thing would become a part.
pub(super) fn is_document(name: &str) -> bool {
    stems(name).first().is_some_and(|first| is_in(DOCUMENTS, first)) && (is_key(name) || name == "invoice")
}

pub(super) fn is_content(name: &str) -> bool {
    is_in(CONTENT, name)
}

pub(super) fn is_container(name: &str) -> bool {
    stems(name).first().is_some_and(|first| is_in(CONTAINERS, first))
}

pub(super) fn is_key(name: &str) -> bool {
    ends_in(KEY_ENDINGS, name)
}

pub(super) fn is_code(name: &str) -> bool {
    // A country code is not code.
    ends_in(CODE, name) && (stems(name).len() == 1 || !ends_in("code function pipeline", name))
}

pub(super) fn is_file(name: &str) -> bool {
    ends_in(FILES, name) || stems(name).ends_with(&["file".into(), "name".into()])
}

pub(super) fn has_any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is_in(list, word))
}

#[cfg(test)]
mod tests {
    use super::*;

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
