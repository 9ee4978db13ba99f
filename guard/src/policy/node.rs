//! A TOML value that knows its line, so that every mistake can be shown where it is.

use std::fmt;
use std::ops::Range;

use toml::Spanned;
use toml::de::DeValue;

use super::did_you_mean;

#[derive(Debug)]
pub struct PolicyError {
    place: String,
    message: String,
    excerpt: String,
}

impl fmt::Display for PolicyError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}\n    {}", self.place, self.message, self.excerpt)
    }
}

impl std::error::Error for PolicyError {}

pub(super) struct Source<'a> {
    name: &'a str,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(name: &'a str, text: &'a str) -> Self {
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name, text, line_starts }
    }

    pub(super) fn error(&self, span: &Range<usize>, message: impl Into<String>) -> PolicyError {
        let line = self.text[self.line_starts[self.line_of(span) - 1]..].lines().next().unwrap_or("");
        PolicyError {
            place: self.place(span),
            message: message.into(),
            excerpt: crate::action::brief(line.trim()).into_owned(),
        }
    }

    /// A line that was copied from a web page looks right, so the character that is not is named.
    pub(super) fn syntax_error(&self, span: &Range<usize>, message: &str) -> PolicyError {
        let error = self.error(span, message);
        let line = self.text.lines().nth(self.line_of(span) - 1).unwrap_or("");
        let is_lookalike =
            |c: &char| !c.is_ascii() && (c.is_whitespace() || "‘’“”\u{200b}\u{feff}".contains(*c));
        let Some(lookalike) = line.chars().find(is_lookalike).map(u32::from) else { return error };
        let message =
            format!("{message}; the line has U+{lookalike:04X}, so type its spaces and quotes again");
        PolicyError { message, ..error }
    }

    fn place(&self, span: &Range<usize>) -> String {
        format!("{}:{}", self.name, self.line_of(span))
    }

    fn line_of(&self, span: &Range<usize>) -> usize {
        self.line_starts.partition_point(|start| *start <= span.start)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Node<'a> {
    pub(super) fn error(self, message: impl Into<String>) -> PolicyError {
        self.source.error(&self.value.span(), message)
    }

    pub(super) fn place(self) -> String {
        self.source.place(&self.value.span())
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        Some(Self { value: self.value.get_ref().get(key)?, ..self })
    }

    pub(super) fn need(self, key: &str, example: &str) -> Result<Self, PolicyError> {
        self.get(key)
            .ok_or_else(|| self.error(format!("`{key}` is missing; add a line such as: {key} = {example}")))
    }

    pub(super) fn members(self) -> Result<impl Iterator<Item = (&'a str, Self)>, PolicyError> {
        let table = self
            .value
            .get_ref()
            .as_table()
            .ok_or_else(|| self.error("this must be a table, such as { key = \"value\" }"))?;
        Ok(table.iter().map(move |(key, value)| (&**key.get_ref(), Self { value, ..self })))
    }

    /// A misspelled key would silently weaken a rule, so none is ignored.
    pub(super) fn with_keys(self, known: &[&str]) -> Result<Self, PolicyError> {
        match self.members()?.find(|(key, _)| !known.contains(key)) {
            Some((key, node)) => {
                Err(node.error(format!("there is no key `{key}` here; {}", did_you_mean(key, known))))
            }
            None => Ok(self),
        }
    }

    /// The items of a list. Any other value stands for a list of one.
    pub(super) fn items(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            None => vec![self],
        }
    }

    pub(super) fn items_of(self, key: &str) -> Vec<Self> {
        self.get(key).map(Self::items).unwrap_or_default()
    }

    pub(super) fn text(self) -> Result<&'a str, PolicyError> {
        self.value.get_ref().as_str().ok_or_else(|| self.error("this must be text in quotes"))
    }

    /// A string, number or boolean, as text.
    pub(super) fn scalar(self) -> Result<String, PolicyError> {
        match self.value.get_ref() {
            DeValue::Integer(number) => Ok(number.to_string()),
            DeValue::Float(number) => Ok(number.to_string()),
            DeValue::Boolean(truth) => Ok(truth.to_string()),
            _ => self.text().map(str::to_owned),
        }
    }

    pub(super) fn parsed<T>(
        self,
        parse: impl FnOnce(&'a str) -> Result<T, String>,
    ) -> Result<T, PolicyError> {
        parse(self.text()?).map_err(|message| self.error(message))
    }
}
