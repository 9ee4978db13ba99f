//! What the members around a `value` say about it, in YAML, XML, HCL or a piece of JSON.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::redact::formats::built_in;
use crate::redact::hints;
use crate::redact::values::secrecy::Secrecy;
use crate::redact::values::siblings::Role;

/// How far a sibling may be, in each direction.
const WINDOW: usize = 256;

/// A member with its key and text, or the edge of a record with the record's name if it has one.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r#"(?x-u)
            (?: (?P<title> [\w.-]+ ) \\*"? [\ :=]* )? \{
          | \} | /> | </\w+> \s* </ | (?: \n | \\n ) [\ \t]* (?: -\  | --- | \r?\n )
          | (?P<key> [A-Za-z_][\w-]* ) (?: \\*["']? [\ \t]* [:=] [\ \t]* \\*["']? (?P<text> [^"'\r\n\\,<>{}\#]* )
                                         | > (?P<inside> [^<\r\n]+ ) )"#,
    )
});

/// What the record says whose value member has its key at `key`.
pub(super) fn secrecy_at(text: &[u8], key: Range<usize>) -> Option<Secrecy> {
    let before = &text[key.start.saturating_sub(WINDOW)..key.start];
    let after = &text[key.end..text.len().min(key.end + WINDOW)];
    if !hints::are_in(before) && !hints::are_in(after) {
        return None;
    }
    let mut keys = vec![&text[key]];
    let mut earlier: Vec<_> = PIECE.captures_iter(before).collect();
    earlier.reverse();
    let mut secrecy = None;
    for (pieces, is_earlier) in [(earlier, true), (PIECE.captures_iter(after).collect(), false)] {
        for piece in pieces {
            let group = |name| piece.name(name).map(|group| group.as_bytes());
            let says = |role: Role, text: &[u8]| role.says(String::from_utf8_lossy(text).trim());
            let Some(key) = group("key") else {
                if is_earlier {
                    secrecy = secrecy.max(group("title").and_then(|title| says(Role::Name, title)));
                }
                break;
            };
            // A key that comes again starts the next record.
            if keys.contains(&key) {
                break;
            }
            keys.push(key);
            let text = group("text").or(group("inside")).unwrap_or_default();
            // In YAML, a key with nothing after it names the record below it.
            if text.is_empty() && is_earlier && keys.len() == 2 {
                secrecy = secrecy.max(says(Role::Name, key));
            }
            secrecy = secrecy.max(Role::of(&String::from_utf8_lossy(key)).and_then(|role| says(role, text)));
        }
    }
    secrecy
}
