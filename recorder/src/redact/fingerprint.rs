//! Short names for secrets. They are keyed, so that a shared journal gives no way to test a guess.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::secret::MARK_START;

#[derive(Clone)]
pub struct FingerprintKey(Hmac<Sha256>);

impl FingerprintKey {
    pub fn new(key: [u8; 32]) -> Self {
        let mut block = [0; 64];
        block[..32].copy_from_slice(&key);
        Self(Hmac::new(&block.into()))
    }

    /// The first 12 hex digits of the secret's HMAC-SHA-256.
    pub fn fingerprint(&self, secret: &[u8]) -> String {
        hex::encode(&self.0.clone().chain_update(secret).finalize().into_bytes()[..6])
    }

    /// What stands in the secret's place.
    pub fn mark(&self, secret: &[u8]) -> String {
        format!("{MARK_START}{}]", self.fingerprint(secret))
    }
}

impl fmt::Debug for FingerprintKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("FingerprintKey")
    }
}
