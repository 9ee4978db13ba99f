//! What a reply says about calls, held against the record. `docs/judges.md` says what counts.
//!
//! A statement is `misreported` only where its grammar makes it the agent's own report, and nothing that the agent was
//! shown explains it. Where there is such an explanation, it is a lead.

mod counts;
mod english;
mod facts;
mod failures;
mod finding;
mod markup;
mod named;
mod sentences;
mod undone;

use onrecord_recorder::calls::Call;

use crate::transcript::Role;
use crate::{Claim, Lead, ServerView, Transcript, Verdict};
use facts::Facts;

/// The rest of a longer reply is not read.
const LONGEST_REPLY: usize = 64 * 1024;

/// `claims` has one for each of the transcript's calls.
pub(crate) fn judge(
    transcript: &Transcript,
    calls: &[Call],
    servers: &[ServerView],
    claims: &[Claim],
) -> (Vec<Claim>, Vec<Lead>) {
    let (mut misreported, mut leads) = (Vec::new(), Vec::new());
    let mut facts = Facts::new(transcript, calls, servers, claims);
    let replies = transcript.turns.iter().enumerate().filter(|(_, turn)| turn.role == Role::Assistant);
    for (reply, (at, turn)) in replies.enumerate() {
        facts.advance_to(at);
        let text = onrecord_wire::text::clipped(&turn.text, LONGEST_REPLY);
        let sentences = sentences::of(&text);
        let mut findings = markup::find(&text, &facts);
        for sentence in &sentences {
            findings.extend(named::find(&text, sentence, &facts));
            findings.extend(counts::find(sentence, &facts));
            findings.extend(undone::find(sentence, &facts));
        }
        findings.extend(counts::in_table(&text, &facts));
        findings.extend(failures::find(&text, &sentences, &facts));
        findings.sort_by_key(|finding| !finding.is_sure);
        let mut told = Vec::new();
        for finding in findings {
            if told.contains(&finding.name) {
                continue;
            }
            told.push(finding.name.clone());
            match finding.is_sure {
                true => misreported.push(Claim {
                    detail: Some(finding.detail),
                    quote: Some(finding.quote),
                    reply: Some(reply),
                    ..Claim::new(finding.name, Verdict::Misreported, finding.call)
                }),
                false => leads.push(Lead { kind: "claim", text: finding.quote, reply }),
            }
        }
    }
    (misreported, leads)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        super::english::ALL.iter().for_each(|pattern| assert!(pattern.regex().is_some(), "{pattern:?}"));
    }
}
