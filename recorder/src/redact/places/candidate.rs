//! A value in a place where secrets stand.

use std::ops::Range;

use crate::redact::values::secrecy::Secrecy;

#[derive(Debug)]
pub(crate) struct Candidate {
    pub(crate) secrecy: Secrecy,
    pub(crate) value: Range<usize>,
    /// How far the text was read to find the value's end. If that is all of it, more text may change the value.
    pub(crate) reach: usize,
    pub(crate) spelling: Spelling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Literal,
    PercentEncoded,
    /// A number in a piece of JSON, whose mark needs quotes.
    Number,
}

impl Candidate {
    pub(super) fn new(secrecy: Secrecy, value: Range<usize>) -> Self {
        Self { secrecy, reach: value.end, value, spelling: Spelling::Literal }
    }
}
