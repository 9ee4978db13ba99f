//! Redaction of a model-labelled corpus.
//!
//! Each case follows a line `== TITLE`. `«…»` marks what must be redacted, and all else must stay. Each `§` becomes
//! a new value that looks generated.

#![cfg(test)]

use onrecord_recorder::redact::{FingerprintKey, Redactor};
use regex::{Captures, Regex};
use serde_json::{Value, json};

fn cases(corpus: &str) -> Vec<(&str, String)> {
    let (key, generated) = (FingerprintKey::new([1; 32]), Regex::new("§").unwrap());
    let cases = corpus.split("\n== ").map(|case| {
        let (title, text) = case.split_once('\n').unwrap();
        let filled = generated.replace_all(text, |found: &Captures<'_>| {
            let seed = format!("{title} {}", found.get(0).unwrap().start());
            format!("fake{}", key.fingerprint(seed.as_bytes()).repeat(2))
        });
        (title, filled.into_owned())
    });
    cases.collect()
}

/// Each case by itself, and as a string inside JSON.
fn check(corpus: &str) {
    let (marked, mark) =
        (Regex::new("(?s)«.*?»").unwrap(), Regex::new(r"\[redacted:[0-9a-f]{12}\]").unwrap());
    let redact = |text: &str| Redactor::new(FingerprintKey::new([7; 32]), Vec::new()).text(text).into_owned();
    let mut faults = Vec::new();
    for (title, case) in cases(corpus) {
        let text = case.replace(['«', '»'], "");
        let alone = redact(&text);
        let wrapped: Value = serde_json::from_str(&redact(&json!({"content": text}).to_string())).unwrap();
        if mark.replace_all(&alone, "█") != marked.replace_all(&case, "█") {
            faults.push(format!("{title}:\n{alone}"));
        } else if wrapped["content"] != alone || redact(&alone) != alone {
            faults.push(format!("{title}, inside JSON or a second time:\n{wrapped}\n{}", redact(&alone)));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
}

#[test]
fn secrets_are_hidden_and_what_is_around_them_stays() {
    check(include_str!("corpus/secrets.txt"));
}

#[test]
fn ordinary_data_stays() {
    check(include_str!("corpus/ordinary.txt"));
}
