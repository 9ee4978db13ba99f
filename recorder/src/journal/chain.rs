//! The hash chain. A line's hash is SHA-256 over the hash before it, in hex, and the line up to `,"hash":"`.

// On a CPU with no SHA instructions, its assembly is faster than `sha2`.
use ring::digest::{Context, SHA256};

const OPENING: &[u8] = br#","hash":""#;
const CLOSING: &[u8] = b"\"}\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Head([u8; 64]);

impl Head {
    /// What the first line follows.
    pub(super) const START: Self = Self([b'0'; 64]);

    /// The length of what `finish_line` adds.
    pub(super) const ENDING_LENGTH: usize = OPENING.len() + 64 + CLOSING.len();

    /// The hash of a whole line, if it is the one that the line claims.
    pub(super) fn follow(self, line: &[u8]) -> Option<Self> {
        let (hashed, claimed) = Self::split(line)?;
        (self.after(hashed) == claimed).then_some(claimed)
    }

    pub(super) fn after(self, unfinished_line: &[u8]) -> Self {
        let mut hash = Context::new(&SHA256);
        hash.update(&self.0);
        hash.update(unfinished_line);
        // Arithmetic in place of a table, so that all digits are made at once.
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        let (digest, mut hex) = (hash.finish(), [0; 64]);
        for (pair, byte) in hex.as_chunks_mut().0.iter_mut().zip(digest.as_ref()) {
            *pair = [digit(byte >> 4), digit(byte & 15)];
        }
        Self(hex)
    }

    pub(super) fn finish_line(self, line: &mut Vec<u8>) {
        for part in [OPENING, &self.0, CLOSING] {
            line.extend_from_slice(part);
        }
    }

    /// A whole line as its hashed part and the hash that it claims.
    pub(super) fn split(line: &[u8]) -> Option<(&[u8], Self)> {
        let (rest, hash) = line.strip_suffix(CLOSING)?.split_last_chunk()?;
        Some((rest.strip_suffix(OPENING)?, Self(*hash)))
    }

    pub(super) fn to_hex(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}
