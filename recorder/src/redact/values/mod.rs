//! What names, and values themselves, say about whether a value is secret. The same in every syntax.

pub(super) mod arguments;
pub(super) mod guessing;
pub(super) mod names;
pub(super) mod ordinary;
pub(super) mod secrecy;
pub(super) mod siblings;
