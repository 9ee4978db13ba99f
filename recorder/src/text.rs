//! Text files as people save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_FILE: u64 = 256 * 1024 * 1024;

/// Reads UTF-8, or the UTF-16 that PowerShell writes, of up to 256 MiB. A byte order mark is dropped.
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

pub fn decode_text(mut bytes: Vec<u8>) -> io::Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        char::decode_utf16(pairs.iter().copied().map(unit))
            .collect::<Result<_, _>>()
            .ok()
            .filter(|_| rest.is_empty())
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0, 1..=255, ..] => utf16(&bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, ..] => String::from_utf8(bytes.split_off(3)).ok(),
        _ => String::from_utf8(bytes).ok(),
    };
    text.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is not Unicode text; save it as UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unicode_encoding_reads_the_same() {
        let utf16 =
            |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for text in ["a = \"é😀\"", "\u{feff}a = \"é😀\""] {
            for bytes in [text.into(), utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
                assert_eq!(decode_text(bytes).unwrap(), "a = \"é😀\"");
            }
        }
        assert!(decode_text(b"caf\xe9".to_vec()).unwrap_err().to_string().contains("save it as UTF-8"));
    }
}
