//! A browser's snapshot of a form: `textbox "Password" [ref=e5]: …`, or `textbox "Password" value="…"`.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::candidate::Candidate;
use super::extent;
use crate::redact::formats::built_in;
use crate::redact::values::siblings::Role;

/// Group 1 is the label.
static INPUT: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r#"(?-u)(?:textbox|searchbox|combobox) \\*"([^"\\\n]*)\\*"(?: \[[^\]\n]*\]| \w+)*'?(?:: | value=)"#,
    )
});

pub(super) fn find(text: &[u8]) -> Vec<Candidate> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(groups) = INPUT.captures_at(text, from)
        && let Some((input, label)) = groups.get(0).zip(groups.get(1))
    {
        from = input.end();
        let Some(secrecy) = Role::Name.says(&String::from_utf8_lossy(label.as_bytes())) else { continue };
        let value =
            extent::quoted_at(text, from).unwrap_or_else(|| from..from + extent::line(&text[from..], None));
        from = value.end;
        found.push(Candidate::new(secrecy, value));
    }
    found
}
