//! The spellings that a secret travels in.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use onrecord_wire::json::quote;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One spelling of a secret, with the secret's mark.
pub(super) struct Spelled {
    pub(super) text: String,
    pub(super) mark: String,
}

/// The secret itself comes first, and none is shorter.
pub(super) fn spellings(secret: &str, mark: &str) -> Vec<Spelled> {
    let quoted = quote(secret);
    let escaped = &quoted[1..quoted.len() - 1];
    let encoded = utf8_percent_encode(secret, RESERVED).to_string();
    let mut spellings: Vec<Spelled> = Vec::new();
    for text in [
        secret.to_owned(),
        escaped.to_owned(),
        escaped.replace('/', "\\/"),
        encoded.replace("%20", "+"),
        encoded.replace("%2F", "/"),
        encoded,
        STANDARD_NO_PAD.encode(secret),
    ] {
        if spellings.iter().all(|spelled| spelled.text != text) {
            spellings.push(Spelled { text, mark: mark.to_owned() });
        }
    }
    spellings
}
