//! Why a login fails, and the command that mends it.

use std::path::PathBuf;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LoginError {
    #[error("cannot use the URL: {0}")]
    BadUrl(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: String },
    #[error("cannot use the login in {}: {cause}; sign in again with `onrecord login URL`, or delete it", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the login in {} has format {version}, which needs a newer onrecord", path.display())]
    TooNew { path: PathBuf, version: u32 },
    #[error("cannot sign in: {0}")]
    SignIn(String),
    #[error("its login could not be refreshed ({0})")]
    Refresh(String),
}

/// The command that signs in to `url`, fit to be pasted into a shell.
pub fn login_command(url: &str) -> String {
    if url.chars().all(|c| c.is_ascii_alphanumeric() || ":/.-_%@".contains(c)) {
        format!("onrecord login {url}")
    } else {
        format!("onrecord login '{}'", url.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_stays_one_word_in_a_shell() {
        for (url, word) in [
            ("https://a.example/mcp", "https://a.example/mcp"),
            ("https://a.example/it's?a=$b&c", r"'https://a.example/it'\''s?a=$b&c'"),
        ] {
            assert_eq!(super::login_command(url), format!("onrecord login {word}"));
        }
    }
}
