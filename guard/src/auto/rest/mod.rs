//! `auto` for a REST API. Each request gets a rule of its own, from its shape, from looks at the upstream, and from
//! the API's document if there is one.

mod api;
mod change;
mod contents;
mod create;
mod dispatch;
mod document;
mod fields;
mod filter;
mod guess;
mod guesser;
mod known;
mod listing;
mod named;
mod operation;
mod print;
mod reach;
mod references;
mod removal;
mod rename;
mod route;
mod verbs;

pub use api::RestGuesser;
pub(super) use create::created_at;
pub use document::Document;
pub use guesser::is_read;
pub use known::{Known, Question};
pub(super) use print::reads;
pub(crate) use removal::Collections;
