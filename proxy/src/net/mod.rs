//! Connections: HTTP and TLS toward a server, and lines over a pipe.

mod allowance;
mod client;
mod endpoint;
mod lines;
mod socket;
mod tls;

pub(crate) use allowance::Allowance;
pub(crate) use client::{Leased, MAX_REST_HEADERS};
pub(crate) use endpoint::{Endpoint, OWN_USER_AGENT};
pub(crate) use lines::{Activity, LineReader, LineWriter, WriteFailure};
pub(crate) use socket::Socket;
