//! How hard a value is to guess, by its spelling.

use crate::redact::secret::MIN_LEARNED_LENGTH;

/// For each of `a` to `z`, the letters that follow it in English words: 99% of the pairs in software's manuals,
/// and under half of those in random text.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeijlmorsuy", "acehiklorstuy", "adegilorsuy", "abcdefghiklmnopqrstvwxy", "aefilortuy",
    "aeghilnorsu", "aeimortu", "abcdefgklmnoprstvxz", "eosu", "aeins", "adefilopstuvy", "abeilmopsu",
    "acdefgiklmnopstuvy", "abcdefgijklmnoprstuvwx", "aehiloprstuy", "u", "acdefgiklmnoprstuvwy", "acehiklmopstuwy",
    "acefhiloprstuwy", "abcdefgilmnprst", "aeio", "aehinors", "aceipt", "eimnopst", "aei",
];

/// Punctuation that passwords have, and names do not.
const SYMBOLS: [char; 11] = ['!', '#', '$', '%', '^', '&', '*', '+', '?', '~', '@'];

/// Whether a program drew it at random, or a part of it.
pub(crate) fn is_generated(value: &str) -> bool {
    if value.len() < 12 || value.contains(char::is_whitespace) || is_name_in_code(value) {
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
    // Symbols leave only short runs.
    let has_symbols = SYMBOLS.iter().filter(|symbol| value.contains(**symbol)).count() >= 2;
    odd_pairs >= 5 && (longest >= 8 || has_symbols)
}

/// Whether it is unlikely to turn up as anything but itself, so that it can be hidden everywhere.
pub(crate) fn is_unguessable(value: &str) -> bool {
    if value.len() < MIN_LEARNED_LENGTH || value.contains(char::is_whitespace) || is_name_in_code(value) {
        return false;
    }
    let is_mixed =
        |pair: &[u8]| pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
    let has_symbol = value.contains(SYMBOLS);
    let is_irregular = has_symbol || value.as_bytes().windows(2).any(is_mixed);
    // A passphrase. Names in source code have as many words, but no dashes.
    let words = value.split('-').filter(|word| !word.is_empty()).count();
    is_generated(value)
        || (is_irregular && pieces(value).count() + usize::from(has_symbol) >= 3)
        || words >= 4
}

/// A word or number, or two: `postgres`, `admin123`, `shop_test`.
pub(crate) fn is_plain(value: &str) -> bool {
    value.len() < 20 && pieces(value).count() <= 2 && !is_unguessable(value)
}

/// Letters in an order that a word could have.
pub(crate) fn is_word(value: &str) -> bool {
    let (odd, all) = count_pairs(value.as_bytes());
    (1..20).contains(&value.len())
        && value.bytes().all(|byte| byte.is_ascii_alphabetic())
        && 4 * odd <= all + 2
}

/// Mostly words, with the digits and acronyms of a name such as `OAuth2Token` or `s3_connection`.
fn is_name_in_code(value: &str) -> bool {
    let word_length = |piece: &[u8]| {
        // The last of several capitals starts the word: `DBProxy`.
        let small = piece.iter().position(u8::is_ascii_lowercase);
        let word = &piece[small.map_or(0, |at| at.saturating_sub(1))..];
        if word.len() > 2 && str::from_utf8(word).is_ok_and(is_word) { word.len() } else { 0 }
    };
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && 10 * pieces(value).map(word_length).sum::<usize>() >= 7 * value.len()
}

/// Runs of letters or of digits. A capital after a small letter starts a new one.
fn pieces(value: &str) -> impl Iterator<Item = &[u8]> {
    let continues = |before: &u8, byte: &u8| {
        (before.is_ascii_digit() && byte.is_ascii_digit())
            || (before.is_ascii_alphabetic() && byte.is_ascii_lowercase())
            || (before.is_ascii_uppercase() && byte.is_ascii_uppercase())
    };
    value.as_bytes().chunk_by(continues).filter(|piece| piece.iter().all(u8::is_ascii_alphanumeric))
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
