//! `auto` for a REST API. Each request gets a rule of its own, from its shape, from looks at the upstream, and from
//! the API's document if there is one.

mod change;
mod create;
mod dispatch;
mod document;
mod fields;
mod guess;
mod guesser;
mod known;
mod named;
mod operation;
mod removal;
mod route;
mod verbs;

pub(super) use create::created_at;
pub use document::Document;
pub(super) use guesser::reads;
pub use guesser::{RestGuesser, is_read};
pub use known::{Known, Question};
