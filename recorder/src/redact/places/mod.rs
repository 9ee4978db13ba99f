//! Where in plain text a value may be secret by its place. Each file knows one way of writing that.

mod assignments;
mod candidate;
mod code;
mod commands;
mod extent;
mod forms;
mod manifests;
mod records;
pub(super) mod urls;

pub(super) use candidate::{Candidate, Spelling};

pub(super) fn find(text: &[u8]) -> Vec<Candidate> {
    let mut found = assignments::find(text);
    found.extend(commands::find(text));
    found.extend(forms::find(text));
    found.extend(manifests::find(text));
    found.extend(urls::find(text));
    found
}
