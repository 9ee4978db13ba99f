//! What a guess has to be told. It does no I/O: it stops at a question, and starts again once that is answered.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::ledger::Right;
use crate::words::{self, Class, Verb};
use crate::{Answer, Outcome, OwnRequest, Resource};

#[derive(Clone, Debug)]
pub enum Question {
    Look(OwnRequest),
    /// What lets the caller act on a thing with these names.
    Right(Vec<Resource>),
}

pub(super) type Asked<T> = Result<T, Question>;

#[derive(Debug, Default)]
pub struct Known {
    answers: HashMap<OwnRequest, Answer>,
    rights: HashMap<Vec<Resource>, Option<Right>>,
    /// If so, nothing is asked.
    pub(super) is_offline: bool,
}

impl Known {
    /// For a guess from a document or a record, where there is nobody to ask.
    pub fn nothing() -> Self {
        Self { is_offline: true, ..Self::default() }
    }

    pub fn add_answer(&mut self, request: OwnRequest, answer: Answer) {
        self.answers.insert(request, answer);
    }

    pub fn add_right(&mut self, names: Vec<Resource>, right: Option<Right>) {
        self.rights.insert(names, right);
    }

    pub(super) fn get(&self, target: &str) -> Asked<&Answer> {
        static UNASKED: LazyLock<Answer> = LazyLock::new(|| Answer::bare(Outcome::NotDone));
        if self.is_offline || may_act(target) {
            return Ok(&UNASKED);
        }
        let request = read(target);
        self.answers.get(&request).ok_or(Question::Look(request))
    }

    pub(super) fn right(&self, names: Vec<Resource>) -> Asked<Option<Right>> {
        let unasked = self.is_offline.then_some(None);
        self.rights.get(&names).copied().or(unasked).ok_or(Question::Right(names))
    }
}

pub(super) fn read(target: &str) -> OwnRequest {
    OwnRequest::Rest { method: "GET".into(), target: target.to_owned(), body: None }
}

/// Some servers take any method at a path such as `/things/1/close`, so a look there would do the deed.
fn may_act(target: &str) -> bool {
    let path = target.split('?').next().unwrap_or(target).trim_end_matches('/');
    let mut segments = path.rsplit('/');
    let last = segments.next().unwrap_or("");
    let said = words::split(last.trim_end_matches(".php"));
    let acts = |word: &String| {
        matches!(words::verb(word), Some(Verb::Create | Verb::Change | Verb::Delete | Verb::Open))
    };
    let is_list = said.len() > 1
        && said.last().is_some_and(|last| words::is_plural(last))
        && !words::any(Class::Erase, &said);
    let is_name = last.contains(|c: char| c.is_ascii_digit());
    (!is_list && !is_name && (said.first().is_some_and(acts) || said.last().is_some_and(acts)))
        || segments.next().is_some_and(|before| words::is(Class::Erase, before))
}
