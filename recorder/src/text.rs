//! Text files as people save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

const MAX_FILE: u64 = 256 * 1024 * 1024;

/// Reads UTF-8, or UTF-16 with a byte order mark, of up to 256 MiB. The mark is dropped.
pub fn read_text(path: &Path) -> io::Result<String> {
    let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 256 MiB");
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    if file.take(MAX_FILE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE {
        return Err(too_large());
    }
    decode_text(bytes)
}

pub fn decode_text(bytes: Vec<u8>) -> io::Result<String> {
    TextEncoding::decode(&bytes).map(|(text, _)| text)
}

/// How a text was saved, so that it can be written back the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextEncoding {
    /// What its byte order mark said. Text without one is UTF-8.
    marked: Option<&'static Encoding>,
}

impl TextEncoding {
    /// What the byte order mark says, whatever follows it.
    pub fn of(bytes: &[u8]) -> Self {
        Self { marked: Encoding::for_bom(bytes).map(|(encoding, _)| encoding) }
    }

    /// The text without its byte order mark.
    pub fn decode(bytes: &[u8]) -> io::Result<(String, Self)> {
        let (text, _, is_malformed) = UTF_8.decode(bytes);
        if is_malformed {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it is not Unicode text; save it as UTF-8",
            ));
        }
        Ok((text.into_owned(), Self::of(bytes)))
    }

    pub fn is_utf16(self) -> bool {
        self.marked.is_some_and(|encoding| encoding != UTF_8)
    }

    /// With the byte order mark that the text had.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let Some(encoding) = self.marked else { return text.into() };
        let marked = format!("\u{feff}{text}");
        if encoding == UTF_8 {
            return marked.into();
        }
        // `encoding_rs` writes no UTF-16.
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        marked.encode_utf16().flat_map(bytes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_unicode_encoding_reads_the_same_and_is_written_back() {
        let (text, marked) = ("a = \"é😀\"", "\u{feff}a = \"é😀\"");
        let utf16 = [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| utf16(marked, bytes));
        for bytes in [text.into(), marked.into()].into_iter().chain(utf16) {
            let (read, encoding) = TextEncoding::decode(&bytes).unwrap();
            assert_eq!(read, text);
            assert_eq!(encoding.encode(text), bytes);
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for bytes in [b"caf\xe9".to_vec(), b"\xff\xfea\0b".to_vec(), utf16("café", u16::to_le_bytes)] {
            assert!(decode_text(bytes).unwrap_err().to_string().contains("save it as UTF-8"));
        }
    }
}
