//! Credentials in a URL, outside its query.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::candidate::{Candidate, Spelling};
use crate::redact::formats::built_in;
use crate::redact::values::secrecy::Secrecy;

/// People leave a password's `@`, `/`, `?` and `#` unescaped. Digits before one of the last three are a port.
static USER: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r#"(?x-u) :// (?: [^\s/?\#:"'<>\\\[]* : (?P<password>
                [^\s/?\#"'<>\\]+ | \d* [^\d\s/?\#@"'<>\\$\{] [^\s@"'<>\\]* )
            | (?P<key> [\w.~%-]+ ) :? ) @ [\w\[$\{/]"#,
    )
});

pub(crate) fn find(text: &[u8]) -> impl Iterator<Item = Candidate> {
    USER.captures_iter(text).filter_map(|groups| {
        let password = groups.name("password").map(|password| (Secrecy::Named, password));
        let (secrecy, value) = password.or_else(|| Some((Secrecy::IfGenerated, groups.name("key")?)))?;
        Some(Candidate { spelling: Spelling::PercentEncoded, ..Candidate::new(secrecy, value.range()) })
    })
}
