//! Which names announce a secret.

/// Every name that counts contains one of these.
pub(super) const STEMS: [&str; 11] =
    ["token", "secret", "pass", "pwd", "key", "auth", "cookie", "credential", "signature", "sig=", "_pat"];

const CERTAIN: [&str; 8] =
    ["password", "passwd", "passphrase", "secret", "apikey", "authorization", "cookie", "credential"];
/// Words that make a key a credential.
const SECRET_KEYS: [&str; 12] = [
    "api",
    "secret",
    "private",
    "access",
    "auth",
    "signing",
    "encryption",
    "master",
    "license",
    "subscription",
    "account",
    "admin",
];
/// Words that make a token a place in a list or a label, and a key a name.
const HARMLESS: [&str; 24] = [
    "page",
    "next",
    "prev",
    "previous",
    "continuation",
    "continue",
    "cursor",
    "pagination",
    "paging",
    "progress",
    "sync",
    "delta",
    "resume",
    "resumption",
    "scroll",
    "cancel",
    "cancellation",
    "idempotency",
    "public",
    "cache",
    "sort",
    "partition",
    "project",
    "websocket",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// A key in data, where a bare `key` is an ordinary word.
    Field,
    /// A variable, flag, header or query parameter.
    Setting,
}

/// How surely a name says that its value is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Secrecy {
    /// Any value is.
    Certain,
    /// Any that is one long word. A token may also be a coin or a piece of text.
    Likely,
    /// Any that looks generated.
    Possible,
}

impl Secrecy {
    pub(super) fn of(name: &str, place: Place) -> Option<Self> {
        let words = words(name);
        let (last, earlier) = words.split_last()?;
        let last = last.strip_suffix('s').filter(|singular| *singular != "pas").unwrap_or(last);
        let previous = earlier.last().map_or("", String::as_str);
        let is_harmless = earlier.iter().any(|word| HARMLESS.contains(&word.as_str()));
        match last {
            _ if CERTAIN.iter().any(|ending| last.ends_with(ending)) => Some(Self::Certain),
            "key" if SECRET_KEYS.contains(&previous) => Some(Self::Certain),
            "pwd" | "pass" if place == Place::Setting && !previous.is_empty() => Some(Self::Certain),
            _ if last.ends_with("token") => {
                let is_harmless = HARMLESS.iter().any(|word| *word == previous || last.starts_with(word));
                (!is_harmless).then_some(Self::Likely)
            }
            "key" | "auth" | "pat" | "sig" | "signature" if place == Place::Setting && !is_harmless => {
                Some(Self::Possible)
            }
            _ => None,
        }
    }

    pub(super) fn covers(self, value: &str) -> bool {
        match self {
            Self::Certain => !value.is_empty(),
            Self::Likely => value.len() >= super::secret::MIN_LEARNED_LENGTH && !value.contains(' '),
            Self::Possible => value.len() >= 16 && super::secret::is_distinctive(value),
        }
    }
}

/// `X-Api-Key`, `api_key` and `apiKey` all end in the words `api` and `key`.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut is_after_lowercase = false;
    for letter in name.chars() {
        if !letter.is_ascii_alphabetic() || (letter.is_ascii_uppercase() && is_after_lowercase) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut()
            && letter.is_ascii_alphabetic()
        {
            word.push(letter.to_ascii_lowercase());
        }
        is_after_lowercase = letter.is_ascii_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}
