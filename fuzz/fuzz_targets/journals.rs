//! Any bytes read as a journal, and each export of its calls is written.

#![no_main]

use std::io::sink;
use std::sync::LazyLock;

use onrecord_recorder::{Error, Run, export};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    std::fs::write(FOLDER.path().join("1.jsonl"), input).unwrap();
    let survey = match Run::at(FOLDER.path().into()).survey() {
        Err(Error::NewerFormat { .. }) => return,
        survey => survey.unwrap(),
    };
    for call in survey.calls().map(Result::unwrap) {
        _ = (call.title(), call.outcome_text());
    }
    let calls = || survey.calls().with_details().map(|call| Ok(call.unwrap()));
    export::jsonl(&mut sink(), &mut calls()).unwrap();
    export::csv(&mut sink(), &mut calls()).unwrap();
    export::har(&mut sink(), &mut calls()).unwrap();
    export::otlp(&mut sink(), &mut calls(), "r").unwrap();
});
