//! Redaction of files.

use std::fs;

use crate::support::Lab;

#[test]
fn secrets_go_and_all_else_keeps_its_bytes() {
    let lab = Lab::new();
    fs::create_dir(lab.path("logs")).unwrap();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let early = lab.write("logs/a.txt", utf16("\u{feff}I used hunter2-horse\r\n"));
    let named =
        lab.write("logs/b.jsonl", "\u{feff}{\"n\": 1.50}\r\nnoise\r\n{\"password\": \"hunter2-horse\"}\r\n");
    let clean = lab.write("logs/c.txt", b"nothing");

    let found = lab.run(&["scrub", "--check", "logs"]);
    assert!(
        found.code == 1 && found.stdout.contains("b.jsonl:3") && !found.stdout.contains("hunter2"),
        "{found:?}"
    );
    assert_eq!(lab.run(&["scrub", "logs"]).code, 0);
    assert_eq!(lab.run(&["scrub", "--check", "logs"]).code, 0);

    let text = fs::read_to_string(named).unwrap();
    let mark = text.rsplit('"').nth(1).unwrap();
    assert!(mark.starts_with("[redacted:"), "{text}");
    assert_eq!(text, format!("\u{feff}{{\"n\": 1.50}}\r\nnoise\r\n{{\"password\": \"{mark}\"}}\r\n"));
    assert_eq!(fs::read(early).unwrap(), utf16(&format!("\u{feff}I used {mark}\r\n")));
    assert_eq!(fs::read(clean).unwrap(), b"nothing");
}

#[test]
fn a_journal_is_never_rewritten() {
    let lab = Lab::new();
    lab.record_shop("r", None);
    assert_eq!(lab.run(&["scrub", "--check", "home/runs"]).code, 0);
    assert_eq!(lab.run(&["scrub", "--redact", "Green", "home/runs"]).code, 1);
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}

#[test]
fn a_file_that_is_not_the_utf16_that_it_claims_is_not_called_clean() {
    let lab = Lab::new();
    let text = "\u{feff}password=hunter2-horse".encode_utf16().flat_map(u16::to_le_bytes);
    lab.write("cut.log", text.chain([b'x']).collect::<Vec<_>>());
    let ran = lab.run(&["scrub", "--check", "cut.log"]);
    assert!(ran.code == 2 && ran.stderr.contains("cut.log: it is not Unicode text"), "{ran:?}");
}

#[test]
fn a_file_that_is_no_text_is_never_called_clean_and_stops_no_other() {
    let unmarked: Vec<_> = "password=hunter2-horse".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&unmarked[..], b"caf\xe9", b"\x1f\x8b\x08\x00"] {
        let lab = Lab::new();
        let (odd, text) = (lab.write("odd.log", bytes), lab.write("text.log", "password=hunter2-horse"));
        for ran in [lab.run(&["scrub", "--check", "odd.log"]), lab.run(&["scrub", "odd.log", "text.log"])] {
            assert!(ran.code == 2 && ran.stderr.contains("odd.log is not UTF-8"), "{ran:?}");
            assert!(!ran.stdout.contains("No secret"), "{ran:?}");
        }
        assert_eq!(fs::read(odd).unwrap(), bytes);
        assert!(fs::read_to_string(text).unwrap().starts_with("password=[redacted:"));
    }
}
