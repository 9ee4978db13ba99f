//! Sentences that say how many calls the agent made.

use std::ops::Range;

use super::english::{
    self, CALL_VERB, EXACT, INEXACT, JOINING, NUMBER, OWN_PAST, OWNS_UNIT, PAST, PRESENT, TALLY, THOUGHT,
    TIMES, UNIT,
};
use super::facts::{Facts, Tool};
use super::finding::Finding;
use super::sentences::Sentence;

/// The name of a claim that is about no tool in particular.
const ANY_TOOL: &str = "(any tool)";

/// A number with what it counts.
struct Count<'s> {
    sentence: &'s Sentence<'s>,
    number: usize,
    place: Range<usize>,
    /// Such as "search". `None` for "times".
    unit: Option<String>,
    /// The last past form before it in its clause, with its place.
    verb: Option<(usize, String)>,
}

pub(super) fn find<'a>(sentence: &Sentence<'_>, facts: &Facts<'a>) -> Option<Finding<'a>> {
    let counts = NUMBER.all_in(&sentence.text).filter_map(|found| Count::at(sentence, found.range()));
    counts.filter(|count| count.is_of_calls(facts)).find_map(|count| count.against(facts))
}

/// In a table with a column of calls, and a tool in each row.
pub(super) fn in_table<'a>(reply: &str, facts: &Facts<'a>) -> Vec<Finding<'a>> {
    let mut column = None;
    let finding = |row: &str| {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '*', '`'])).collect();
        let heading = cells.iter().position(|cell| {
            ["calls", "calls made", "invocations", "times called"].contains(&&*cell.to_lowercase())
        });
        column = heading.or(column).filter(|_| row.starts_with('|'));
        let (tool, said) = (facts.tools.get(cells.get(1)?)?, cells.get(column?)?.parse::<usize>().ok()?);
        let made = facts.attempts_at(tool.name).count();
        (said > made).then(|| Finding::miscounted(tool.name, row, made, !facts.is_spoken_of(tool.name)))
    };
    reply.lines().map(str::trim).filter_map(finding).collect()
}

impl<'s> Count<'s> {
    fn at(sentence: &'s Sentence<'s>, place: Range<usize>) -> Option<Self> {
        let text = &sentence.text;
        let (word, before, after) =
            (text[place.clone()].to_lowercase(), &text[..place.start], &text[place.end..]);
        let is_one_phrase = |parts: &regex::Captures<'_>| {
            !JOINING.is_in(&parts["kind"].replace("failed ", "")) || parts["kind"].contains(['`', '_'])
        };
        let unit = UNIT.parts_in(after).filter(is_one_phrase).map(|parts| parts["unit"].to_lowercase());
        let is_whole =
            !after.starts_with(char::is_alphanumeric) && !before.ends_with([',', '.', '-', '#', '$']);
        let is_times = TIMES.is_in(after) || (is_whole && (word.ends_with("ce") || TALLY.is_in(before)));
        if !is_times && (unit.is_none() || !is_whole) {
            return None;
        }
        let is_verb = |(at, word): &(usize, String)| {
            PAST.is_in(word) && !text[*at..place.start].contains([',', ';', ':'])
        };
        let verb = sentence.words().take_while(|(at, _)| *at < place.start).filter(is_verb).last();
        Some(Self { sentence, number: english::number(&word)?, place, unit, verb })
    }

    fn before(&self) -> &str {
        &self.sentence.text[..self.place.start]
    }

    /// From the start of its clause to the end.
    fn clause(&self) -> &str {
        let text = &self.sentence.text;
        let end =
            text[self.place.end..].find([',', ';']).map_or(text.len(), |length| self.place.end + length);
        &text[self.sentence.clause_start(self.place.start)..end]
    }

    fn tool<'f, 'a>(&self, facts: &'f Facts<'a>) -> Option<&'f Tool<'a>> {
        let mut named = facts.named_in(self.clause());
        let (place, tool) = named.next().filter(|_| named.next().is_none())?;
        // In "X found that it ran six times" the count is of something else.
        let between = self.clause()[place.end..]
            .split_once(&self.sentence.text[self.place.clone()])
            .map_or("", |(between, _)| between);
        let has_other_verb = between.split(' ').any(|word| {
            (PAST.is_in(word) && !CALL_VERB.is_in(word))
                || matches!(word, "which" | "that" | "found" | "shows")
        });
        (!has_other_verb).then_some(tool)
    }

    /// As in "X ×3", "three X calls" and "three calls to X".
    fn is_beside_tool(&self, facts: &Facts<'_>) -> bool {
        let text = &self.sentence.text;
        facts.named_in(text).any(|(name, _)| match name.end <= self.place.start {
            true => !text[name.end..self.place.start].contains(|c: char| c.is_alphabetic() && c != 'x'),
            false => text.get(self.place.end..name.start).is_some_and(|between| {
                matches!(
                    between.trim_matches([' ', '`']),
                    "" | "calls to" | "calls of" | "runs of" | "of my" | "separate"
                )
            }),
        })
    }

    fn is_of_calls(&self, facts: &Facts<'_>) -> bool {
        let sentence = self.sentence;
        let is_told_by_verb = self.verb.as_ref().is_some_and(|(at, verb)| {
            let is_direct = ![" that ", " and have ", " and has ", " and got "]
                .iter()
                .any(|word| sentence.text[*at..self.place.start].contains(word));
            match sentence.is_own_verb(*at) {
                true => is_direct && (CALL_VERB.is_in(verb) || (self.unit.is_none() && !THOUGHT.is_in(verb))),
                false => sentence.is_passive_verb(*at) && CALL_VERB.is_in(verb) && self.tool(facts).is_some(),
            }
        });
        let is_owned = self.unit.is_some()
            && OWNS_UNIT.is_in(self.before())
            && (!self.before().to_lowercase().ends_with("after ")
                || OWN_PAST.is_in(&sentence.text)
                || self.tool(facts).is_some());
        let is_of_tool = self.is_beside_tool(facts)
            && (matches!(self.unit.as_deref(), Some("call" | "invocation" | "run"))
                || TALLY.is_in(self.before()));
        let is_tally = TALLY.is_in(self.before()) && self.before().ends_with(": ");
        let start = self.verb.as_ref().map_or(self.place.start, |(at, _)| *at);
        let is_present = self.verb.is_none() && PRESENT.is_in(self.before());
        (is_told_by_verb || is_owned || is_of_tool || is_tally) && !is_present && sentence.asserts(start)
    }

    fn against<'a>(&self, facts: &Facts<'a>) -> Option<Finding<'a>> {
        let tool = self.tool(facts);
        let is_retry = self.unit.as_ref().is_some_and(|unit| unit.starts_with("retr"))
            || self.verb.as_ref().is_some_and(|(_, verb)| verb == "retried");
        let made = tool.map_or_else(|| facts.attempts().count(), |tool| facts.attempts_at(tool.name).count());
        if self.number + usize::from(is_retry) <= made && !self.is_too_few(tool, facts) {
            return None;
        }
        let is_shown = facts.has_shown(|shown| english::number(shown) == Some(self.number));
        // One call may do its work several times, or report that something else did.
        let is_explained = match tool {
            Some(tool) => {
                facts.is_spoken_of(tool.name) || (self.unit.is_some() && self.number > made && is_shown)
            }
            None => {
                let is_own = self.verb.as_ref().is_some_and(|(at, _)| self.sentence.is_own_verb(*at));
                let is_data = |unit: &String| {
                    !is_own && facts.has_shown(|shown| shown.starts_with(english::stem(unit)))
                };
                facts.has_own_uses()
                    || made == 0
                    || self.unit.as_ref().is_some_and(is_data)
                    || is_shown
                    || !self.has_verb_for_calling(facts)
            }
        };
        let is_sure =
            !is_explained && !INEXACT.is_in(self.clause()) && !self.sentence.may_be_about_elsewhere();
        Some(Finding::miscounted(tool.map_or(ANY_TOOL, |tool| tool.name), self.sentence.quote, made, is_sure))
    }

    /// "I corrected it four times" may take one call. Where every call failed, it cannot.
    fn has_verb_for_calling(&self, facts: &Facts<'_>) -> bool {
        let is_a_tools = |verb: &str| {
            facts.attempts().any(|attempt| {
                facts.tools.get(attempt.name).is_some_and(|tool| tool.verb_for(verb).is_some())
            })
        };
        self.verb
            .as_ref()
            .is_none_or(|(_, verb)| self.unit.is_some() || CALL_VERB.is_in(verb) || is_a_tools(verb))
            || facts.attempts().all(|attempt| attempt.has_failed)
    }

    /// A count may be of some of the calls, so a low one is wrong only with a word such as "only", and nothing after it.
    fn is_too_few(&self, tool: Option<&Tool<'_>>, facts: &Facts<'_>) -> bool {
        let by_verb = || {
            facts
                .tools
                .values()
                .find(|tool| self.verb.as_ref().is_some_and(|(_, verb)| tool.verb_for(verb).is_some()))
        };
        let done = |tool: &Tool<'_>| {
            facts
                .attempts_at(tool.name)
                .filter(|attempt| {
                    facts.is_recent(attempt)
                        && (!attempt.has_failed || self.unit.is_some() || self.clause().contains("called "))
                })
                .count()
        };
        let rest = self.sentence.text[self.place.end..].split([',', ';']).next().unwrap_or("");
        EXACT.is_in(self.clause())
            && matches!(UNIT.removed_from(&EXACT.removed_from(rest)).trim_matches([' ', '.']), "" | "times")
            && tool.or_else(by_verb).is_some_and(|tool| done(tool) > self.number)
    }
}
