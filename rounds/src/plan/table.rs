//! Reading TOML so that each mistake is noted with its line, and the reading goes on.

use std::cell::RefCell;
use std::ops::{Range, RangeInclusive};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(super) struct Source<'a> {
    pub(super) name: String,
    pub(super) text: &'a str,
    /// Each with its offset, by which they are put in order.
    pub(super) mistakes: RefCell<Vec<(usize, String)>>,
}

#[derive(Clone)]
pub(super) struct Table<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) members: &'a DeTable<'a>,
    pub(super) span: Range<usize>,
}

impl Source<'_> {
    pub(super) fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, onrecord_wire::text::line_at(self.text.as_bytes(), offset))
    }

    pub(super) fn note(&self, offset: usize, mistake: impl std::fmt::Display) {
        self.mistakes.borrow_mut().push((offset, format!("{}: {mistake}", self.place(offset))));
    }
}

impl<'a> Table<'a> {
    pub(super) fn offset_of(&self, key: &str) -> usize {
        self.members.get(key).map_or(self.span.start, |value| value.span().start)
    }

    /// At the key's line, or else the table's.
    pub(super) fn note(&self, key: &str, mistake: impl std::fmt::Display) {
        self.source.note(self.offset_of(key), mistake);
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.members.contains_key(key)
    }

    /// In the file's order.
    pub(super) fn keys(&self) -> Vec<&'a str> {
        let mut keys: Vec<_> = self.members.keys().map(|key| &**key.get_ref()).collect();
        keys.sort_by_key(|key| self.offset_of(key));
        keys
    }

    pub(super) fn allow_only(&self, known: &[&str]) {
        for key in self.keys().into_iter().filter(|key| !known.contains(key)) {
            self.note(key, format!("there is no key `{key}` here; {}", suggest(key, known)));
        }
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.read(key, "text in quotes", |value| value.as_str().map(Into::into))
    }

    pub(super) fn texts(&self, key: &str) -> Option<Vec<String>> {
        let texts = |value: &DeValue<'_>| {
            value.as_array()?.iter().map(|item| item.get_ref().as_str().map(Into::into)).collect()
        };
        self.read(key, r#"a list of texts, like ["a", "b"]"#, texts)
    }

    pub(super) fn truth(&self, key: &str) -> Option<bool> {
        self.read(key, "true or false", DeValue::as_bool)
    }

    pub(super) fn number(&self, key: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let number = |value: &DeValue<'_>| {
            let integer = value.as_integer()?;
            u32::from_str_radix(integer.as_str(), integer.radix())
                .ok()
                .filter(|number| range.contains(number))
        };
        self.read(key, &format!("a whole number from {} to {}", range.start(), range.end()), number)
    }

    pub(super) fn table(&self, key: &str) -> Option<Self> {
        let value = self.members.get(key)?;
        self.read(key, &format!("a table, like [{key}]"), |_| self.inner(value))
    }

    pub(super) fn tables(&self, key: &str) -> Vec<Self> {
        let tables = |value: &'a DeValue<'a>| value.as_array()?.iter().map(|item| self.inner(item)).collect();
        self.read(key, &format!("tables, each under [[{key}]]"), tables).unwrap_or_default()
    }

    pub(super) fn read<T>(
        &self,
        key: &str,
        wanted: &str,
        convert: impl FnOnce(&'a DeValue<'a>) -> Option<T>,
    ) -> Option<T> {
        let converted = convert(self.members.get(key)?.get_ref());
        if converted.is_none() {
            self.note(key, format!("`{key}` must be {wanted}"));
        }
        converted
    }

    fn inner(&self, value: &'a Spanned<DeValue<'a>>) -> Option<Self> {
        Some(Self { source: self.source, members: value.get_ref().as_table()?, span: value.span() })
    }
}

pub(super) fn suggest(word: &str, known: &[&str]) -> String {
    let nearest = known.iter().map(|known| (strsim::damerau_levenshtein(word, known), known)).min();
    match nearest {
        Some((0..=2, nearest)) => format!("did you mean `{nearest}`?"),
        Some(_) => format!("choose from {}", known.join(", ")),
        None => "none is declared".into(),
    }
}
