//! Outside text, made fit to show.

use std::borrow::Cow;

/// Text on one line, in which nothing can move the cursor, recolour the screen or reorder what is shown.
pub fn safe(text: &str) -> Cow<'_, str> {
    escape(text, |_| true)
}

/// The same, for text that may have several lines.
pub fn safe_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| !matches!(c, '\n' | '\t'))
}

/// The same, for JSON text, which stays valid: JSON has escaped the first 32 characters already.
pub fn safe_json(text: &str) -> Cow<'_, str> {
    escape(text, |c| c > '\u{7e}')
}

/// At most so many characters, and `…` in place of the rest.
pub fn clipped(text: &str, length: usize) -> Cow<'_, str> {
    text.char_indices().nth(length).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// The number, from 1, of the line that has this byte.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count() + 1
}

fn escape(text: &str, applies_to: impl Fn(char) -> bool) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        let reorders = matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        (c.is_control() || reorders) && applies_to(c)
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) => escaped.push(c),
            '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            _ => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_recorded_can_drive_the_terminal() {
        assert_eq!(safe("é\u{1b}[2J\u{9b}\u{202e}\r\n"), r"é\u001b[2J\u009b\u202e\r\n");
        assert_eq!(safe_lines("a\n\tb\r"), "a\n\tb\\r");
    }
}
