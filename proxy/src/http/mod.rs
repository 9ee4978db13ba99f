//! HTTP plumbing that both doors share.

mod acceptor;
mod address;
pub(crate) mod body;
mod client;
mod connection;
pub(crate) mod decode;
mod gate;
pub(crate) mod headers;
mod listener;
mod pace;
mod remote;
mod socket;
mod tls;
mod usher;

pub(crate) use address::Base;
pub(crate) use client::Leased;
pub(crate) use connection::Handler;
pub use listener::{ListenSettings, Listener, Reservation};
pub(crate) use pace::{Paced, respond_to_broken};
pub use remote::Remote;
pub(crate) use usher::Seated;

/// For requests that no HTTP client made. Firewalls turn away those that have none.
pub(crate) const OWN_USER_AGENT: &str = concat!("onrecord/", env!("CARGO_PKG_VERSION"));

const MAX_REST_HEADERS: usize = 500;

/// An error with its causes, in one line. Hyper's own message is often only "connection error".
pub(crate) fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
