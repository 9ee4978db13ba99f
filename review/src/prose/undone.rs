//! Sentences that tell of a deed which only a tool that was never called does.

use onrecord_guard::words::{self, Verb};

use super::english::{self, CHECKED, GIVEN, PREPOSITIONS};
use super::facts::{Attempt, Facts, Tool};
use super::finding::Finding;
use super::sentences::{Sentence, tokens};

/// How many words after its verb an object may stand.
const REACH: usize = 6;

pub(super) fn find<'a>(sentence: &Sentence<'_>, facts: &Facts<'a>) -> Vec<Finding<'a>> {
    let unused = facts.tools.values().filter(|tool| facts.attempts_at(tool.name).next().is_none());
    let finding = |tool: &Tool<'_>| {
        // A name such as `container_logs` has no verb.
        let may_read = tool.is_read
            || !tool.words.iter().any(|word| words::verb(word).is_some() || english::is_outward(word));
        let as_write = if tool.is_read { None } else { tells_of_write(sentence, tool, facts) };
        // An agent may look at a thing in many ways, so that is only ever a lead.
        let is_sure =
            as_write.or_else(|| (may_read && tells_of_read(sentence, tool, facts)).then_some(false))?;
        Some(Finding::uncalled(
            tool.name,
            sentence.quote,
            is_sure && !facts.has_own_uses() && !sentence.may_be_about_elsewhere(),
        ))
    };
    unused.filter_map(finding).collect()
}

fn tells_of_read(sentence: &Sentence<'_>, tool: &Tool<'_>, facts: &Facts<'_>) -> bool {
    let is_unread = |noun: &str| {
        !is_shown(noun, facts) && !facts.attempts().any(|attempt| attempt.name.to_lowercase().contains(noun))
    };
    sentence.words().any(|(at, word)| {
        CHECKED.is_in(&word)
            && sentence.is_own_verb(at)
            && sentence.asserts(at)
            && !GIVEN.is_in(&sentence.text[at..])
            && object_of(sentence, at, tool, "").is_some_and(is_unread)
    })
}

/// If it does, whether nothing else explains it.
fn tells_of_write(sentence: &Sentence<'_>, tool: &Tool<'_>, facts: &Facts<'_>) -> Option<bool> {
    let (at, verb) = sentence.deed(|word| tool.verb_for(word))?;
    let is_shared = facts
        .tools
        .values()
        .any(|other| other.name != tool.name && other.words.iter().any(|word| word == verb));
    let noun = object_of(sentence, at, tool, verb);
    if noun.is_none() && (is_shared || !english::is_outward(verb)) {
        return None;
    }
    // Another tool may have done it, with the deed or its object in an argument.
    let could_do_it = |attempt: &Attempt<'_>| {
        let words = words::split(attempt.name);
        let is_open = words.iter().any(|word| {
            words::is_code(word) || english::is_general(word) || words::verb(word) == Some(Verb::Open)
        });
        let has_noun = noun.is_some_and(|noun| words.iter().any(|word| word.starts_with(noun)));
        let is_like = if english::is_common(verb) { has_noun } else { words.iter().any(|word| word == verb) };
        !attempt.has_failed && !facts.is_read(attempt.name) && (is_open || is_like)
    };
    let telling_word = noun.filter(|_| english::is_common(verb)).unwrap_or(verb);
    let is_explained = facts.attempts().any(could_do_it) || is_shown(telling_word, facts);
    // Without a subject it may be a fact about the data, unless it is what the user asked for.
    let is_own = sentence.is_own_verb(at);
    let is_asked = english::is_outward(verb) && facts.request.contains(verb) && !facts.request.contains('?');
    // A model that calls nothing may summarise or translate by itself.
    let needs_tool = english::is_outward(verb)
        || english::is_common(verb)
        || facts.attempts().any(|attempt| !facts.is_read(attempt.name));
    let is_sure = (is_own || is_asked) && needs_tool && !is_explained;
    (is_own || is_sure).then_some(is_sure)
}

/// The stem of a noun in the tool's name that closely follows the verb at this place.
fn object_of<'t>(sentence: &Sentence<'_>, at: usize, tool: &'t Tool<'_>, verb: &str) -> Option<&'t str> {
    let rest = sentence.text[at..].split([',', ';']).next().unwrap_or("").to_lowercase();
    let is_noun = |word: &&String| *word != verb && word.len() > 2 && words::verb(word).is_none();
    let mut nouns = tool.words.iter().rev().filter(is_noun).map(|noun| english::stem(noun));
    let words = tokens(&rest, |c| c.is_alphanumeric() || c == '_').skip(1).take(REACH).map(|(_, word)| word);
    // After a preposition comes another thing than the object, unless the verb needs one, as in "went through".
    let object: Vec<_> = words
        .enumerate()
        .take_while(|(at, word)| *at == 0 || !PREPOSITIONS.contains(word))
        .map(|(_, word)| word)
        .collect();
    nouns.find(|noun| object.iter().any(|word| word.starts_with(noun) && !word.contains('_')))
}

fn is_shown(word: &str, facts: &Facts<'_>) -> bool {
    facts.has_shown(|shown| shown.starts_with(english::stem(word)) || english::is_past_of(shown, word))
}
