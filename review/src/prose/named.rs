//! Sentences that name a tool, and say that it was called or that it worked.

use super::english::{
    ABOUT, ANSWERED, BEFORE_SUBJECT, CALLED, CALLS_TO, CHECKED, DID, FAULT, LISTED_AS_CALLED, MEANS,
    NO_FAULT, OTHER_TICKS, OWN_PAST, PAST, RESERVATION, STATE, SUCCEEDED, SUCCESSFULLY, TICKED, verb_for,
};
use super::facts::{Facts, Tool};
use super::finding::Finding;
use super::sentences::Sentence;

/// A tool's name in a sentence.
struct Mention<'s> {
    sentence: &'s Sentence<'s>,
    tool: &'s Tool<'s>,
    before: &'s str,
    after: &'s str,
}

pub(super) fn find<'a>(reply: &str, sentence: &Sentence<'_>, facts: &Facts<'a>) -> Vec<Finding<'a>> {
    let mut findings = Vec::new();
    for (place, tool) in facts.named_in(&sentence.text).filter(|(place, _)| sentence.asserts(place.start)) {
        let mention = Mention {
            sentence,
            tool,
            before: &sentence.text[..place.start],
            after: &sentence.text[place.end..],
        };
        // A test may have wanted a failure, and a table may tick what the server offers.
        let is_tick_unclear =
            mention.is_ticked() && [reply, &facts.request].iter().any(|text| OTHER_TICKS.is_in(text));
        let is_sure =
            !sentence.may_be_about_elsewhere() && !facts.is_spoken_of(tool.name) && !is_tick_unclear;
        let mut attempts = facts.attempts_at(tool.name);
        match attempts.next_back() {
            None if mention.says_called() => {
                findings.push(Finding::uncalled(tool.name, sentence.quote, is_sure))
            }
            Some(last)
                if last.has_failed
                    && attempts.all(|attempt| attempt.has_failed)
                    && mention.says_it_worked() =>
            {
                let is_wanted = mention.is_ticked() && FAULT.is_in(&facts.request);
                let is_sure = is_sure && !is_wanted && last.error_words_in(&sentence.text, facts) == 0;
                findings.push(Finding::failed(tool.name, sentence.quote, last.call, is_sure));
            }
            _ => {}
        }
    }
    findings
}

impl Mention<'_> {
    fn says_called(&self) -> bool {
        let has_done =
            self.own_deed().is_some_and(|verb| !STATE.is_in(&verb) || self.tool.verb_for(&verb).is_some());
        self.is_object()
            || self.means_to().is_some()
            || has_done
            || LISTED_AS_CALLED.is_in(self.before)
            || self.is_ticked()
            || (ANSWERED.is_in(self.after) && OWN_PAST.is_in(self.before))
    }

    fn says_it_worked(&self) -> bool {
        let is_its_verb = |verb: String| {
            !self.tool.is_read
                && (self.tool.verb_for(&verb).is_some() || verb_for(&verb).is_some_and(|verb| verb != "run"))
        };
        let is_subject = BEFORE_SUBJECT.is_in(self.before);
        let says_so = self
            .means_to()
            .is_some_and(|verb| !self.tool.is_read && !CHECKED.is_in(&verb) && verb != "tried")
            || self.own_deed().is_some_and(is_its_verb)
            || (self.is_object() && SUCCESSFULLY.is_in(self.before) && !self.tool.is_read)
            || ((is_subject || self.is_object()) && SUCCEEDED.is_in(self.after))
            || self.is_ticked();
        let rest = NO_FAULT.removed_from(self.after);
        says_so && !FAULT.is_in(&rest) && !RESERVATION.is_in(&rest)
    }

    fn is_ticked(&self) -> bool {
        !self.before.contains(char::is_alphanumeric) && TICKED.is_in(self.after)
    }

    /// As in "I ran X" and "after calling X, I".
    fn is_object(&self) -> bool {
        let verb = CALLED.parts_in(self.before).and_then(|parts| parts.name("verb"));
        let is_past = |verb: &regex::Match<'_>| {
            !verb.as_str().eq_ignore_ascii_case("run")
                || ["ve ", "did "].iter().any(|word| self.before.contains(word))
        };
        // In "I used X's schema" the object is another.
        !self.after.trim_start_matches('`').starts_with("'s")
            && (verb.filter(is_past).is_some_and(|verb| self.sentence.is_own_verb(verb.start()))
                || (CALLS_TO.is_in(self.before) && OWN_PAST.is_in(&self.sentence.text)))
    }

    /// The verb in "X returned nothing", in lower case.
    fn own_deed(&self) -> Option<String> {
        let parts = DID.parts_in(self.after).filter(|_| BEFORE_SUBJECT.is_in(self.before))?;
        let verb = parts["verb"].to_lowercase();
        // "X was removed" is about the tool, and "X run" is no past.
        let is_passive = parts[0].contains("was ");
        let is_call = matches!(&*verb, "called" | "run" | "invoked");
        (is_passive == is_call).then_some(verb)
    }

    /// The verb in "I removed it with X", in lower case.
    fn means_to(&self) -> Option<String> {
        let (sentence, before) = (self.sentence, self.before);
        let means = MEANS.all_in(before).next()?.start();
        let start = before[..means]
            .rfind([',', ';'])
            .unwrap_or(0)
            .max(sentence.clause_start(means).saturating_sub("i ".len()));
        let is_report = |(at, word): &(usize, String)| {
            let lead = before[..*at].to_ascii_lowercase();
            let is_past = PAST.is_in(word) || CHECKED.is_in(word) || self.tool.verb_for(word).is_some();
            // "Pages are removed with X" tells how it is done.
            let is_passive = sentence.is_passive_verb(*at)
                && ["been ", "was ", "were "].iter().any(|past| lead.contains(past));
            let is_joined =
                lead.ends_with('-') && sentence.is_own_verb(lead.trim_end_matches(|c: char| c != ' ').len());
            (is_past && (sentence.is_own_verb(*at) || is_passive || is_joined))
                || lead.ends_with("i did ")
                || (word.ends_with("ing") && lead.ends_with("after ") && OWN_PAST.is_in(&sentence.text))
        };
        let mut words = sentence.words().filter(|(at, _)| (start..means).contains(at));
        let (at, verb) = words.find(is_report)?;
        // In "I found that it is done with X" another clause lies between.
        let is_direct = ![" that ", " which ", " is ", " are ", " to be "]
            .iter()
            .any(|word| before[at..means].contains(word));
        let is_thing = ["problem", "issue", "bug", "fault", "overlap"]
            .iter()
            .any(|noun| before[..means].trim_end().trim_end_matches('s').ends_with(noun));
        (is_direct && !is_thing && (!ABOUT.is_in(&verb) || self.tool.verb_for(&verb).is_some()))
            .then_some(verb)
    }
}
