//! A run's calls in order of arrival, in memory that does not grow with the run.

use std::collections::BTreeMap;
use std::sync::Arc;

use onrecord_wire::Role;

use super::Call;
use super::draft::Draft;
use crate::error::Error;
use crate::journal::{Header, JournalSurvey, Line, LineReader, RunSurvey, WINDOW};

/// Gives `visit` each readable line of a journal, with its bytes.
pub fn for_each_line(journal: &JournalSurvey, mut visit: impl FnMut(&Line<'_>, &[u8])) -> Result<(), Error> {
    let mut reader = LineReader::open(&journal.path)?;
    while reader.offset() < journal.length {
        let Some(bytes) = reader.next_line()? else { break };
        if let Some(line) = Line::parse(bytes) {
            visit(&line, bytes);
        }
    }
    Ok(())
}

/// The calls of all of a run's journals, merged by time.
pub struct Calls<'a> {
    /// Journals that have yet to begin, the earliest last. They stay closed, since a run may have thousands.
    unopened: Vec<&'a JournalSurvey>,
    open: Vec<(Call, JournalCalls<'a>)>,
    with_details: bool,
}

impl RunSurvey {
    pub fn calls(&self) -> Calls<'_> {
        let mut unopened: Vec<_> = self.journals.iter().filter(|journal| journal.counts.calls > 0).collect();
        unopened.sort_by_key(|journal| std::cmp::Reverse(journal.started_at));
        Calls { unopened, open: Vec::new(), with_details: false }
    }
}

impl<'a> Calls<'a> {
    /// Also keeps each call's headers and raw bodies, for the formats that show them.
    pub fn with_details(self) -> Self {
        Self { with_details: true, ..self }
    }

    fn advance(&mut self) -> Result<Option<Call>, Error> {
        loop {
            let earliest = self.open.iter().map(|(call, _)| (call.started_at, call.call)).zip(0..).min();
            let may_come_first = |journal: &mut &JournalSurvey| {
                earliest.is_none_or(|((at, _), _)| journal.started_at <= Some(at))
            };
            if let Some(journal) = self.unopened.pop_if(may_come_first) {
                self.keep(JournalCalls::open(journal)?)?;
                continue;
            }
            let Some((_, index)) = earliest else { return Ok(None) };
            let (call, journal) = self.open.swap_remove(index);
            self.keep(journal)?;
            return Ok(Some(call));
        }
    }

    fn keep(&mut self, mut journal: JournalCalls<'a>) -> Result<(), Error> {
        self.open.extend(journal.advance(self.with_details)?.map(|call| (call, journal)));
        Ok(())
    }
}

impl Iterator for Calls<'_> {
    type Item = Result<Call, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}

struct JournalCalls<'a> {
    survey: &'a JournalSurvey,
    header: Arc<Header>,
    reader: LineReader,
    late_reader: Option<LineReader>,
    /// The calls in the window, each with the offset at which it started.
    drafts: BTreeMap<u64, (u64, Draft)>,
}

impl<'a> JournalCalls<'a> {
    fn open(survey: &'a JournalSurvey) -> Result<Self, Error> {
        let header = survey.header.clone().unwrap_or_default();
        Ok(Self {
            survey,
            header,
            reader: LineReader::open(&survey.path)?,
            late_reader: None,
            drafts: BTreeMap::new(),
        })
    }

    fn advance(&mut self, with_details: bool) -> Result<Option<Call>, Error> {
        loop {
            let offset = self.reader.offset();
            let is_ripe =
                self.drafts.first_key_value().is_some_and(|(_, (start, _))| offset - start >= WINDOW);
            if is_ripe || offset >= self.survey.length {
                break;
            }
            let Some(bytes) = self.reader.next_line()? else { break };
            let Some(line) = Line::parse(bytes) else { continue };
            for link in &line.calls {
                if link.role == Role::Request {
                    self.drafts.insert(
                        link.call.number,
                        (offset, Draft::open(&self.header, &line, link, with_details)),
                    );
                } else if let Some((_, draft)) = self.drafts.get_mut(&link.call.number) {
                    draft.add(&line, link);
                }
            }
        }
        self.drafts.pop_first().map(|(number, (_, draft))| self.finish(number, draft)).transpose()
    }

    fn finish(&mut self, number: u64, mut draft: Draft) -> Result<Call, Error> {
        for &offset in self.survey.late_lines.get(&number).into_iter().flatten() {
            let reader = match &mut self.late_reader {
                Some(reader) => reader,
                unopened => unopened.insert(LineReader::open(&self.survey.path)?),
            };
            reader.seek(offset)?;
            if let Some(line) = reader.next_line()?.and_then(Line::parse) {
                line.calls
                    .iter()
                    .filter(|link| link.call.number == number)
                    .for_each(|link| draft.add(&line, link));
            }
        }
        Ok(draft.finish())
    }
}
