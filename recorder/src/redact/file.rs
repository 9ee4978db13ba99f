//! Redaction of a whole file, such as a transcript or a log.

use onrecord_wire::Json;

use super::Redactor;

const BOM: &[u8] = b"\xef\xbb\xbf";

impl Redactor {
    /// One JSON document stays valid, and so does each JSON line. Other lines are searched together, since a
    /// private key spans many.
    pub fn file(&self, bytes: &[u8]) -> Vec<u8> {
        let content = bytes.strip_prefix(BOM).unwrap_or(bytes);
        let mut redacted = bytes[..bytes.len() - content.len()].to_vec();
        let (mut text_start, mut line_start) = (0, 0);
        let is_document = is_json(content);
        for line in content.split_inclusive(|byte| *byte == b'\n').take_while(|_| !is_document) {
            if is_json(line) {
                redacted.extend_from_slice(&self.bytes(&content[text_start..line_start]));
                redacted.extend_from_slice(&self.bytes(line));
                text_start = line_start + line.len();
            }
            line_start += line.len();
        }
        redacted.extend_from_slice(&self.bytes(&content[text_start..]));
        redacted
    }
}

fn is_json(bytes: &[u8]) -> bool {
    matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..])
        && str::from_utf8(bytes).ok().and_then(Json::parse).is_some()
}
