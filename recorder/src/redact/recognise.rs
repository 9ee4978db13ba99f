//! Secrets that only a run's proxies knew, found again in other text by the marks that they left.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Redactor;
use super::secret::MIN_LEARNED_LENGTH;
use super::values::guessing::is_plain;
use crate::journal::LineReader;
use crate::{Error, Run};

static MARK: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[redacted:[0-9a-f]{12}\]").ok());

/// Text does not say where a secret ends, so it is split at each of these in turn, as well as at spaces and quotes.
const SEPARATORS: [&str; 3] = ["", "=:,;()<>[]{}*", "=:,;()<>[]{}*&?#/@"];

impl Redactor {
    /// Learns each word of `text` that the run's journals have redacted.
    pub fn recognise(&self, run: &Run, text: &[u8]) -> Result<(), Error> {
        let marks = marks_in(run)?;
        if marks.is_empty() {
            return Ok(());
        }
        let text = String::from_utf8_lossy(text).replace("\\n", " ").replace("\\t", " ");
        let words: HashSet<_> = text
            .split(|c: char| c.is_whitespace() || "\"'`\\".contains(c))
            .filter(|word| is_distinctive(word))
            .collect();
        for (word, separators) in words.into_iter().flat_map(|word| SEPARATORS.map(|these| (word, these))) {
            let parts = word.split(|c| separators.contains(c));
            for part in parts.flat_map(|part| [part, part.trim_end_matches(['.', ',', '!', '?'])]) {
                if is_distinctive(part) && marks.contains(self.key.mark(part.as_bytes()).as_bytes()) {
                    self.learn(part);
                }
            }
        }
        Ok(())
    }
}

/// A plain word that was hidden in one place stays readable in all others.
fn is_distinctive(word: &str) -> bool {
    word.len() >= MIN_LEARNED_LENGTH && !is_plain(word)
}

fn marks_in(run: &Run) -> Result<HashSet<Vec<u8>>, Error> {
    let mut marks = HashSet::new();
    for number in run.journals()? {
        let mut reader = LineReader::open(&run.journal_path(number))?;
        while let Some(line) = reader.next_line()? {
            marks.extend(
                MARK.iter().flat_map(|mark| mark.find_iter(line)).map(|mark| mark.as_bytes().to_vec()),
            );
        }
    }
    Ok(marks)
}
