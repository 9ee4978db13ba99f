//! The arguments of a wrapped server. They are edited in place, so flags that the user added stay.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Invocation {
    /// All that is before `--`.
    pub(crate) flags: Vec<String>,
    /// Empty for a hosted server.
    pub(crate) command: Vec<String>,
}

impl Invocation {
    pub(crate) fn of(command: Vec<String>) -> Self {
        Self { flags: vec!["mcp".into()], command }
    }

    pub(super) fn read(mut flags: Vec<String>) -> Option<Self> {
        let end = flags.iter().position(|word| word == "--").unwrap_or(flags.len());
        let command = flags.drain(end..).skip(1).collect();
        flags.iter().any(|word| word == "mcp").then_some(Self { flags, command })
    }

    pub(crate) fn arguments(&self) -> Vec<String> {
        let separator = (!self.command.is_empty()).then(|| "--".to_owned());
        self.flags.iter().cloned().chain(separator).chain(self.command.iter().cloned()).collect()
    }

    pub(crate) fn value(&self, flag: &str) -> Option<&str> {
        self.occurrences(flag).next().map(|(_, value)| value)
    }

    /// Each `--header` as its name and its value.
    pub(crate) fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.occurrences("--header").chain(self.occurrences("-H"));
        headers
            .filter_map(|(_, header)| header.split_once(':'))
            .map(|(name, value)| (name, value.trim_start()))
    }

    pub(crate) fn set(&mut self, flag: &str, value: &str) {
        let found = self.occurrences(flag).next().map(|(place, old)| (place, old == value));
        match found {
            Some((_, true)) => {}
            Some((place, false)) => _ = self.flags.splice(place, spell(flag, value)),
            None => self.add(flag, value),
        }
    }

    pub(crate) fn add(&mut self, flag: &str, value: &str) {
        self.flags.extend(spell(flag, value));
    }

    fn occurrences<'a>(&'a self, flag: &str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        self.flags.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(flag)? {
            "" => Some((at..at + 2, self.flags.get(at + 1)?.as_str())),
            rest => Some((at..at + 1, rest.strip_prefix('=')?)),
        })
    }
}

fn spell(flag: &str, value: &str) -> Vec<String> {
    if value.starts_with('-') { vec![format!("{flag}={value}")] } else { vec![flag.into(), value.into()] }
}

/// A URL without the parts in which hosted servers put keys: a user, a query, and long segments.
pub(crate) fn shown_url(url: &str) -> String {
    const LONGEST_PLAIN_SEGMENT: usize = 12;
    let (address, query) =
        url.split_once(['?', '#']).map_or((url, ""), |(address, _)| (address, "?[hidden]"));
    let parts = address.split('/').enumerate().map(|(at, part)| match at {
        2 => part.rsplit('@').next().unwrap_or(part),
        3.. if part.len() > LONGEST_PLAIN_SEGMENT => "[hidden]",
        _ => part,
    });
    Vec::from_iter(parts).join("/") + query
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_is_set_where_it_stands() {
        let words =
            "--home=/a mcp --lock-wait 1s --guard auto -- shop --guard x".split(' ').map(String::from);
        let mut invocation = Invocation::read(words.collect()).unwrap();
        for (flag, value) in [("--home", "/a"), ("--guard", "memory"), ("--server", "-s")] {
            invocation.set(flag, value);
        }
        assert_eq!(
            invocation.arguments().join(" "),
            "--home=/a mcp --lock-wait 1s --guard memory --server=-s -- shop --guard x"
        );
    }

    #[test]
    fn a_url_is_shown_without_its_keys() {
        assert_eq!(
            shown_url("https://ana:pw@a.example/s/0123456789abcdef/mcp?k=v"),
            "https://a.example/s/[hidden]/mcp?[hidden]"
        );
    }
}
