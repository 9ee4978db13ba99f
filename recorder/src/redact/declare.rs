//! Secrets that the proxy is given before any traffic: in its environment, its command line and its upstream's URL.

use std::path::Path;

use percent_encoding::percent_decode_str;
use url::Url;

use super::Redactor;
use super::places::urls;
use super::secret::{MIN_DECLARED_LENGTH, MIN_LEARNED_LENGTH, bare_secret};
use super::values::arguments::Arguments;
use super::values::guessing::is_plain;
use super::values::names::{Place, secrecy_of};
use super::values::secrecy::Secrecy;

impl Redactor {
    /// Redacts this value wherever it appears, for good.
    pub fn declare(&self, secret: &str) {
        if secret.len() >= MIN_DECLARED_LENGTH {
            self.known.write().declare(secret, &self.key.mark(secret.as_bytes()));
        }
    }

    /// Declares the values of secret-looking variables, and passwords inside URLs, unless they are plain words.
    pub fn declare_environment(&self, variables: impl IntoIterator<Item = (String, String)>) {
        let declare = |secrecy: Secrecy, secret: &str| {
            if secret.len() >= MIN_LEARNED_LENGTH && secrecy.covers(secret) && !is_plain(secret) {
                self.declare(secret);
            }
        };
        for (name, value) in variables {
            if let Some(secrecy) = secrecy_of(&name, Place::Setting)
                && !(value.starts_with(['/', '~', '.']) && Path::new(&value).exists())
            {
                declare(secrecy, bare_secret(&value));
            }
            if value.contains('@') {
                for candidate in urls::find(value.as_bytes()) {
                    let password = value.get(candidate.value).unwrap_or("");
                    declare(candidate.secrecy, &percent_decode_str(password).decode_utf8_lossy());
                }
            }
        }
    }

    /// Declares what looks generated in the path and query of an upstream's URL. Some services put the key there.
    pub fn declare_url(&self, url: &str) {
        let Ok(url) = Url::parse(url) else { return };
        if !matches!(url.scheme(), "http" | "https") {
            return;
        }
        let segments = url.path().split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy());
        for part in segments.chain(url.query_pairs().map(|(_, value)| value)) {
            if Secrecy::IfGenerated.covers(&part) {
                self.declare(&part);
            }
        }
    }

    /// An upstream's command line, where a secret may follow its flag as an argument of its own.
    pub fn command(&self, words: &[String]) -> Vec<String> {
        words.iter().for_each(|word| self.declare_url(word.strip_prefix("--url=").unwrap_or(word)));
        let mut arguments = Arguments::default();
        let redact = |word: &String| {
            self.argument(&mut arguments, word).unwrap_or_else(|| self.text(word).into_owned())
        };
        words.iter().map(redact).collect()
    }
}
