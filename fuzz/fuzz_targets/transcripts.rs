//! Any text is a transcript or an error, whatever ends its lines.

#![no_main]

use onrecord_review::Transcript;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_read = |text: &str| Transcript::parse(text, str::to_owned).is_ok();
    assert_eq!(is_read(text), is_read(&text.replace('\n', "\r\n")));
});
