//! Redaction of a body that arrives in pieces, where a secret may straddle two of them.

use super::secret::replace;
use super::{Redactor, formats, places};

/// How much stored text is looked at again, for the name or first bytes of a secret.
const CONTEXT: usize = 256;
const MAX_HELD: usize = 16 * 1024;

/// Holds back the end of a piece while it may be the start of a secret, and gives it out with the next piece.
#[derive(Debug, Default)]
pub struct StreamRedactor {
    /// The context, and then what is held back.
    window: Vec<u8>,
    context: usize,
}

/// A piece that is ready to be stored.
#[derive(Debug)]
pub struct Redacted(pub(crate) Vec<u8>);

impl Redacted {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl StreamRedactor {
    pub fn push(&mut self, redactor: &Redactor, piece: &[u8], is_last: bool) -> Redacted {
        self.window.extend_from_slice(piece);
        let mut end = if is_last { self.window.len() } else { self.settled_length(redactor) };
        let settled = &self.window[..end];
        let found = if redactor.is_suspect(settled) {
            redactor.until_settled(|| redactor.find(settled))
        } else {
            Vec::new()
        };
        let redacted = replace(&self.window, self.context..end, &found);
        let dropped = end.saturating_sub(CONTEXT);
        self.window.drain(..dropped);
        end -= dropped;
        self.context = end;
        Redacted(redacted)
    }

    /// How much of the window no later piece can turn into a secret.
    fn settled_length(&self, redactor: &Redactor) -> usize {
        let offset = self.window.len().saturating_sub(MAX_HELD);
        let tail = &self.window[offset..];
        let is_open = |reach: usize| tail[reach..].iter().all(|byte| *byte == b'\\');
        let open_values = places::find(tail).into_iter().filter(|candidate| is_open(candidate.reach));
        // Nothing is known about how a user's pattern starts, except that it is most likely within a line.
        let open_line =
            (!redactor.patterns.is_empty()).then(|| memchr::memrchr(b'\n', tail).map_or(0, |at| at + 1));
        let starts = [
            open_values.map(|candidate| candidate.value.start).min(),
            open_line,
            formats::unfinished(tail),
            redactor.known.read().unfinished(tail),
            unfinished_character(tail),
        ];
        let start = starts.into_iter().flatten().min().unwrap_or(tail.len());
        // One secret's end may look like another's start, and must not be cut off from the rest of it.
        let straddling = (start < tail.len())
            .then(|| redactor.find_quietly(tail).find(|span| span.contains(&start)))
            .flatten();
        (offset + straddling.map_or(start, |span| span.start)).max(self.context)
    }
}

impl Redactor {
    /// Where secrets are, without learning any: a value at the end of a piece may be incomplete.
    fn find_quietly<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
        let known = self.known.read().find(text).into_iter().map(|found| found.span);
        places::find(text)
            .into_iter()
            .map(|candidate| candidate.value)
            .chain(formats::find(text))
            .chain(known)
    }
}

/// Where a UTF-8 character starts that is cut short. Keeping it whole keeps the piece readable as text.
fn unfinished_character(text: &[u8]) -> Option<usize> {
    (text.len().saturating_sub(3)..text.len()).find(|&start| {
        str::from_utf8(&text[start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::FingerprintKey;

    #[test]
    fn a_secret_stays_out_wherever_the_stream_is_cut() {
        for text in [
            "A=1\nDB_PASSWORD=QZ#QZ&QZ(QZ\nB=2\n",
            "db:\n  password: QZ QZ\n  secret: |\n    QZ\n    QZ\n  port: 80\n",
            r#"[{"name":"DB_PASSWORD","value":"QZ\"QZ"},{"env":"A=1\nDB_PASSWORD=QZ;QZ\nB=2"}]"#,
            "Server=db;Pwd={QZ;}}QZ};Port=80",
            "curl -u ana:QZ7QZ --password QZ7QZ pg://app:QZ@QZ@db/shop?password=QZ7QZ&a=1\n",
            "- textbox \"Password\" [ref=e1]: QZ QZ\n<password>QZ QZ</password>",
        ] {
            for (first, second) in (0..text.len()).map(|at| text.as_bytes().split_at(at)) {
                let redactor = Redactor::new(FingerprintKey::new([7; 32]), Vec::new());
                let mut stream = StreamRedactor::default();
                let stored = [stream.push(&redactor, first, false).0, stream.push(&redactor, second, true).0];
                let stored = stored.map(|piece| String::from_utf8(piece).unwrap());
                assert!(!stored.concat().contains(['Q', 'Z']), "{stored:?}");
            }
        }
    }
}
