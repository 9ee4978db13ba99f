//! What a proxy has to know of HTTP: addresses, headers and compression.

mod base;
pub mod encoding;
pub mod headers;
pub mod mirror;

pub use base::{Base, ip_address, is_loopback};
