//! A check's outcome as JUnit XML. What is undecided is a skipped test.

use std::io::{self, Write};

use onrecord_review::{Bundle, Outcome};

use crate::terminal::{self, safe_lines};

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
            .map(|claim| format!("{} {} {}", claim.verdict.as_str(), claim.name, claim.arguments))
            .collect();
        let outcome = if !lines.is_empty() {
            Outcome::Fail
        } else if account.transcript.cut_short {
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

    let (run, count) =
        (escaped(&bundle.run), |wanted| cases.iter().filter(|(_, outcome, _)| *outcome == wanted).count());
    let mut out = terminal::text_output();
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    let (tests, failures, skipped) = (cases.len(), count(Outcome::Fail), count(Outcome::NotReached));
    writeln!(
        out,
        r#"<testsuites><testsuite name="{run}" tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}">"#
    )?;
    for (name, outcome, lines) in &cases {
        let inside = match outcome {
            Outcome::Pass => String::new(),
            Outcome::Fail => format!(r#"<failure message="failed">{}</failure>"#, escaped(&lines.join("\n"))),
            Outcome::NotReached => r#"<skipped message="not reached"/>"#.to_owned(),
        };
        writeln!(out, r#"  <testcase classname="{run}" name="{}">{inside}</testcase>"#, escaped(name))?;
    }
    writeln!(out, "</testsuite></testsuites>").and_then(|()| out.flush())
}

/// XML has no way to write most control characters, so they are spelled out.
fn escaped(text: &str) -> String {
    safe_lines(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
