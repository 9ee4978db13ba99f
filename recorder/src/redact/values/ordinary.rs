//! What stands where a secret could, and is something else: a stand-in, a message, or the name of a thing.

use super::guessing::{is_generated, is_unguessable, is_word};

const STATES: [&str; 14] = [
    "true",
    "false",
    "yes",
    "no",
    "on",
    "off",
    "null",
    "none",
    "nil",
    "undefined",
    "required",
    "optional",
    "enabled",
    "disabled",
];

/// Words that hold a sentence together, and that nobody takes as a password.
const GRAMMAR: [&str; 40] = [
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "can", "can't", "does", "doesn't", "for", "from",
    "has", "if", "in", "instead", "is", "isn't", "may", "not", "of", "or", "please", "so", "that", "the",
    "this", "to", "too", "was", "when", "which", "will", "with", "argument", "flag", "option",
];

/// Words by which a sentence gives itself away as being about a secret.
const ABOUT_SECRETS: [&str; 14] = [
    "password",
    "passphrase",
    "secret",
    "token",
    "key",
    "credential",
    "cookie",
    "must",
    "should",
    "cannot",
    "required",
    "invalid",
    "missing",
    "expired",
];

/// A flag's state, a mask, a package's version, or a reference to where the secret really is.
pub(crate) fn is_stand_in(value: &str) -> bool {
    const BRACKETS: [(&str, &str); 6] =
        [("${", "}"), ("{{", "}}"), ("$(", ")"), ("<", ">"), ("%", "%"), ("{", "}")];
    let bracketed = BRACKETS.iter().find_map(|(open, close)| value.strip_prefix(open)?.strip_suffix(close));
    let is_reference = match (bracketed, value.strip_prefix('$')) {
        // `${NAME:-default}` holds a value.
        (Some(inside), _) => !inside.contains(":-") && !inside.split(' ').any(is_generated),
        (None, Some(name)) => is_variable(name),
        (None, None) => false,
    };
    let number = value.trim_start_matches(['^', '~', '>', '=', 'v']);
    let is_version = number.split('.').map(|part| part.parse::<u8>().is_ok()).eq([true; 3]);
    is_reference
        || is_version
        || !value.contains(char::is_alphanumeric)
        || STATES.iter().any(|state| value.eq_ignore_ascii_case(state))
}

fn is_variable(name: &str) -> bool {
    let is_capitals =
        name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    (is_capitals && !is_generated(name)) || name.split(['_', ':']).all(is_word)
}

/// A sentence about a secret, as opposed to a passphrase.
pub(crate) fn is_message(value: &str) -> bool {
    let words: Vec<_> =
        value.split(' ').map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).collect();
    let [first, _, ..] = words[..] else { return false };
    if value.contains('=') || words.iter().any(|word| is_generated(word)) {
        return false;
    }
    let is_about_secrets = |word: &&str| {
        ABOUT_SECRETS.iter().any(|about| word.trim_end_matches('s').eq_ignore_ascii_case(about))
    };
    // A passphrase may start with an article too.
    let is_predicate = is_grammar(first) && !["a", "an", "the"].contains(&first);
    is_predicate || (words.len() > 2 && value.ends_with('.')) || words.iter().any(is_about_secrets)
}

pub(crate) fn is_grammar(word: &str) -> bool {
    GRAMMAR.iter().any(|grammar| word.eq_ignore_ascii_case(grammar))
}

/// A path from the root or from here, or a URL with nothing secret in it.
pub(crate) fn is_location(value: &str) -> bool {
    if let Some((scheme, rest)) = value.split_once("://") {
        return is_word(scheme) && !rest.contains(['@', ' ']) && !is_generated(rest);
    }
    let path = match value.as_bytes() {
        [drive, b':', b'\\', ..] if drive.is_ascii_alphabetic() => return true,
        _ => value.trim_start_matches(['.', '~']),
    };
    // Base64 may start with a slash too.
    let first = path
        .strip_prefix('/')
        .and_then(|path| path.split(['/', '.', '-', '_']).find(|part| !part.is_empty()));
    first.is_some_and(|first| {
        is_word(first)
            && !first.chars().skip(1).any(char::is_uppercase)
            && (first.len() > 2 || !is_unguessable(path))
    }) && !path.contains(['+', '='])
}

/// The name of a file, or a key in a store: `q3.pdf`, `reports/2026/q3`, `user:7f3a`, `shop.auth.Hasher`.
pub(crate) fn is_object_name(value: &str) -> bool {
    let is_small_word = |word: &str| is_word(word) && !word.contains(char::is_uppercase);
    let has_extension = value.rsplit_once('.').is_some_and(|(_, extension)| {
        (2..=7).contains(&extension.len())
            && extension.starts_with(|first: char| first.is_ascii_lowercase())
            && extension.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    });
    let has_folder = value
        .split_once(['/', ':'])
        .is_some_and(|(folder, _)| folder.len() > 2 && folder.split(['-', '_']).all(is_small_word));
    let is_small = |part: &&str| part.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let is_module = value.split('.').take_while(is_small).filter(|part| part.len() > 1).count() >= 2;
    has_extension || has_folder || is_module
}
