//! Writing a file back with the line ends that it had.

use similar::TextDiff;

/// Each line keeps its own end, since some files mix them. A new line gets the first line's.
pub(super) fn with_line_ends_of(old: &str, new: &str) -> String {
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
}
