//! What a guess has to be told. It does no I/O: it stops at a question, and starts again once that is answered.

use std::collections::HashMap;

use crate::ledger::Right;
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
    /// With one, nothing is asked, and this is each look's answer.
    no_answer: Option<Answer>,
}

impl Known {
    /// For a guess from a document or a record, where there is nobody to ask.
    pub fn nothing() -> Self {
        Self { no_answer: Some(Answer::bare(Outcome::NotDone)), ..Self::default() }
    }

    pub fn add_answer(&mut self, request: OwnRequest, answer: Answer) {
        self.answers.insert(request, answer);
    }

    pub fn add_right(&mut self, names: Vec<Resource>, right: Option<Right>) {
        self.rights.insert(names, right);
    }

    pub(super) fn get(&self, target: &str) -> Asked<&Answer> {
        let request = read(target);
        self.answers.get(&request).or(self.no_answer.as_ref()).ok_or(Question::Look(request))
    }

    pub(super) fn right(&self, names: Vec<Resource>) -> Asked<Option<Right>> {
        let unasked = self.no_answer.is_some().then_some(None);
        self.rights.get(&names).copied().or(unasked).ok_or(Question::Right(names))
    }
}

pub(super) fn read(target: &str) -> OwnRequest {
    OwnRequest::Rest { method: "GET".into(), target: target.to_owned(), body: None }
}
