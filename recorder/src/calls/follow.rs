//! The calls of a live run, each as soon as it has its outcome.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use onrecord_wire::Role;

use super::draft::Draft;
use super::{Call, CallId};
use crate::error::Error;
use crate::journal::{Header, Kind, Line, LineReader};
use crate::run::Run;

pub struct Follower {
    run: Run,
    journals: BTreeMap<u32, (LineReader, Header)>,
    drafts: BTreeMap<CallId, Draft>,
}

impl Follower {
    pub fn new(run: Run) -> Self {
        Self { run, journals: BTreeMap::new(), drafts: BTreeMap::new() }
    }

    /// The calls that the next line ends, or `None` while there is no such line.
    pub fn poll(&mut self) -> Result<Option<Vec<Call>>, Error> {
        if let Some(calls) = self.read_on()? {
            return Ok(Some(calls));
        }
        for number in self.run.journals()? {
            if let Entry::Vacant(place) = self.journals.entry(number) {
                place.insert((LineReader::open(&self.run.journal_path(number))?, Header::default()));
            }
        }
        self.read_on()
    }

    /// The calls that never got an outcome.
    pub fn finish(self) -> impl Iterator<Item = Call> {
        self.drafts.into_values().map(Draft::finish)
    }

    fn read_on(&mut self) -> Result<Option<Vec<Call>>, Error> {
        for (reader, header) in self.journals.values_mut() {
            while let Some(bytes) = reader.next_line()? {
                let Some(line) = Line::parse(bytes) else { continue };
                if line.kind == Kind::Header {
                    *header = serde_json::from_slice(bytes).unwrap_or_default();
                }
                let mut ended = Vec::new();
                for link in &line.calls {
                    if link.role == Role::Request {
                        self.drafts.insert(link.call, Draft::open(header, &line, link, false));
                    } else if let Some(draft) = self.drafts.get_mut(&link.call) {
                        draft.add(&line, link);
                    }
                    if self.drafts.get(&link.call).is_some_and(Draft::is_settled) {
                        ended.extend(self.drafts.remove(&link.call).map(Draft::finish));
                    }
                }
                if !ended.is_empty() {
                    return Ok(Some(ended));
                }
            }
        }
        Ok(None)
    }
}
