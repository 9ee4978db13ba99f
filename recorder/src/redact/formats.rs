//! Secrets that give themselves away by their shape.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::values::guessing::is_unguessable;

/// Every format but a hash contains one of these, in lower case, or the stem of a secret's name.
pub(super) const STEMS: [&str; 24] = [
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-", "sk-", "k_live_", "k_test_", "whsec_", "xox", "xapp-",
    "akia", "asia", "aiza", "ya29.", "npm_", "pypi-", "hf_", "ntn_", "lin_api_", "onseat_", "eyj", "hooks",
];

/// Group 1 is the secret. In JSON that is read as plain text, the `n` of `\n` is no part of the next word.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r"(?x-u) (?: \b | \\[nrt] ) (
            gh[pousr]_ [A-Za-z0-9]{20,} | github_pat_ \w{20,} | glpat- [\w-]{20,}
          | sk- (?: (?:ant|proj|or|svcacct|admin)- [\w-]{20,} | [A-Za-z0-9]{20,} )
          | (?: [sr]k_(?:live|test) | whsec | npm | hf | ntn | lin_api | onseat ) _ [A-Za-z0-9]{20,}
          | (?: xox[abeprs] | xapp ) - [\w-]{10,}
          | (?: AKIA | ASIA ) [A-Z0-9]{16} \b
          | (?: AIza | ya29\. | pypi-Ag ) [\w-]{30,}
          | eyJ [\w-]{8,} \. eyJ [\w-]{8,} \. [\w-]* )",
    )
});
/// Its first line alone is no key. The others may be escaped, quoted or numbered.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let gap = r"(?: [^A-Za-z] | \\[nr] ){0,40}?";
    built_in(&format!(
        r"(?x-u) ( -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----
            (?: {gap} [A-Z][\w-]+:\ [^\n\\]* )* (?: {gap} (?: [A-Za-z0-9+/=] | \\/ ){{16,}} )+
            (?: (?: {gap} [A-Za-z0-9+/=]+ ){{0,2}} {gap} -----END\ [A-Z\ ]*----- )? )"
    ))
});
/// Whoever has the address of one of Slack's or Discord's can post to it.
static WEBHOOK: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r"(?-u)(?:hooks\.slack\.com/\w+(?:/[A-Z0-9]+){2,3}|/api/webhooks/\d{15,})/([\w-]{20,})")
});
/// A password's hash, as `crypt` writes it. It can be cracked.
static HASH: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r"(?-u)(\$(?:[156y]|2[abxy]|apr1|argon2(?:id?|d))\$(?:[\w./=,+]{1,32}\$){1,3}[\w./+]{22,})")
});
static BEARER: LazyLock<Regex> = LazyLock::new(|| built_in(r"(?-u)\b[Bb]earer +([\w.~+/-]{16,}=*)"));

/// The start of one of those formats or of a password in a URL, at the end of the text.
static UNFINISHED: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r#"(?x-u) (?:
            (?: gh[pousr]_ | github_pat_ | glpat- | sk- | [sr]k_(?:live|test)_ | whsec_ | npm_ | hf_ | ntn_ | lin_api_
              | onseat_ | xox[abeprs]- | xapp- | AKIA | ASIA | AIza | ya29\. | pypi- | eyJ | [Bb]earer\ + ) [\w.~+/=-]*
          | ://[^\s/?\#:@"'<>\\]*:[^\s/?\#"'<>\\]*
          | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----(?:[\w\s+/=:,\\]|-\w)*[A-Z\ -]*
        ) \z"#,
    )
});

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each of them")]
pub(super) fn built_in(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a built-in pattern is valid")
}

pub(super) fn find(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_token = |span: &Range<usize>| is_unguessable(&String::from_utf8_lossy(&text[span.clone()]));
    let certain =
        [&TOKENS, &PRIVATE_KEY, &WEBHOOK, &HASH].into_iter().flat_map(|format| secrets(format, text));
    certain.chain(secrets(&BEARER, text).filter(is_token))
}

/// Where a secret starts that more text might complete.
pub(super) fn unfinished(text: &[u8]) -> Option<usize> {
    UNFINISHED.find(text).map(|hit| hit.start())
}

fn secrets<'a>(format: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    format.captures_iter(text).filter_map(|groups| Some(groups.get(1)?.range()))
}
