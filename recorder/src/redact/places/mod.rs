//! Where in plain text a value may be secret by its place.

mod assigned;
mod assignment;
mod candidate;
mod code;
mod commands;
mod extent;
mod forms;
mod manifests;
mod records;
mod separator;
mod settings;
mod sql;
pub(super) mod urls;

pub(super) use candidate::{Candidate, Spelling};

pub(super) fn find(text: &[u8]) -> Vec<Candidate> {
    let mut found = assigned::find(text);
    found.extend(commands::find(text));
    found.extend(forms::find(text));
    found.extend(manifests::find(text));
    found.extend(sql::find(text));
    found.extend(urls::find(text));
    found
}
