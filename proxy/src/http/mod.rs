//! HTTP plumbing that both doors share.

mod address;
pub(crate) mod body;
mod client;
pub(crate) mod decode;
mod gate;
pub(crate) mod headers;
mod listener;
mod remote;
mod tls;

pub(crate) use address::Base;
pub(crate) use client::Leased;
pub(crate) use listener::Handler;
pub use listener::{Listener, Reservation};
pub use remote::Remote;

const MAX_REST_HEADERS: usize = 500;

/// An error with its causes, in one line. Hyper's own message is often only "connection error".
pub(crate) fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
