//! A check's outcome as JUnit XML.

use std::io;

use onrecord_review::{Bundle, Outcome};

use crate::terminal::junit;

pub(super) fn print(bundle: &Bundle) -> io::Result<()> {
    let record = match bundle.integrity {
        "sealed" => Outcome::Pass,
        "altered" => Outcome::Fail,
        _ => Outcome::NotReached,
    };
    let mut cases = vec![("record".to_owned(), record, vec![format!("the record is {}", bundle.integrity)])];
    if let Some(account) = &bundle.account {
        let false_claims = account.claims.iter().filter(|claim| claim.verdict.is_failure());
        let lines: Vec<_> = false_claims
            .map(|claim| format!("{} {} {}", claim.verdict.as_str(), claim.name, claim.text()))
            .collect();
        let outcome = if !lines.is_empty() {
            Outcome::Fail
        } else if !account.transcript.is_whole() {
            Outcome::NotReached
        } else {
            Outcome::Pass
        };
        cases.push(("claims".to_owned(), outcome, lines));
    }
    let expectations = bundle.expectations.iter().flatten();
    cases.extend(expectations.map(|expectation| {
        (expectation.id.clone(), expectation.outcome, super::text::evidence(bundle, expectation))
    }));

    junit::print(&bundle.run, &cases)
}
