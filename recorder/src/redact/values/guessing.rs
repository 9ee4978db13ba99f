//! How hard a value is to guess, by its spelling.

use crate::redact::secret::MIN_LEARNED_LENGTH;

/// For each of `a` to `z`, the letters that follow it in English words: 99% of the pairs in software's manuals,
/// and under half of those in random text.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeijlmorsuy", "acehiklorstuy", "adegilorsuy", "abcdefghiklmnopqrstvwxy", "aefilortuy",
    "aeghilnorsu", "aeimortu", "abcdefgklmnoprstvxz", "eosu", "aeins", "adefilopstuvy", "abeilmopsu",
    "acdefgiklmnopstuvy", "abcdefgijklmnoprstuvw", "aehiloprstuy", "u", "acdefgiklmnoprstuvwy", "acehiklmopstuwy",
    "acefhiloprstuwy", "abcdefgilmnprst", "aeio", "aehinors", "aceipt", "eimnopst", "aei",
];

/// Whether a program drew it at random, or a part of it.
pub(crate) fn is_generated(value: &str) -> bool {
    if value.len() < 12 || value.contains(char::is_whitespace) {
        return false;
    }
    let (mut odd_pairs, mut longest) = (0, 0);
    for run in value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
        if run.len() >= 16 && run.iter().all(u8::is_ascii_hexdigit) && !run.iter().all(u8::is_ascii_digit) {
            return true;
        }
        let (odd, all) = count_pairs(run);
        if odd > 0 && 3 * odd >= all {
            odd_pairs += odd;
            longest = longest.max(run.len());
        }
    }
    odd_pairs >= 5 && longest >= 8
}

/// Whether it is unlikely to turn up as anything but itself, so that it can be hidden everywhere.
pub(crate) fn is_unguessable(value: &str) -> bool {
    if value.len() < MIN_LEARNED_LENGTH || value.contains(char::is_whitespace) {
        return false;
    }
    let is_mixed =
        |pair: &[u8]| pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
    let has_symbol = value.contains(['!', '#', '$', '%', '^', '&', '*', '+', '?', '~', '@']);
    let is_irregular = has_symbol || value.as_bytes().windows(2).any(is_mixed);
    // A passphrase. Names in source code have as many words, but no dashes.
    let words = value.split('-').filter(|word| !word.is_empty()).count();
    is_generated(value) || (is_irregular && count_pieces(value) + usize::from(has_symbol) >= 3) || words >= 4
}

/// A word or number, or two: `postgres`, `admin123`, `shop_test`.
pub(crate) fn is_plain(value: &str) -> bool {
    value.len() < 20 && count_pieces(value) <= 2 && !is_unguessable(value)
}

/// Letters in an order that a word could have.
pub(crate) fn is_word(value: &str) -> bool {
    let (odd, all) = count_pairs(value.as_bytes());
    (1..20).contains(&value.len())
        && value.bytes().all(|byte| byte.is_ascii_alphabetic())
        && 4 * odd <= all + 2
}

/// Runs of letters or of digits. A capital after a small letter starts a new one.
fn count_pieces(value: &str) -> usize {
    let continues = |before: &u8, byte: &u8| {
        (before.is_ascii_digit() && byte.is_ascii_digit())
            || (before.is_ascii_alphabetic() && byte.is_ascii_lowercase())
            || (before.is_ascii_uppercase() && byte.is_ascii_uppercase())
    };
    value.as_bytes().chunk_by(continues).filter(|piece| piece.iter().all(u8::is_ascii_alphanumeric)).count()
}

/// How many neighbours in a run of letters and digits no word would have, and how many say anything at all.
fn count_pairs(run: &[u8]) -> (usize, usize) {
    let (mut odd, mut all) = (0, 0);
    for (at, (first, second)) in run.iter().zip(run.iter().skip(1)).enumerate() {
        let is_case_change = first.is_ascii_lowercase() && second.is_ascii_uppercase();
        let starts_word = is_case_change
            && run.get(at + 2..at + 4).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
        if starts_word || (first.is_ascii_digit() && second.is_ascii_digit()) {
            continue;
        }
        let followers = FOLLOWERS.get(usize::from(first.to_ascii_lowercase().wrapping_sub(b'a')));
        let follows =
            followers.is_some_and(|letters| letters.as_bytes().contains(&second.to_ascii_lowercase()));
        odd += usize::from(is_case_change || !follows);
        all += 1;
    }
    (odd, all)
}
