//! Keeps known secrets out of what is stored. Each becomes `[redacted:FINGERPRINT]`, and JSON stays valid.

mod assignments;
mod file;
mod fingerprint;
mod formats;
mod headers;
mod hints;
mod json;
mod known;
mod names;
mod recognise;
mod redactor;
mod secret;
mod stream;

pub use regex::bytes::Regex as Pattern;

pub use fingerprint::FingerprintKey;
pub use headers::{credential_in, is_credential_header};
pub use redactor::Redactor;
pub use secret::{MIN_DECLARED_LENGTH, bare_secret};
pub use stream::{Redacted, StreamRedactor};
