//! The envelope of a message that is too large to hold.
//!
//! The TypeScript SDK writes `id` after `params`, so the start of a message does not say whom to answer.

const MAX_STRING: usize = 512;
const MAX_OUTLINE: usize = 256 * 1024;

/// Copies the envelope and its direct members as they stream by. Long strings and deeper containers are left empty.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    kept: Vec<u8>,
    /// The closing brackets that `kept` still lacks.
    unclosed: Vec<u8>,
    /// How far below the kept levels the stream is.
    hidden_depth: u64,
    string: Option<OpenString>,
    is_done: bool,
    /// Where `kept` last ended in a whole member, and how many brackets were open there.
    last_whole: (usize, Vec<u8>),
}

#[derive(Debug)]
struct OpenString {
    start: usize,
    is_kept: bool,
    is_escaped: bool,
}

impl Outline {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.is_done || self.kept.len() >= MAX_OUTLINE {
                return;
            }
            if self.string.is_some() {
                self.push_in_string(byte);
            } else {
                self.push_outside_string(byte);
            }
        }
    }

    /// The outline as JSON. Of a message that never ended, it has the members that did.
    pub(crate) fn finish(mut self) -> String {
        if !self.is_done {
            let (length, unclosed) = self.last_whole;
            self.kept.truncate(length);
            self.kept.extend(unclosed.iter().rev());
        }
        String::from_utf8_lossy(&self.kept).into_owned()
    }

    fn push_in_string(&mut self, byte: u8) {
        let Some(string) = &mut self.string else { return };
        let ends = byte == b'"' && !string.is_escaped;
        string.is_escaped = byte == b'\\' && !string.is_escaped;
        if string.is_kept && self.kept.len() - string.start > MAX_STRING {
            self.kept.truncate(string.start);
            string.is_kept = false;
        }
        if string.is_kept || (ends && self.hidden_depth == 0) {
            self.kept.push(byte);
        }
        if ends {
            self.string = None;
        }
    }

    fn push_outside_string(&mut self, byte: u8) {
        let opens = matches!(byte, b'{' | b'[');
        let closes = matches!(byte, b'}' | b']');
        // An event's field names come before the message.
        if (self.kept.is_empty() && !opens) || byte.is_ascii_whitespace() {
            return;
        }
        let is_shown = self.hidden_depth == 0;
        if byte == b'"' {
            self.string =
                Some(OpenString { start: self.kept.len() + 1, is_kept: is_shown, is_escaped: false });
        }
        if !is_shown {
            self.hidden_depth = self.hidden_depth + u64::from(opens) - u64::from(closes);
            return;
        }
        if byte == b',' {
            self.last_whole = (self.kept.len(), self.unclosed.clone());
        }
        self.kept.push(byte);
        if opens {
            let closer = if byte == b'{' { b'}' } else { b']' };
            let kept_levels = if self.kept.starts_with(b"[") { 3 } else { 2 };
            if self.unclosed.len() < kept_levels {
                self.unclosed.push(closer);
            } else {
                self.kept.push(closer);
                self.hidden_depth = 1;
            }
        } else if closes {
            self.unclosed.pop();
            self.is_done = self.unclosed.is_empty();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> String {
        let mut outline = Outline::default();
        outline.push(text.as_bytes());
        outline.finish()
    }

    #[test]
    fn keeps_an_id_that_follows_the_bulk() {
        let bulk = r#"\"}"#.repeat(1000);
        let message = format!(
            r#"data: {{"params": {{"name": "put", "arguments": {{"id": 1, "a": ["{bulk}"]}}, "b": "{bulk}"}}, "id": 7}}"#
        );
        assert_eq!(outline(&message), r#"{"params":{"name":"put","arguments":{},"b":""},"id":7}"#);
    }

    #[test]
    fn a_batch_keeps_each_envelope() {
        let batch = r#"[{"id":1,"params":{"name":"a","arguments":{"x":1}}},{"id":2}]"#;
        assert_eq!(outline(batch), r#"[{"id":1,"params":{"name":"a","arguments":{}}},{"id":2}]"#);
    }

    #[test]
    fn an_unfinished_message_keeps_its_whole_members() {
        assert_eq!(
            outline(r#"{"id":1,"params":{"name":"a","arguments":{"x":"yy"#),
            r#"{"id":1,"params":{"name":"a"}}"#
        );
    }
}
