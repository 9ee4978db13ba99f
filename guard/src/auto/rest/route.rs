//! A path as words and keys, and the names of the things along it.
//!
//! A thing has up to three. `post/3` follows the conventions, and is what a POST grants. `path/api/posts/3` is exact,
//! for a name that the caller chose. `id/KEY` is for a key that cannot be guessed.

use onrecord_wire::json::quote;
use percent_encoding::utf8_percent_encode;

use crate::Resource;
use crate::auto::draft::{is_plain, step};
use crate::template::{RESERVED, Scope, Template};
use crate::things::is_unique;
use crate::words::{self, Class, is_plural, singular};

#[derive(Clone, Debug, Default)]
pub(super) struct Route {
    pub(super) parts: Vec<Part>,
    /// How many of them only lead to the API, such as `/api/v1`.
    pub(super) start: usize,
    pub(super) ends_in_slash: bool,
    /// The part of the query that picks which data the path is about, such as `namespace=prod`.
    pub(super) scope: String,
    /// Parts that hold a secret, each with what stands for it in a name.
    pub(super) concealed: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) text: String,
    /// For a key, the name under which a rule captures it.
    pub(super) capture: Option<String>,
}

impl Route {
    /// By convention, collections and keys take turns. `base` is how many segments the proxy's `--url` has.
    pub(super) fn of(segments: &[String], base: usize, ends_in_slash: bool) -> Self {
        let base = base.min(segments.len().saturating_sub(1));
        // A longer number is some thing's id.
        let is_routing = |segment: &&String| {
            words::is(Class::Routing, segment)
                || (is_version(segment) && !segment.parse::<u64>().is_ok_and(|number| number > 9))
        };
        let start = base + segments[base..].iter().take_while(is_routing).count();
        let start = start.min(segments.len().saturating_sub(1));
        let is_namespace = |pair: &&[String]| {
            pair.iter().all(|word| is_word(word)) && !is_plural(&pair[0]) && is_plural(&pair[1])
        };
        let first = start + segments[start..].windows(2).take_while(is_namespace).count();
        Self::with_collection_at(first, segments, start, ends_in_slash)
    }

    /// The same path, if the first word that was taken for a key is a collection.
    pub(super) fn shifted(&self, first_key: usize) -> Self {
        let segments: Vec<_> = self.parts.iter().map(|part| part.text.clone()).collect();
        let route = Self::with_collection_at(first_key - 1, &segments, self.start, self.ends_in_slash);
        Self { scope: self.scope.clone(), concealed: self.concealed.clone(), ..route }
    }

    fn with_collection_at(first: usize, segments: &[String], start: usize, ends_in_slash: bool) -> Self {
        let mut keys = 0;
        let part = |(at, text): (usize, &String)| {
            let is_key = if at < start {
                !is_spellable(text)
            } else {
                !is_word(text) || (at > first && (at - first) % 2 == 1)
            };
            keys += usize::from(is_key);
            Part { text: text.clone(), capture: is_key.then(|| format!("id{keys}")) }
        };
        Self {
            parts: segments.iter().enumerate().map(part).collect(),
            start,
            ends_in_slash,
            ..Self::default()
        }
    }

    pub(super) fn len(&self) -> usize {
        self.parts.len()
    }

    /// The last of the first `length` parts.
    pub(super) fn text(&self, length: usize) -> &str {
        length.checked_sub(1).and_then(|at| self.parts.get(at)).map_or("", |part| &part.text)
    }

    pub(super) fn is_key(&self, length: usize) -> bool {
        length > self.start && self.parts.get(length - 1).is_some_and(|part| part.capture.is_some())
    }

    /// The length of the longest start that ends in a key.
    pub(super) fn last_key(&self, length: usize) -> Option<usize> {
        (1..=length).rev().find(|length| self.is_key(*length))
    }

    /// What the things at this length are, in the singular.
    pub(super) fn noun(&self, length: usize) -> String {
        let is_collection = |at: &usize| {
            !self.is_key(*at)
                || (*at + 1 == length
                    && is_word(self.text(*at))
                    && is_plural(self.text(*at))
                    && !is_word(self.text(length)))
        };
        let word = (self.start + 1..=length).rev().find(is_collection);
        word.map(|length| singular(self.text(length))).unwrap_or_default()
    }

    pub(super) fn pattern(&self) -> String {
        self.joined(self.len(), |part| {
            part.capture.as_ref().map_or(part.text.clone(), |name| format!("{{{name}}}"))
        })
    }

    /// For a request that a rule makes.
    pub(super) fn template(&self, length: usize) -> String {
        self.joined(length, Part::template)
    }

    fn path(&self, length: usize) -> String {
        self.joined(length, |part| utf8_percent_encode(&part.text, RESERVED).to_string())
    }

    pub(super) fn target(&self, length: usize) -> String {
        self.path(length) + &self.ending()
    }

    /// What follows the path in a request.
    pub(super) fn ending(&self) -> String {
        let slash = if self.ends_in_slash && !self.parts.is_empty() { "/" } else { "" };
        format!("{slash}{}{}", if self.scope.is_empty() { "" } else { "?" }, self.scope)
    }

    /// The target for the thing with this key in the collection at `length`.
    pub(super) fn target_in(&self, length: usize, key: &str) -> String {
        let key: Vec<_> =
            key.split('/').map(|part| utf8_percent_encode(part, RESERVED).to_string()).collect();
        format!("{}/{}{}", self.path(length).trim_end_matches('/'), key.join("/"), self.ending())
    }

    /// The same as a template, for the key in an expression.
    pub(super) fn template_in(&self, length: usize, key: &str) -> String {
        format!("{}/{{{key}}}{}", self.template(length).trim_end_matches('/'), self.ending())
    }

    pub(super) fn in_scope(&self, name: &str) -> String {
        if self.scope.is_empty() { name.to_owned() } else { format!("in/{}/{name}", self.scope) }
    }

    pub(super) fn conventional(&self, length: usize) -> String {
        let parts = self.parts.get(self.start..length).unwrap_or_default().iter();
        let named =
            parts.map(|part| if part.capture.is_some() { part.template() } else { singular(&part.text) });
        let name = named.collect::<Vec<_>>().join("/");
        if name.is_empty() { name } else { self.in_scope(&name) }
    }

    /// The same with the keys filled in.
    pub(super) fn spelled(&self, length: usize) -> Option<String> {
        let parts = self.parts.get(self.start..length).filter(|parts| !parts.is_empty())?.iter();
        let spelled =
            parts.map(|part| if part.capture.is_some() { part.text.clone() } else { singular(&part.text) });
        Some(self.in_scope(&spelled.collect::<Vec<_>>().join("/")))
    }

    pub(super) fn exact(&self, length: usize) -> String {
        let path = self.joined(length, |part| {
            let concealed = self.concealed.iter().find(|(secret, _)| *secret == part.text);
            concealed.map_or_else(|| part.template(), |(_, mark)| mark.clone())
        });
        self.in_scope(&format!("path{}", path.trim_end_matches('/')))
    }

    pub(super) fn names(&self, length: usize) -> Vec<String> {
        let unique = self.parts.get(length.wrapping_sub(1)).filter(|part| is_unique(&part.text));
        let names =
            [self.conventional(length), self.exact(length)].into_iter().filter(|name| !name.is_empty());
        names.chain(unique.map(|part| format!("id/{}", part.template()))).collect()
    }

    /// The same, for a thing with this key in the collection at `length`. `key` is an expression.
    pub(super) fn names_in(&self, length: usize, key: &str) -> Vec<String> {
        let conventional = self.conventional(length);
        let containers =
            [conventional, self.exact(length), "id".into()].into_iter().filter(|name| !name.is_empty());
        containers.map(|container| format!("{container}/{{{key}}}")).collect()
    }

    /// The text of a JSON object, as a rule with its pattern would capture it.
    pub(super) fn captures(&self) -> String {
        let member = |part: &Part| Some(format!("{}:{}", quote(part.capture.as_ref()?), quote(&part.text)));
        format!("{{{}}}", self.parts.iter().filter_map(member).collect::<Vec<_>>().join(","))
    }

    /// What templates with no values but the path's stand for.
    pub(super) fn resources(&self, names: &[String]) -> Vec<Resource> {
        let captures = self.captures();
        let scope = Scope { captures: Some(&captures), ..Scope::EMPTY };
        names
            .iter()
            .filter_map(|name| Template::parse(name).ok())
            .flat_map(|name| name.found(&scope))
            .collect()
    }

    /// Its first parts, and then a word.
    pub(super) fn with_word(&self, length: usize, word: &str) -> Self {
        let mut parts = self.parts[..length.min(self.len())].to_vec();
        parts.push(Part { text: word.to_owned(), capture: None });
        Self { parts, start: self.start.min(length), ..self.clone() }
    }

    pub(super) fn shortened(&self, length: usize) -> Self {
        Self {
            parts: self.parts[..length.min(self.len())].to_vec(),
            start: self.start.min(length),
            ..self.clone()
        }
    }

    fn joined(&self, length: usize, spell: impl Fn(&Part) -> String) -> String {
        format!("/{}", self.parts.iter().take(length).map(spell).collect::<Vec<_>>().join("/"))
    }
}

impl Part {
    fn template(&self) -> String {
        self.capture.as_ref().map_or(self.text.clone(), |name| format!("{{path{}}}", step(name)))
    }
}

/// The expression for a key that a look has shown.
pub(super) fn literal(key: &str) -> Option<String> {
    (!key.contains('\'')).then(|| format!("'{key}'"))
}

pub(super) fn is_word(segment: &str) -> bool {
    is_plain(segment)
        && segment.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && segment.chars().filter(char::is_ascii_digit).count() < 3
}

pub(super) fn is_spellable(segment: &str) -> bool {
    !segment.contains(['{', '}', '*', '?', '\'', '$', '/', '%', '#', ' '])
}

fn is_version(segment: &str) -> bool {
    segment.strip_prefix('v').unwrap_or(segment).starts_with(|c: char| c.is_ascii_digit())
        && !segment.contains(|c: char| c.is_alphabetic() && !"valphbet".contains(c))
}
