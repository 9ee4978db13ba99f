//! Name patterns.

/// Whether `name` fits `pattern`, in which `*` stands for any text and all else for itself.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    between
        .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name, fits) in [
            ("get_*", "get_a", true),
            ("get", "get_a", false),
            ("a*a", "a", false),
            ("*b*c*", "abxc", true),
            ("*c*b*", "abc", false),
            ("*", "", true),
        ] {
            assert_eq!(super::glob_matches(pattern, name), fits, "{pattern} on {name}");
        }
    }
}
