//! The first, quick look for secrets. It is on the path of every message.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::formats;
use super::values::{arguments, names, siblings};

/// Of the key under which ChatGPT sends where its user is, and of SQL's `IDENTIFIED BY`.
const OTHER_STEMS: [&str; 2] = ["userlocation", "identified "];

const BLOCK: usize = 1024;
/// More than the longest hint, so that none is lost between two blocks.
const OVERLAP: usize = 24;

/// Lowering the text and then searching exactly uses SIMD twice; a search that ignores case does not use it at all.
/// Nor does one for more than 64 hints. It sifts by as many bytes as its shortest hint has, up to four, so the few
/// shorter ones get a search of their own. One search for all takes three times as long.
static HINTS: LazyLock<Option<[AhoCorasick; 2]>> = LazyLock::new(|| {
    let programs = arguments::PROGRAMS.map(|(program, _)| program);
    let hints = [&names::STEMS[..], &siblings::STEMS, &formats::STEMS, &programs, &OTHER_STEMS].concat();
    let (short, long): (Vec<_>, Vec<_>) = hints.into_iter().partition(|hint| hint.len() < 4);
    let build =
        |hints: Vec<&str>| AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(hints).ok();
    Some([build(short)?, build(long)?])
});

pub(super) fn are_in(text: &[u8]) -> bool {
    let Some(hints) = HINTS.as_ref() else { return true };
    let mut lowered = [0; BLOCK + OVERLAP];
    let has_hint = (0..text.len()).step_by(BLOCK).any(|start| {
        let block = &text[start..text.len().min(start + BLOCK + OVERLAP)];
        for (lower, byte) in lowered.iter_mut().zip(block) {
            *lower = byte.to_ascii_lowercase();
        }
        hints.iter().any(|hints| hints.is_match(&lowered[..block.len()]))
    });
    // An escape can spell any letter, `@` ends the password in a URL, and a hash starts as `$2y$` does.
    has_hint
        || memchr::memchr3_iter(b'\\', b'@', b'$', text).any(|at| match &text[at..] {
            [b'$', after @ ..] => after.iter().take("argon2id$".len()).any(|byte| *byte == b'$'),
            from => matches!(from, [b'@', ..] | [b'\\', b'u' | b'/', ..]),
        })
}
