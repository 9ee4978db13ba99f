//! Writing a policy's text. The names in it come from the upstream, so each is quoted.

use onrecord_wire::json::quote;

use crate::policy::VERSION;

pub(super) struct Draft(String);

impl Draft {
    pub(super) fn new(source: &str) -> Self {
        let mut draft = Self(String::new());
        draft.comment(&format!("Guessed from {source}. The first rule that matches a call decides it."));
        draft.0 += &format!("version = {VERSION}\n");
        draft
    }

    pub(super) fn rule(&mut self, comment: &str) -> &mut Self {
        self.table("rule", comment)
    }

    pub(super) fn table(&mut self, name: &str, comment: &str) -> &mut Self {
        self.0.push('\n');
        self.comment(comment);
        self.0 += &format!("[[{name}]]\n");
        self
    }

    pub(super) fn text(&mut self, key: &str, value: &str) -> &mut Self {
        self.raw(key, &string(value))
    }

    /// Nothing for an empty list.
    pub(super) fn list(&mut self, key: &str, values: &[String]) -> &mut Self {
        let items: Vec<_> = values.iter().map(|value| string(value)).collect();
        match items.len() {
            0 => self,
            1 => self.raw(key, &format!("[{}]", items[0])),
            _ => self.raw(key, &format!("[\n  {},\n]", items.join(",\n  "))),
        }
    }

    /// Makes the rule apply only where none of these values is there.
    pub(super) fn without(&mut self, expressions: &[String]) -> &mut Self {
        for expression in expressions.iter().collect::<std::collections::BTreeSet<_>>() {
            self.raw(&format!("when.{}", string(expression)), "{ present = false }");
        }
        self
    }

    pub(super) fn raw(&mut self, key: &str, toml: &str) -> &mut Self {
        self.0 += &format!("{key} = {toml}\n");
        self
    }

    pub(super) fn finish(self) -> String {
        self.0
    }

    fn comment(&mut self, text: &str) {
        self.0 += &format!("# {}\n", text.replace(char::is_control, " "));
    }
}

pub(super) fn string(text: &str) -> String {
    quote(text).replace('\u{7f}', "\\u007f")
}

pub(super) fn inline(members: &[(&str, String)]) -> String {
    let key = |key: &str| if is_plain(key) { key.to_owned() } else { string(key) };
    format!(
        "{{ {} }}",
        members.iter().map(|(name, toml)| format!("{} = {toml}", key(name))).collect::<Vec<_>>().join(", ")
    )
}

/// The step to a member: `.id` or `['odd key']`.
pub(super) fn step(key: &str) -> String {
    if is_plain(key) { format!(".{key}") } else { format!("['{}']", key.replace('\'', "")) }
}

pub(super) fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}
