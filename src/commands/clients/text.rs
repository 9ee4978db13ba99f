//! Writing a file back as it was saved.

use similar::TextDiff;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn(u16) -> [u8; 2]),
}

impl Encoding {
    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16(bytes) => text.encode_utf16().flat_map(bytes).collect(),
        }
    }
}

/// `new` with the encoding, byte order mark and line ends that `old` has in `bytes`.
pub(super) fn saved_like(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let new = with_line_ends_of(old, new);
    let encodings = [Encoding::Utf8, Encoding::Utf16(u16::to_le_bytes), Encoding::Utf16(u16::to_be_bytes)];
    let mut forms = encodings.into_iter().flat_map(|encoding| [(encoding, ""), (encoding, "\u{feff}")]);
    let form = forms.find(|(encoding, mark)| encoding.encode(&format!("{mark}{old}")) == bytes);
    let (encoding, mark) = form.unwrap_or((Encoding::Utf8, ""));
    encoding.encode(&format!("{mark}{new}"))
}

/// Each line keeps its own end, since some files mix them. A new line gets the first line's.
fn with_line_ends_of(old: &str, new: &str) -> String {
    let ends: Vec<_> =
        old.split_inclusive('\n').map(|line| &line[line.trim_end_matches(['\r', '\n']).len()..]).collect();
    let usual = if ends.first() == Some(&"\r\n") { "\r\n" } else { "\n" };
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let mut text = String::new();
    for change in TextDiff::from_slices(&old_lines, &new_lines).ops() {
        let old_ends = &ends[change.old_range()];
        for (index, line) in new_lines[change.new_range()].iter().enumerate() {
            let end = old_ends.get(index).filter(|end| matches!(**end, "\n" | "\r\n"));
            text.extend([*line, end.unwrap_or(&usual)]);
        }
    }
    if !old.ends_with('\n') {
        text.truncate(text.strip_suffix(usual).map_or(text.len(), str::len));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_keeps_its_end() {
        assert_eq!(with_line_ends_of("a\r\nb\nc", "a\nnew\nb\nc\nd\n"), "a\r\nnew\r\nb\nc\r\nd");
        assert_eq!(with_line_ends_of("a\nb\r\n", "a\nchanged\n"), "a\nchanged\r\n");
    }

    #[test]
    fn the_encoding_and_its_mark_stay() {
        assert_eq!(saved_like(b"\xff\xfea\0", "a", "é"), b"\xff\xfe\xe9\0");
        assert_eq!(saved_like(b"\0a", "a", "b"), b"\0b");
        assert_eq!(saved_like(b"\xef\xbb\xbfa", "a", "b"), b"\xef\xbb\xbfb");
    }
}
