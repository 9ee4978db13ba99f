//! Writing a policy's text. The names in it come from the upstream, so each is quoted.

use onrecord_wire::json::quote;

use crate::policy::VERSION;

/// Why a call is refused that [displaces](crate::words::displaces).
pub(super) const DISPLACES: &str = "it would also change what is the default now, or others of its kind";

pub struct Draft(String);

impl Draft {
    pub fn new(source: &str) -> Self {
        Self::with_heading(&format!("Guessed from {source}."))
    }

    pub fn with_heading(heading: &str) -> Self {
        let mut draft = Self(String::new());
        draft.comment(&format!("{heading} The first rule that matches a call decides it."));
        draft.0 += &format!("version = {VERSION}\n");
        draft
    }

    pub fn rule(&mut self, comment: &str) -> &mut Self {
        self.table("rule", comment)
    }

    pub fn table(&mut self, name: &str, comment: &str) -> &mut Self {
        self.0.push('\n');
        self.comment(comment);
        self.0 += &format!("[[{name}]]\n");
        self
    }

    pub fn text(&mut self, key: &str, value: &str) -> &mut Self {
        self.raw(key, &string(value))
    }

    /// Nothing for an empty list.
    pub fn list(&mut self, key: &str, values: &[String]) -> &mut Self {
        self.items(key, &values.iter().map(|value| string(value)).collect::<Vec<_>>())
    }

    /// The same for values that are TOML already.
    pub fn items(&mut self, key: &str, items: &[String]) -> &mut Self {
        match items.len() {
            0 => self,
            1 => self.raw(key, &format!("[{}]", items[0])),
            _ => self.raw(key, &format!("[\n  {},\n]", items.join(",\n  "))),
        }
    }

    /// Each thing with its names.
    pub fn things(&mut self, key: &str, things: &[Vec<String>]) -> &mut Self {
        let thing = |names: &Vec<String>| match &names[..] {
            [only] => string(only),
            _ => format!("[{}]", names.iter().map(|name| string(name)).collect::<Vec<_>>().join(", ")),
        };
        self.items(key, &things.iter().map(thing).collect::<Vec<_>>())
    }

    /// Makes the rule apply only where none of these values is there.
    pub fn without(&mut self, expressions: &[String]) -> &mut Self {
        for expression in expressions.iter().collect::<std::collections::BTreeSet<_>>() {
            self.raw(&format!("when.{}", string(expression)), "{ present = false }");
        }
        self
    }

    pub fn raw(&mut self, key: &str, toml: &str) -> &mut Self {
        self.0 += &format!("{key} = {toml}\n");
        self
    }

    /// Adds another draft's rules, unless it has them already.
    pub fn append(&mut self, other: &Self) {
        let rules = other.0.find("\n\n").map_or("", |start| &other.0[start + 1..]);
        if !self.0.contains(rules) {
            self.0 += rules;
        }
    }

    pub fn finish(self) -> String {
        self.0
    }

    pub fn comment(&mut self, text: &str) {
        self.0 += &format!("# {}\n", text.replace(char::is_control, " "));
    }
}

pub fn string(text: &str) -> String {
    quote(text).replace('\u{7f}', "\\u007f")
}

pub fn inline(members: &[(&str, String)]) -> String {
    let key = |key: &str| if is_plain(key) { key.to_owned() } else { string(key) };
    format!(
        "{{ {} }}",
        members.iter().map(|(name, toml)| format!("{} = {toml}", key(name))).collect::<Vec<_>>().join(", ")
    )
}

/// The step to a member: `.id` or `['odd key']`.
pub fn step(key: &str) -> String {
    if is_plain(key) { format!(".{key}") } else { format!("['{}']", key.replace('\'', "")) }
}

pub fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// A TOML list of texts.
pub fn strings(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| string(text)).collect::<Vec<_>>().join(", "))
}

/// The expression for the key of each such thing in `source`. `field` is empty for the likeliest.
pub fn key_in(source: &str, noun: &str, field: &str) -> String {
    let plain = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "_");
    format!("{source}|key('{}{}{}')", plain(noun), if field.is_empty() { "" } else { "." }, plain(field))
}
