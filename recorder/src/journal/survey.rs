//! One pass over a run: whether its chains hold, what it contains, and where each call's late lines are.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use onrecord_wire::{Json, Role, Status, TOOLS_CALL};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::chain::Head;
use super::{Door, FORMAT, Header, Kind, Line, LineReader};
use crate::error::Error;
use crate::run::Run;

/// A reader keeps a call open for this many bytes of journal. Lines that come later are fetched by their offset,
/// so that one call that takes an hour does not keep all the others in memory.
pub(crate) const WINDOW: u64 = 1024 * 1024;

/// In order from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "integrity", rename_all = "lowercase")]
pub enum Integrity {
    Sealed,
    /// Intact so far: still running, killed, or cut short.
    Unsealed,
    Altered {
        line: u64,
        problem: &'static str,
    },
}

impl Integrity {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Sealed => "sealed",
            Self::Unsealed => "unsealed",
            Self::Altered { .. } => "altered",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub calls: u64,
    pub errors: u64,
    pub refusals: u64,
}

#[derive(Debug)]
pub struct JournalSurvey {
    pub number: u32,
    pub path: PathBuf,
    /// `None` if the first line is missing or unreadable.
    pub header: Option<Arc<Header>>,
    pub integrity: Integrity,
    /// The hash of the last line that the chain vouches for.
    pub head: String,
    pub lines: u64,
    pub started_at: Option<Timestamp>,
    pub counts: Counts,
    last_action_at: Option<Timestamp>,
    /// The length of the whole lines. A live journal is read up to here and no further.
    pub(crate) length: u64,
    /// For each call that has them, the offsets of its lines beyond the window.
    pub(crate) late_lines: HashMap<u64, Vec<u64>>,
}

#[derive(Debug)]
pub struct RunSurvey {
    pub journals: Vec<JournalSurvey>,
}

impl RunSurvey {
    pub(crate) fn take(run: &Run) -> Result<Self, Error> {
        let mut journals = Vec::new();
        for (expected, number) in (1..).zip(run.journals()?) {
            let mut journal = JournalSurvey::take(run, number)?;
            if number != expected {
                journal.integrity =
                    Integrity::Altered { line: 1, problem: "a journal before this one is missing" };
            }
            journals.push(journal);
        }
        Ok(Self { journals })
    }

    /// That of its worst journal.
    pub fn integrity(&self) -> &Integrity {
        self.journals.iter().map(|journal| &journal.integrity).max().unwrap_or(&Integrity::Unsealed)
    }

    /// The only journal's head, or else SHA-256 over all their heads in order.
    pub fn head(&self) -> String {
        match &self.journals[..] {
            [only] => only.head.clone(),
            all => hex::encode(
                all.iter().fold(Sha256::new(), |hash, journal| hash.chain_update(&journal.head)).finalize(),
            ),
        }
    }

    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        self.journals.iter().filter_map(|journal| journal.header.as_deref())
    }

    pub fn header_of(&self, call: crate::calls::CallId) -> Option<&Header> {
        self.journals
            .get(self.journals.binary_search_by_key(&call.journal, |journal| journal.number).ok()?)?
            .header
            .as_deref()
    }

    pub fn tags(&self) -> BTreeMap<String, String> {
        self.headers().flat_map(|header| header.tags.clone()).collect()
    }

    pub fn started_at(&self) -> Option<Timestamp> {
        self.journals.iter().filter_map(|journal| journal.started_at).min()
    }

    pub fn counts(&self) -> Counts {
        self.journals.iter().fold(Counts::default(), |sum, JournalSurvey { counts, .. }| Counts {
            calls: sum.calls + counts.calls,
            errors: sum.errors + counts.errors,
            refusals: sum.refusals + counts.refusals,
        })
    }

    /// When the last tool call or REST request arrived.
    pub(crate) fn last_action_at(&self) -> Option<Timestamp> {
        self.journals.iter().filter_map(|journal| journal.last_action_at).max()
    }
}

/// What the pass remembers about calls.
#[derive(Default)]
struct Seen {
    /// Where each call in the window started.
    open: BTreeMap<u64, u64>,
    /// A failed task may report its failure twice.
    failed_tasks: Vec<u64>,
}

impl JournalSurvey {
    fn take(run: &Run, number: u32) -> Result<Self, Error> {
        let path = run.journal_path(number);
        let mut reader = LineReader::open(&path)?;
        let mut survey = Self {
            number,
            path,
            header: None,
            integrity: Integrity::Unsealed,
            head: String::new(),
            lines: 0,
            started_at: None,
            counts: Counts::default(),
            last_action_at: None,
            length: 0,
            late_lines: HashMap::new(),
        };
        let (mut head, mut seen) = (Head::START, Seen::default());
        while let Some(bytes) = reader.next_line()? {
            survey.lines += 1;
            let line = Line::parse(bytes);
            let chained = Head::split(bytes).filter(|(hashed, claimed)| head.after(hashed) == *claimed);
            if survey.lines == 1 {
                survey.read_header(bytes, chained.is_some())?;
                survey.started_at = line.as_ref().map(|line| line.at);
            }
            match (&survey.integrity, chained, &line) {
                (Integrity::Altered { .. }, ..) => {}
                (Integrity::Sealed, ..) => survey.condemn("it follows the seal"),
                (_, None, _) if bytes.ends_with(b"\r\n") => {
                    survey.condemn("its line ends were changed to CRLF")
                }
                (_, None, _) => survey.condemn("it was changed, or a line before it was removed"),
                (_, _, None) => survey.condemn("it is not a journal line"),
                (_, Some((_, claimed)), Some(line)) => {
                    head = claimed;
                    survey.integrity =
                        if line.kind == Kind::Seal { Integrity::Sealed } else { Integrity::Unsealed };
                }
            }
            if let Some(line) = line {
                survey.count(&line, &mut seen);
            }
            survey.length = reader.offset();
        }
        if reader.is_torn() && survey.integrity == Integrity::Sealed {
            survey.integrity = Integrity::Altered { line: survey.lines + 1, problem: "it follows the seal" };
        }
        survey.head = head.to_hex();
        Ok(survey)
    }

    fn condemn(&mut self, problem: &'static str) {
        self.integrity = Integrity::Altered { line: self.lines, problem };
    }

    fn read_header(&mut self, bytes: &[u8], is_chained: bool) -> Result<(), Error> {
        let json = str::from_utf8(bytes).ok().and_then(Json::parse);
        let number = |key| json?.get(key)?.raw().parse::<u64>().ok();
        if let Some(format) = number("format").filter(|format| *format > FORMAT && is_chained) {
            return Err(Error::NewerFormat { path: self.path.clone(), format });
        }
        self.header = serde_json::from_slice(bytes).ok().map(Arc::new);
        if is_chained && (self.header.is_none() || number("journal") != Some(self.number.into())) {
            self.condemn("it is not this journal's header");
        }
        Ok(())
    }

    fn count(&mut self, line: &Line<'_>, seen: &mut Seen) {
        let offset = self.length;
        while let Some(oldest) = seen.open.first_entry().filter(|oldest| offset - oldest.get() >= WINDOW) {
            oldest.remove();
        }
        for link in &line.calls {
            let call = link.call.number;
            if link.role == Role::Request {
                seen.open.insert(call, offset);
                self.counts.calls += 1;
                if link.method == TOOLS_CALL
                    || self.header.as_ref().is_some_and(|header| header.door == Door::Rest)
                {
                    self.last_action_at = Some(line.at);
                }
            } else if !seen.open.contains_key(&call) {
                let offsets = self.late_lines.entry(call).or_default();
                if offsets.last() != Some(&offset) {
                    offsets.push(offset);
                }
            }
            match link.status {
                Some(Status::Error) if link.role == Role::TaskAnswer => {
                    seen.failed_tasks.push(call);
                    self.counts.errors += 1;
                }
                Some(Status::Error)
                    if !seen.failed_tasks.iter().rev().take(64).any(|failed| *failed == call) =>
                {
                    self.counts.errors += 1
                }
                Some(Status::Refused) => self.counts.refusals += 1,
                _ => {}
            }
        }
    }
}
