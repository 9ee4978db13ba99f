//! Finding the secrets in a text, and learning them.

use std::borrow::Cow;

use onrecord_wire::Json;
use parking_lot::RwLock;

use super::known::Known;
use super::names::{Place, Secrecy};
use super::secret::{
    Found, MARK_START, MIN_DECLARED_LENGTH, MIN_LEARNED_LENGTH, bare_secret, is_distinctive, replace,
};
use super::{FingerprintKey, Pattern, assignments, formats, hints};

/// How many times JSON inside a string is unwrapped. Below that it is searched as plain text.
const MAX_NESTING: usize = 6;

/// Finds secrets by value, by the name they stand under, and by format. What it finds by name, it learns.
#[derive(Debug)]
pub struct Redactor {
    pub(super) key: FingerprintKey,
    pub(super) known: RwLock<Known>,
    pub(super) patterns: Vec<Pattern>,
}

impl Redactor {
    pub fn new(key: FingerprintKey, patterns: Vec<Pattern>) -> Self {
        Self { key, known: RwLock::default(), patterns }
    }

    pub fn key(&self) -> &FingerprintKey {
        &self.key
    }

    /// Redacts this value wherever it appears, for good.
    pub fn declare(&self, secret: &str) {
        if secret.len() >= MIN_DECLARED_LENGTH {
            self.known.write().declare(secret, self.key.mark(secret.as_bytes()));
        }
    }

    /// Redacts this value as if it had been found under a secret's name.
    pub fn learn(&self, secret: &str) {
        self.mark_and_learn(secret, true);
        self.known.write().settle();
    }

    /// Declares the values of secret-looking variables, and passwords inside URLs.
    pub fn declare_environment(&self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            let is_path = value.starts_with(['/', '~', '.']) && std::path::Path::new(&value).exists();
            let is_secret = Secrecy::of(&name, Place::Setting).is_some_and(|secrecy| secrecy.covers(&value));
            if is_secret && !is_path && value.len() >= MIN_LEARNED_LENGTH {
                self.declare(bare_secret(&value));
            } else if value.contains('@') {
                formats::url_passwords(&value)
                    .filter(|password| is_distinctive(password))
                    .for_each(|password| self.declare(&password));
            }
        }
    }

    /// A command line, where a secret may follow its flag as an argument of its own.
    pub fn command(&self, arguments: &[String]) -> Vec<String> {
        let flags = std::iter::once("").chain(arguments.iter().map(String::as_str));
        let redact = |(flag, argument): (&str, &String)| {
            let takes_value = flag.starts_with('-') && !flag.contains('=') && !argument.starts_with('-');
            let secrecy = if takes_value { Secrecy::of(flag, Place::Setting) } else { None };
            secrecy
                .and_then(|secrecy| self.named_value(secrecy, argument))
                .unwrap_or_else(|| self.text(argument).into_owned())
        };
        flags.zip(arguments).map(redact).collect()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.string(text, 0).map_or(Cow::Borrowed(text), Cow::Owned)
    }

    pub fn json<'a>(&self, json: Json<'a>) -> Cow<'a, str> {
        let redacted =
            self.is_suspect(json.raw().as_bytes()).then(|| self.until_settled(|| self.walk(json, 0)));
        redacted.flatten().map_or(Cow::Borrowed(json.raw()), Cow::Owned)
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match str::from_utf8(bytes) {
            Ok(text) => {
                self.string(text, 0).map_or(Cow::Borrowed(bytes), |text| Cow::Owned(text.into_bytes()))
            }
            Err(_) if self.is_suspect(bytes) => self.plain(bytes).map_or(Cow::Borrowed(bytes), Cow::Owned),
            Err(_) => Cow::Borrowed(bytes),
        }
    }

    /// A quick look that clears most traffic. It never clears text in which a closer look would find something.
    pub(crate) fn is_suspect(&self, bytes: &[u8]) -> bool {
        !self.patterns.is_empty() || hints::are_in(bytes) || self.known.read().may_be_in(bytes)
    }

    /// Runs `redact` again if it learned a secret, which may also stand earlier in the same text.
    pub(crate) fn until_settled<T>(&self, mut redact: impl FnMut() -> T) -> T {
        let before = self.known.read().generation();
        let first = redact();
        if self.known.write().settle() == before { first } else { redact() }
    }

    /// Text that may be a JSON document, `nesting` strings deep. `None` where nothing changes.
    pub(super) fn string(&self, text: &str, nesting: usize) -> Option<String> {
        if !self.is_suspect(text.as_bytes()) {
            return None;
        }
        let is_container = text.trim_start().starts_with(['{', '[']) && nesting < MAX_NESTING;
        let redact = || match is_container.then(|| Json::parse(text)).flatten() {
            Some(json) => {
                self.walk(json, nesting + 1).map(|redacted| text.replacen(json.raw(), &redacted, 1))
            }
            None => self.plain(text.as_bytes()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
        };
        if nesting == 0 { self.until_settled(redact) } else { redact() }
    }

    pub(super) fn plain(&self, text: &[u8]) -> Option<Vec<u8>> {
        let found = self.find(text);
        (!found.is_empty()).then(|| replace(text, 0..text.len(), &found))
    }

    /// Every secret in `text`, in order and without overlaps.
    pub(super) fn find(&self, text: &[u8]) -> Vec<Found> {
        let mut found = self.known.read().find(text);
        found.extend(assignments::find(text).filter_map(|assignment| {
            assignment.marked(text, |secrecy, value| self.named_value(secrecy, value))
        }));
        let by_pattern =
            self.patterns.iter().flat_map(|pattern| pattern.find_iter(text).map(|hit| hit.range()));
        for span in formats::find(text).chain(by_pattern).filter(|span| !span.is_empty()) {
            found.push(Found { mark: self.key.mark(&text[span.clone()]), span });
        }
        found.sort_by_key(|found| (found.span.start, std::cmp::Reverse(found.span.end)));
        found.dedup_by(|later, earlier| {
            let overlaps = later.span.start < earlier.span.end;
            if overlaps {
                earlier.span.end = earlier.span.end.max(later.span.end);
            }
            overlaps
        });
        found
    }

    /// The stand-in for a value whose name says that it is a secret, if it can be one.
    pub(super) fn named_value(&self, secrecy: Secrecy, value: &str) -> Option<String> {
        let secret = bare_secret(value);
        let scheme = &value[..value.len() - secret.len()];
        (secrecy.covers(secret) && !secret.starts_with(MARK_START))
            .then(|| format!("{scheme}{}", self.mark_and_learn(secret, is_distinctive(secret))))
    }

    pub(super) fn mark_and_learn(&self, secret: &str, is_worth_learning: bool) -> String {
        let mark = self.key.mark(secret.as_bytes());
        if is_worth_learning && secret.len() >= MIN_LEARNED_LENGTH && !self.known.read().has(secret) {
            self.known.write().learn(secret, mark.clone());
        }
        mark
    }
}
