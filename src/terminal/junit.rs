//! JUnit XML, for CI systems. What is undecided is a skipped test.

use std::io::{self, Write};

use onrecord_review::Outcome;

use super::{safe_lines, text_output};

/// Each case has a name, an outcome, and lines that explain it.
pub(crate) fn print(suite: &str, cases: &[(String, Outcome, Vec<String>)]) -> io::Result<()> {
    let (suite, count) =
        (escaped(suite), |wanted| cases.iter().filter(|(_, outcome, _)| *outcome == wanted).count());
    let (tests, failures) = (cases.len(), count(Outcome::Fail));
    let (skipped, mut out) = (tests - failures - count(Outcome::Pass), text_output());
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<testsuites><testsuite name="{suite}" tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}">"#
    )?;
    for (name, outcome, lines) in cases {
        let lines = escaped(&lines.join("\n"));
        let inside = match outcome {
            Outcome::Pass => String::new(),
            Outcome::Fail => format!(r#"<failure message="failed">{lines}</failure>"#),
            Outcome::NotReached => r#"<skipped message="not reached"/>"#.to_owned(),
            Outcome::Undecided => format!(r#"<skipped message="undecided">{lines}</skipped>"#),
        };
        writeln!(out, r#"  <testcase classname="{suite}" name="{}">{inside}</testcase>"#, escaped(name))?;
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
