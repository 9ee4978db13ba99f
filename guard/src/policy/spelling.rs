//! Checks of what a policy's author wrote, with messages that help to mend it.

use regex::{Regex, RegexBuilder};

pub(crate) fn pattern(text: &str) -> Result<Regex, String> {
    RegexBuilder::new(text).size_limit(1 << 22).build().map_err(|error| {
        format!(
            "`{text}` is not a regular expression: {}",
            error.to_string().lines().last().unwrap_or("").trim_start_matches("error: ")
        )
    })
}

pub(crate) fn did_you_mean(word: &str, known: &[&str]) -> String {
    let scored = known.iter().map(|known| (strsim::jaro_winkler(word, known), known));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score > 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("use one of `{}`", known.join("`, `")),
        None => "there is none".to_owned(),
    }
}
