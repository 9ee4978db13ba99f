//! Redaction leaves JSON valid, and takes a declared secret out of it.

#![no_main]

use onrecord_recorder::redact::{FingerprintKey, Redactor};
use onrecord_wire::Json;

const SECRET: &str = "hunter2-horse";

libfuzzer_sys::fuzz_target!(|text: &str| {
    // As it is, if it is JSON, and as a string inside JSON.
    for text in [text.to_owned(), serde_json::json!({"text": text}).to_string()] {
        let Some(json) = Json::parse(&text) else { continue };
        let redactor = Redactor::new(FingerprintKey::new([0; 32]), Vec::new());
        redactor.declare(SECRET);
        let redacted = redactor.json(json);
        assert!(Json::parse(&redacted).is_some() && !redacted.contains(SECRET), "{redacted}");
    }
});
