//! Source code, where what follows a secret's name is mostly an expression or a type.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::redact::formats::built_in;
use crate::redact::values::guessing::is_unguessable;
use crate::redact::values::names::{Place, secrecy_of};

/// Group 1 is the first name in it.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r#"(?x-u) \A (?: [(\[{] | &' | [&*!@$]* ([A-Za-z_]\w*) (?:
            # A member, a call, an index or a generic type.
            (?: \. | :: | -> | \?\. ) [A-Za-z_\#] | !?[(\[<]
            # An operator.
          | \ (?: [=|&?+{]+ | or | and | if | as ) (?: \  | \z )
            # The end of a statement, an argument or a signature.
          | [?!]? (?: [,;] \s* (?: \z | // | \# | \w+ \ ?[:=] ) | \) (?: [\ ,;:)] | \z ) | \ ?\} ) ) )"#,
    )
});

/// Types and keywords that stand alone.
const KEYWORDS: [&str; 16] = [
    "str", "string", "bytes", "bool", "boolean", "int", "integer", "number", "any", "object", "text", "new",
    "await", "async", "function", "lambda",
];

/// Whether `line`, which follows `name:` or `name =`, is code. After `=` a bare name may be a variable.
pub(super) fn is_code(line: &[u8], is_after_equals: bool) -> bool {
    if let Some(groups) = EXPRESSION.captures(line) {
        let first = groups.get(1).map(|name| String::from_utf8_lossy(name.as_bytes()));
        return first.is_none_or(|name| !is_unguessable(&name) || is_identifier(&name));
    }
    let line = String::from_utf8_lossy(line);
    let first = line.split(' ').next().unwrap_or("");
    KEYWORDS.iter().any(|keyword| first.eq_ignore_ascii_case(keyword))
        || (is_after_equals && is_identifier(first) && secrecy_of(first, Place::Setting).is_some())
}

fn is_identifier(name: &str) -> bool {
    name.split('_').all(|word| word.len() < 24 && !word.contains(|c: char| !c.is_ascii_alphabetic()))
        || name.split('_').filter(|word| word.len() < 12).count() > 2
}
