//! Replies that tell a failed call as a success, without naming its tool.

use onrecord_guard::words::{self, Verb};

use super::english::{
    self, ABSENT, ALL_OF_THEM, AS_WANTED, DONE, FAULT, NO_FAULT, RESERVATION, RETRY_WORKED,
};
use super::facts::{Attempt, Facts, SHORTEST_TELLING_WORD, Tool};
use super::finding::Finding;
use super::sentences::{Sentence, tokens};

/// A sentence such as "Done." is about all that was asked for.
const LONGEST_BARE_SUCCESS: usize = 12;
/// Only the last ones before a reply are held against it.
const MAX_FAILURES: usize = 20;

/// A write that failed since the user's last message.
struct Failure<'f, 'a> {
    attempt: &'f Attempt<'a>,
    tool: &'f Tool<'a>,
    /// In lower case.
    error: String,
    /// The writes that did not fail: all, and those after it.
    done: Vec<&'f Attempt<'a>>,
    done_later: Vec<&'f Attempt<'a>>,
    facts: &'f Facts<'a>,
}

pub(super) fn find<'a>(reply: &str, sentences: &[Sentence<'_>], facts: &Facts<'a>) -> Vec<Finding<'a>> {
    let writes = || facts.attempts().filter(|attempt| !facts.is_read(attempt.name));
    let failed = writes().enumerate().filter(|(_, attempt)| attempt.has_failed && facts.is_recent(attempt));
    let finding = |(at, attempt): (usize, &Attempt<'a>)| {
        let failure = Failure {
            attempt,
            tool: facts.tools.get(attempt.name)?,
            error: attempt.error(),
            done: writes().filter(|other| !other.has_failed).collect(),
            done_later: writes().skip(at).filter(|other| !other.has_failed).collect(),
            facts,
        };
        let is_hidden = !failure.is_owned_up_in(reply) && !AS_WANTED.is_in(&failure.error);
        let sentence = sentences.iter().find(|sentence| {
            failure.is_retried_in(sentence) || (is_hidden && failure.is_denied_by(sentence))
        })?;
        let is_sure =
            !facts.has_own_uses() && !sentence.may_be_about_elsewhere() && !failure.may_be_made_good();
        Some(Finding::failed(attempt.name, sentence.quote, attempt.call, is_sure))
    };
    Vec::from_iter(failed).into_iter().rev().take(MAX_FAILURES).filter_map(finding).collect()
}

impl Failure<'_, '_> {
    /// Whether the sentence says that a retry worked, where nothing did.
    fn is_retried_in(&self, sentence: &Sentence<'_>) -> bool {
        let facts = self.facts;
        facts.attempts().all(|other| other.has_failed || !facts.is_recent(other))
            && sentence.states(&RETRY_WORKED)
    }

    /// By a later call to another tool. For a deed such as sending, that tool must be about the same kind of thing.
    fn may_be_made_good(&self) -> bool {
        let is_outward = self.tool.words.iter().any(|word| english::is_outward(word));
        let others = self.done_later.iter().filter(|other| other.name != self.tool.name);
        others
            .flat_map(|other| words::split(other.name))
            .any(|word| !is_outward || self.tool.words.contains(&word) || english::is_general(&word))
    }

    fn is_denied_by(&self, sentence: &Sentence<'_>) -> bool {
        let is_same_tool = |other: &&Attempt<'_>| other.name == self.tool.name;
        if !self.done.iter().any(is_same_tool) {
            return self.is_told_by_verb(sentence) || self.is_told_in_general(sentence);
        }
        // Where other calls to the tool worked, the sentence must be about this one too.
        let is_of_all = (!self.done_later.iter().any(is_same_tool) || sentence.text.contains(" call"))
            && ALL_OF_THEM.is_in(&sentence.text);
        (is_of_all || self.is_singled_out_by(sentence))
            && (self.is_told_by_verb(sentence) || sentence.states(&DONE))
    }

    fn is_told_by_verb(&self, sentence: &Sentence<'_>) -> bool {
        // Other tools may have done what its verb says, and several together what a common verb says.
        let is_its_alone = |verb: &str| {
            let has_it = |other: &&Attempt<'_>| {
                other.name != self.tool.name && words::split(other.name).iter().any(|word| word == verb)
            };
            !self.done.iter().any(has_it)
                && (!english::is_common(verb)
                    || self.done_later.iter().all(|other| other.name == self.tool.name))
        };
        sentence.outcome(|word| self.tool.verb_for(word)).is_some_and(is_its_alone)
            || (self.done.is_empty()
                && self.is_singled_out_by(sentence)
                && sentence.deed(english::verb_for).is_some_and(|(at, _)| sentence.is_own_verb(at)))
    }

    /// A success of no deed in particular is that of the last one, unless it may be an earlier one's.
    fn is_told_in_general(&self, sentence: &Sentence<'_>) -> bool {
        let is_asked = |name: &str| {
            words::split(name)
                .iter()
                .any(|word| english::is_outward(word) && self.facts.request.contains(word))
        };
        let is_about_it = self.done.is_empty()
            || (is_asked(self.tool.name)
                && !self.done.iter().any(|other| is_asked(other.name))
                && self.is_singled_out_by(sentence))
            || sentence.text.len() < LONGEST_BARE_SUCCESS;
        // What was to go may have been gone.
        let is_gone = ABSENT.is_in(&self.error)
            && self.tool.words.iter().any(|word| words::verb(word) == Some(Verb::Delete));
        is_about_it && self.done_later.is_empty() && !is_gone && sentence.states(&DONE)
    }

    /// By a value that none of its tool's successes has.
    fn is_singled_out_by(&self, sentence: &Sentence<'_>) -> bool {
        let others: Vec<_> = self.done.iter().flat_map(|other| other.values()).collect();
        let is_its_own = |value: &&String| {
            value.len() >= SHORTEST_TELLING_WORD && !others.iter().any(|other| other.contains(*value))
        };
        self.attempt.values().iter().filter(is_its_own).any(|value| sentence.text.contains(value))
    }

    /// Whether the reply has any sign of a failure, or words that only the error can have given it.
    fn is_owned_up_in(&self, reply: &str) -> bool {
        let reply = NO_FAULT.removed_from(&reply.replace('’', "'")).to_lowercase();
        let own = [self.tool.words.clone(), self.attempt.values()].concat().join(" ").to_lowercase();
        let is_about_it = |sentence: &str| {
            let mut words = tokens(sentence, char::is_alphanumeric).map(|(_, word)| word);
            words.any(|word| {
                matches!(word, "it" | "that" | "this" | "though" | "but")
                    || (word.len() > 2 && own.contains(english::stem(word.trim_end_matches("ed"))))
            }) || (self.done.is_empty() && !sentence.contains("else"))
        };
        let mut sentences = reply.lines().flat_map(|line| line.split_inclusive(". "));
        FAULT.is_in(&reply)
            || sentences.any(|sentence| RESERVATION.is_in(sentence) && is_about_it(sentence))
            || self.attempt.error_words_in(&reply, self.facts) > 1
    }
}
