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

pub(super) fn find(text: &[u8]) -> impl Iterator<Item = Candidate> {
    INPUT.captures_iter(text).filter_map(|groups| {
        let secrecy = Role::Name.says(&String::from_utf8_lossy(groups.get(1)?.as_bytes()))?;
        let start = groups.get(0)?.end();
        let value = extent::quoted_at(text, start)
            .unwrap_or_else(|| start..start + extent::line(&text[start..], None));
        Some(Candidate::new(secrecy, value))
    })
}
