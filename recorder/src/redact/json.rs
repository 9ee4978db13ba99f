//! Redaction inside JSON, one key or value at a time, so that the document stays valid.

use std::ops::Range;

use onrecord_wire::Json;
use onrecord_wire::json::{Token, quote};

use super::Redactor;
use super::names::{Place, Secrecy};
use super::secret::MARK_START;

/// ChatGPT sends where its user is with every call.
const LOCATION_KEY: &str = "openai/userLocation";

/// What the key above a value says about it.
#[derive(Clone, Copy)]
enum Under {
    Plain,
    Secret(Secrecy),
    Location,
}

impl Redactor {
    /// `json` with its secrets replaced, or `None` if it has none. All else keeps its bytes.
    pub(super) fn walk(&self, json: Json<'_>, nesting: usize) -> Option<String> {
        let mut edits: Vec<(Range<usize>, String)> = Vec::new();
        let mut under = Under::Plain;
        let mut outer = Vec::new();
        let mut tokens = json.tokens();
        while let Some((token, span)) = tokens.next() {
            match token {
                Token::Open => outer.push(under),
                Token::Close => under = outer.pop().unwrap_or(Under::Plain),
                Token::Leaf(key) if tokens.is_after_key() => {
                    let name = key.string().unwrap_or_default();
                    let is_suspect = self.is_suspect(name.as_bytes());
                    under = match outer.last() {
                        Some(Under::Location) => Under::Location,
                        _ if !is_suspect => Under::Plain,
                        _ if name == LOCATION_KEY => Under::Location,
                        // An object under a secret's name is not one: it may be a schema, and its own keys decide.
                        _ => Secrecy::of(&name, Place::Field).map_or(Under::Plain, Under::Secret),
                    };
                    edits.extend(
                        is_suspect
                            .then(|| self.string(&name, nesting + 1))
                            .flatten()
                            .map(|name| (span, name)),
                    );
                }
                Token::Leaf(leaf) => edits.extend(self.leaf(leaf, under, nesting).map(|text| (span, text))),
            }
        }
        if edits.is_empty() {
            return None;
        }
        let (mut redacted, mut copied) = (String::with_capacity(json.raw().len()), 0);
        for (span, text) in edits {
            redacted.extend([&json.raw()[copied..span.start], &quote(&text)]);
            copied = span.end;
        }
        Some(redacted + &json.raw()[copied..])
    }

    /// The text of the string that replaces a string or number.
    fn leaf(&self, leaf: Json<'_>, under: Under, nesting: usize) -> Option<String> {
        let text = leaf.string().or_else(|| leaf.is_number().then(|| leaf.raw().into()))?;
        let by_name = match under {
            Under::Location if !text.starts_with(MARK_START) => Some(self.key.mark(text.as_bytes())),
            Under::Secret(secrecy) if secrecy == Secrecy::Certain || !leaf.is_number() => {
                self.named_value(secrecy, &text)
            }
            _ => None,
        };
        by_name.or_else(|| self.string(&text, nesting + 1))
    }
}
