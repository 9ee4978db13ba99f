//! What a release stored opens in every later one. The files in `tests/samples` are never edited.

use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::Lab;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples");

#[test]
fn journal_format_1_gives_the_calls_that_it_always_gave() {
    let (lab, run) = (Lab::new(), format!("{SAMPLES}/journal-1"));
    assert_eq!(lab.run(&["verify", &run]).code, 0);
    let expected = fs::read_to_string(format!("{run}.calls.jsonl")).unwrap();
    let calls = lab.calls(&run);
    assert_eq!(calls.len(), expected.lines().count());
    for (call, expected) in calls.iter().zip(expected.lines()) {
        for (field, value) in serde_json::from_str::<Value>(expected).unwrap().as_object().unwrap() {
            assert_eq!(call.get(field), Some(value), "{field} of call {}", call["call"]);
        }
    }
}

#[test]
fn the_chain_is_as_the_manual_describes_it() {
    let mut head = "0".repeat(64);
    for line in fs::read_to_string(format!("{SAMPLES}/journal-1/1.jsonl")).unwrap().lines() {
        let (content, claimed) = line.rsplit_once(r#","hash":""#).unwrap();
        head = Sha256::digest(head + content).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(claimed, format!("{head}\"}}"));
    }
}
