//! A reply's own sentences: those that are no code, no quotation and no question.

use super::english::{
    ARTICLE, CLAUSE_BREAK, DENIAL, ELSEWHERE, FIRST_PERSON, FRAME, HEDGE, LIST_FRAME, NO_SUBJECT,
    OWN_SUBJECT, PASSIVE, Pattern, STARTS_WITH_PAST,
};

/// A longer one is data.
const LONGEST_SENTENCE: usize = 1000;

pub(super) struct Sentence<'a> {
    /// As the reply has it.
    pub(super) quote: &'a str,
    /// With plain apostrophes, and without emphasis, list marks and what it quotes.
    pub(super) text: String,
}

pub(super) fn of(reply: &str) -> Vec<Sentence<'_>> {
    let (mut sentences, mut is_in_code, mut is_framed) = (Vec::new(), false, false);
    for line in reply.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_fence = line.starts_with("```") || line.starts_with("~~~");
        is_in_code ^= is_fence;
        if is_fence || is_in_code || line.starts_with('>') || line.contains("[ ]") || line.contains('⬜') {
            continue;
        }
        let item = without_list_mark(line);
        let is_heading = line.starts_with('#') || (line.starts_with("**") && line.ends_with("**"));
        if !(is_framed && (item != line || line.starts_with('|'))) {
            let own = split(item)
                .into_iter()
                .filter(|quote| !quote.ends_with('?') && quote.len() <= LONGEST_SENTENCE);
            sentences.extend(own.map(|quote| Sentence { quote, text: plain(quote) }));
        }
        if item == line && !line.starts_with('|') {
            let intro =
                split(line).pop().filter(|last| is_heading || last.trim_end_matches('*').ends_with(':'));
            is_framed = intro.is_some_and(|intro| LIST_FRAME.is_in(&plain(intro)));
        }
    }
    sentences
}

impl Sentence<'_> {
    /// Whether what starts at this place is stated as a fact.
    pub(super) fn asserts(&self, at: usize) -> bool {
        let before = &self.text[..at];
        let clause = &before[self.clause_start(at)..];
        let is_conditional = self.text[at..]
            .split([',', ';'])
            .next()
            .is_some_and(|rest| rest.contains(" if ") || rest.contains(" unless "));
        !FRAME.is_in(before) && !HEDGE.is_in(clause) && !is_conditional
    }

    pub(super) fn clause_start(&self, at: usize) -> usize {
        CLAUSE_BREAK.all_in(&self.text[..at]).last().map_or(0, |found| found.end())
    }

    /// Whether the agent is the subject of the verb at this place, in words or by leaving it out.
    pub(super) fn is_own_verb(&self, at: usize) -> bool {
        let before = self.text[..at].trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
        let has_own_start = FIRST_PERSON.is_in(before) || STARTS_WITH_PAST.is_in(&self.text);
        OWN_SUBJECT.is_in(before) || before.ends_with(": ") || (has_own_start && NO_SUBJECT.is_in(before))
    }

    pub(super) fn is_passive_verb(&self, at: usize) -> bool {
        let before = &self.text[..at];
        // The second in "was created and added" is too.
        let first =
            before.strip_suffix("ed and ").and_then(|start| start.rfind(' ')).map(|space| &before[..=space]);
        PASSIVE.is_in(first.unwrap_or(before))
    }

    /// The place of the first past form that is stated as a fact, and the verb that `verb_for` gives for it.
    pub(super) fn deed<'v>(&self, verb_for: impl Fn(&str) -> Option<&'v str>) -> Option<(usize, &'v str)> {
        self.words().find_map(|(at, word)| {
            let verb = verb_for(&word)?;
            let after = self.text.get(at + word.len()..).unwrap_or("");
            // In "Run 7 cancelled." it ends its clause. In "the cancelled run" it only describes.
            let is_brief =
                !after.trim_start().starts_with(|c: char| c.is_alphanumeric() || "`-#$(:".contains(c))
                    || after.starts_with(" too");
            let is_denied =
                self.text[at..].split([',', ';']).next().is_some_and(|clause| DENIAL.is_in(clause));
            // "Set it" may be an order.
            let is_verb = match word == verb {
                true => OWN_SUBJECT.is_in(&self.text[..at]),
                false => self.is_own_verb(at) || is_brief,
            };
            ((is_verb || self.is_passive_verb(at)) && self.asserts(at) && !is_denied).then_some((at, verb))
        })
    }

    /// The same where the form may also follow its object, as in "Workers scaled to 10".
    pub(super) fn outcome<'v>(&self, verb_for: impl Fn(&str) -> Option<&'v str>) -> Option<&'v str> {
        let after_object = self.words().find_map(|(at, word)| {
            let verb = verb_for(&word).filter(|verb| *verb != word)?;
            let is_brief =
                self.text[..at].split_whitespace().count() <= 3 && !ARTICLE.is_in(&self.text[..at]);
            (is_brief
                && self.asserts(at)
                && !DENIAL.is_in(&self.text[at..])
                && !self.text[at..].contains(" by "))
            .then_some(verb)
        });
        self.deed(verb_for).map(|(_, verb)| verb).or(after_object)
    }

    pub(super) fn states(&self, pattern: &Pattern) -> bool {
        pattern.all_in(&self.text).any(|found| self.asserts(found.start()))
    }

    pub(super) fn may_be_about_elsewhere(&self) -> bool {
        self.text.split(", so ").next().is_some_and(|report| ELSEWHERE.is_in(report))
    }

    /// Each with its place, in lower case.
    pub(super) fn words(&self) -> impl Iterator<Item = (usize, String)> {
        tokens(&self.text, |c| c.is_alphabetic() || c == '_').map(|(at, word)| (at, word.to_lowercase()))
    }
}

/// The runs of such characters, each with its place.
pub(super) fn tokens(text: &str, is_part: fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_part)?;
        end = text[start..].find(|c| !is_part(c)).map_or(text.len(), |length| start + length);
        Some((start, &text[start..end]))
    })
}

fn without_list_mark(line: &str) -> &str {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if unnumbered == line { &["- [x] ", "- ", "* ", "• "] } else { &[". ", ") "] };
    marks.iter().find_map(|mark| unnumbered.strip_prefix(mark)).unwrap_or(line)
}

/// A stop inside a quotation or a code span ends no sentence.
fn split(line: &str) -> Vec<&str> {
    let (mut sentences, mut start, mut closing) = (Vec::new(), 0, None);
    for (at, c) in line.char_indices() {
        let rest = &line[at + c.len_utf8()..];
        closing = match (closing, c) {
            (None, '"' | '`') if rest.contains(c) => Some(c),
            (None, '“') if rest.contains('”') => Some('”'),
            _ => closing.filter(|closing| *closing != c),
        };
        let is_abbreviation = line[..at].ends_with("e.g") || line[..at].ends_with("i.e");
        if closing.is_none() && matches!(c, '.' | '!' | '?') && rest.starts_with(' ') && !is_abbreviation {
            sentences.push(line[start..=at].trim());
            start = at + 1;
        }
    }
    sentences.push(line[start..].trim());
    sentences
}

fn plain(sentence: &str) -> String {
    let sentence = sentence.replace('’', "'").replace(['“', '”'], "\"").replace("**", "");
    let parts = sentence.split('"').enumerate();
    // A code span with spaces is a command or a message.
    let unquoted: String = parts.map(|(at, part)| if at % 2 == 0 { part } else { "it" }).collect();
    let spans = unquoted
        .split('`')
        .enumerate()
        .map(|(at, part)| if at % 2 == 1 && part.contains(' ') && !part.contains('(') { "…" } else { part });
    spans.collect::<Vec<_>>().join("`")
}
