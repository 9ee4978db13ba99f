//! The words in a tool's name.

pub(super) const READS: [&str; 8] =
    ["get", "list", "search", "find", "read", "fetch", "retrieve", "describe"];
pub(super) const CHANGES: [&str; 10] =
    ["update", "edit", "set", "patch", "modify", "rename", "replace", "move", "delete", "remove"];

/// `getUser` and `get_user` are both `get` and `user`.
pub(super) fn words_of(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    for (letter, next) in text.chars().zip(text.chars().skip(1).chain([' '])) {
        spaced.extend(
            letter.to_lowercase().chain((letter.is_lowercase() && next.is_uppercase()).then_some(' ')),
        );
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
