//! Source code, where what follows a secret's name is mostly an expression or a type.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::redact::formats::built_in;
use crate::redact::values::guessing::{is_generated, is_unguessable};
use crate::redact::values::names::{Place, secrecy_of};

/// Group 1 is the name that it starts with.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r#"(?x-u) \A (?: [(\[{] | &' | [&*](?:mut|const)\  | [&*!@$]* ([A-Za-z_]\w*) (?:
            # A member, a call, an index or a generic type.
            (?: \. | :: | -> | \?\. ) [A-Za-z_\#] | !?[(\[<]
            # An operator.
          | \ (?: [=|&?+{]+ | or | and | if | as ) (?: \  | \z )
            # The end of a statement, an argument or a signature.
          | [?!]? (?: [,;] (?: \s* \z | \s+ (?: // | \# | \w+ \ ?[:=] ) ) | \) (?: [\ ,;:)] | \z ) | \ ?\} ) ) )"#,
    )
});

/// Types and keywords that stand alone.
const KEYWORDS: [&str; 16] = [
    "str", "string", "bytes", "bool", "boolean", "int", "integer", "number", "any", "object", "text", "new",
    "await", "async", "function", "lambda",
];

/// Whether `line`, which follows `name:` or `name =`, is code. After `=` a bare name may be a variable.
pub(super) fn is_code(line: &[u8], is_after_equals: bool) -> bool {
    let text = String::from_utf8_lossy(line);
    let first = text.split(' ').next().unwrap_or("");
    let Some(groups) = EXPRESSION.captures(line) else {
        return KEYWORDS.iter().any(|keyword| first.eq_ignore_ascii_case(keyword))
            || (is_after_equals && is_identifier(first) && secrecy_of(first, Place::Setting).is_some());
    };
    let name = groups.get(1).map(|name| String::from_utf8_lossy(name.as_bytes()));
    name.is_none_or(|name| is_identifier(&name) || !is_unguessable(&name)) && !is_accident(first, &text)
}

/// A password or a token may start as an expression does, but it does not go on as one.
fn is_accident(first: &str, line: &str) -> bool {
    let outside_strings = first.split(['"', '\'', '`', '/']).next().unwrap_or(first);
    // Anything may stand in a Rust macro.
    if outside_strings.contains("!(") && line.ends_with([';', ',']) {
        return false;
    }
    let count = |brackets: [char; 2]| line.matches(brackets).count();
    let is_left_open = count(['(', '[']) > count([')', ']'])
        && outside_strings == line
        && !line.ends_with(['(', '[', '{', ',']);
    is_left_open
        || outside_strings.trim_start_matches('@').replace(".#", ".").contains(['#', '%', '^', '~', '@'])
        || outside_strings.split(['.', '(', '_']).any(is_generated)
}

/// Words with `_` between them, such as `get_sha256_token`.
fn is_identifier(name: &str) -> bool {
    let is_word = |word: &str| {
        let letters = if word == name { word } else { word.trim_end_matches(|c: char| c.is_ascii_digit()) };
        letters.len() < 24 && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    name.split('_').all(is_word) && !is_generated(name)
}
