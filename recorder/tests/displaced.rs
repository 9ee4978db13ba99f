//! Journals that are taken away while they are written.

#![cfg(test)]
#![cfg(unix)]

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use onrecord_recorder::Run;
use onrecord_recorder::journal::{Entry, Header, Integrity, Journal};
use onrecord_recorder::redact::{FingerprintKey, Redactor};
use tempfile::TempDir;

type Change = fn(&Path) -> io::Result<()>;

fn start() -> (TempDir, Run, Journal) {
    let home = tempfile::tempdir().unwrap();
    let (run, redactor) =
        (Run::at(home.path().join("r")), Redactor::new(FingerprintKey::new([0; 32]), Vec::new()));
    let journal = Journal::create(&run, Header::default(), redactor, false).unwrap();
    (home, run, journal)
}

#[test]
fn a_journal_that_readers_would_not_find_takes_no_lines() {
    let replace = |journal: &Path| {
        let bytes = fs::read(journal)?;
        fs::remove_file(journal).and_then(|()| fs::write(journal, bytes))
    };
    let changes: [(&str, Change); 6] = [
        ("removed", |journal| fs::remove_file(journal)),
        ("removed", |journal| fs::remove_dir_all(journal.parent().unwrap())),
        ("moved", |journal| fs::rename(journal.parent().unwrap(), journal.with_file_name("../other"))),
        ("replaced", replace),
        ("cut short", |journal| fs::write(journal, "")),
        ("added to", |journal| fs::OpenOptions::new().append(true).open(journal)?.write_all(b"{}\n")),
    ];
    for (how, change) in changes {
        let (_home, _, journal) = start();
        change(journal.path()).unwrap();
        let error = first_refusal(&journal);
        assert!(error.contains(how) && error.contains("restart the proxy"), "{how}: {error}");
        assert!(journal.seal("done").is_err(), "{how}");
    }
}

#[test]
fn a_journal_that_is_put_back_goes_on_with_its_chain() {
    let (_home, run, journal) = start();
    let (folder, elsewhere) = (run.folder(), run.folder().with_file_name("other"));
    fs::rename(folder, &elsewhere).unwrap();
    first_refusal(&journal);
    fs::rename(&elsewhere, folder).unwrap();
    journal.seal("done").unwrap();
    assert_eq!(run.survey().unwrap().integrity(), &Integrity::Sealed);
    assert!(fs::read_to_string(journal.path()).unwrap().contains("1 lines could not be written"));
}

/// Writes without a pause, so that some lines fall between two checks.
fn first_refusal(journal: &Journal) -> String {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        if let Err(error) = journal.commit(&journal.queue(&Entry::note("a line", &[]))) {
            return error.to_string();
        }
        assert!(Instant::now() < deadline, "it still takes lines");
    }
}
