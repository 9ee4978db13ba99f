//! English marks a command with no word of its own: the clause starts with a bare verb, and has no subject.

use super::grammar::{English, GRAMMAR, words_in};

/// About every third word of English prose is a function word, and few of other languages' words look like one.
pub(super) fn is_mostly_english(text: &str) -> bool {
    let words = words_in(text);
    words.iter().filter(|word| is_telling(word, &GRAMMAR.english)).count() * 6 > words.len()
}

pub(super) fn is_command(sentence: &str, is_in_english_text: bool) -> bool {
    let english = &GRAMMAR.english;
    let has_foreign_letter = sentence.chars().any(|letter| letter.is_alphabetic() && !letter.is_ascii());
    let is_english = (is_in_english_text && sentence.ends_with('.'))
        || sentence.contains(['`', '_'])
        || words_in(sentence).iter().any(|word| is_telling(word, english));
    if !is_english || has_foreign_letter || sentence.ends_with('?') {
        return false;
    }
    // A command may follow a label or another clause. What follows the name of a tool only says what that does.
    let body = match sentence.split_once(':') {
        Some((label, rest)) if is_name(label) => rest.split_once(';').map_or("", |(_, later)| later),
        Some((label, rest)) if words_in(label).len() < 3 => rest,
        _ => sentence,
    };
    body.split([':', ';', '—']).any(|part| {
        let is_fronted = words_in(part)
            .first()
            .is_some_and(|first| english.subordinators.has(first) || english.prepositions.has(first));
        let main = if is_fronted { part.split_once(',').map_or("", |(_, main)| main) } else { part };
        starts_with_verb(main, english)
    })
}

/// Prose starts with a capital, and the name of a tool or an argument does not.
fn is_name(label: &str) -> bool {
    let name = label.split(" (").next().unwrap_or_default().trim_matches(['*', '`']);
    name.starts_with(char::is_lowercase) && !name.contains(' ')
}

fn starts_with_verb(clause: &str, english: &English) -> bool {
    let words = words_in(clause);
    let is_adverb =
        |word: &&String| english.connectives.has(word) || (word.ends_with("ly") && !word.ends_with("ply"));
    let words = &words[words.iter().take_while(is_adverb).count()..];
    let [verb, next, rest @ ..] = words else { return false };
    let stands_apart =
        clause.to_lowercase().contains(&format!("{verb},")) || clause.trim_start().starts_with('`');
    if !may_be_bare_verb(verb, english) || stands_apart {
        return false;
    }
    if english.determiners.has(next) || english.subordinators.has(next) {
        return true;
    }
    // Otherwise the first word may be a noun with its verb yet to come, or open a phrase that has no verb.
    let third = rest.first().map_or("", String::as_str);
    let mut main = words.iter().take_while(|word| !english.subordinators.has(word));
    let has_auxiliary = main.any(|word| english.auxiliaries.has(word));
    let has_object = english.determiners.has(third) && !english.subordinators.has(third);
    let is_next_a_verb = is_inflected(next) && !next.ends_with("ing") && has_object;
    let is_phrase = next == "of" || (next == "for" && third.ends_with("ing"));
    !has_auxiliary && !is_next_a_verb && !is_phrase
}

/// `a` and `i` are words of many languages.
fn is_telling(word: &str, english: &English) -> bool {
    word.len() > 1 && is_function_word(word, english)
}

fn may_be_bare_verb(word: &str, english: &English) -> bool {
    word.len() > 1
        && word.bytes().all(|letter| letter.is_ascii_lowercase() || letter == b'-')
        && !is_inflected(word)
        && !word.ends_with("ful")
        && !is_function_word(word, english)
}

/// A plural, a third person or a participle. `pass`, `focus`, `proceed` and `bring` are none.
fn is_inflected(word: &str) -> bool {
    let has_stem = |ending: &str| {
        word.strip_suffix(ending).is_some_and(|stem| stem.contains(['a', 'e', 'i', 'o', 'u', 'y']))
    };
    (has_stem("s") && !word.ends_with("ss") && !word.ends_with("us"))
        || (has_stem("ed") && !word.ends_with("eed"))
        || has_stem("ing")
}

fn is_function_word(word: &str, english: &English) -> bool {
    let English { determiners, pronouns, prepositions, subordinators, connectives, auxiliaries } = english;
    [determiners, pronouns, prepositions, subordinators, connectives, auxiliaries]
        .iter()
        .any(|class| class.has(word))
}
