//! Keys that parsers disagree on. Most keep the last of two equal keys; Go ignores case; others ignore `_` and `-`.

use std::collections::HashSet;

use onrecord_wire::Json;
use onrecord_wire::json::Token;

use super::{Unclear, brief};

/// What is left of a key for the most lenient parser.
pub(crate) fn fold(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

/// The member with this key, if every parser would find the same one.
pub(crate) fn member<'a>(object: Json<'a>, key: &str) -> Result<Option<Json<'a>>, Unclear> {
    let mut found = None;
    for (name, value) in object.members() {
        if name == key && found.replace(value).is_some() {
            return Err(Unclear(format!("it has `{key}` twice")));
        }
        if name != key && fold(&name).eq(fold(key)) {
            return Err(Unclear(format!("it has `{}`, which a server may take for `{key}`", brief(&name))));
        }
    }
    Ok(found)
}

/// Checks that no object, at any depth, has one key twice.
pub(crate) fn repeated_key(json: Json<'_>) -> Result<(), Unclear> {
    let mut seen = HashSet::new();
    // Where each open container starts, which tells its keys from those of others.
    let mut open = Vec::new();
    let mut tokens = json.tokens();
    while let Some((token, span)) = tokens.next() {
        match token {
            Token::Open => open.push(span.start),
            Token::Close => _ = open.pop(),
            Token::Leaf(key) if tokens.is_after_key() => {
                if let Some((_, key)) = seen.replace((open.last().copied(), key.string().unwrap_or_default()))
                {
                    return Err(Unclear(format!("it has `{}` twice", brief(&key))));
                }
            }
            Token::Leaf(_) => {}
        }
    }
    Ok(())
}
