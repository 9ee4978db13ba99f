//! Where clients cut a text, and what the model then never sees.

use serde::Serialize;

use crate::finding::{Finding, excerpt, listed};
use crate::hard_rules::hard_rules;
use crate::{Client, Server};

#[derive(Debug, Serialize)]
pub struct Measure {
    /// In UTF-16 code units, as clients count.
    pub length: usize,
    /// One for each client that loses some of it, the strictest first, and those that last until a search last.
    pub cuts: Vec<Cut>,
}

#[derive(Debug, Serialize)]
pub struct Cut {
    pub client: String,
    pub limit: usize,
    /// Whether the model gets the rest once a search has loaded the server's tools.
    pub until_search: bool,
    pub lost: usize,
    pub lost_text: String,
    /// Sentences that forbid or demand something, and end past the cut.
    pub lost_rules: Vec<String>,
    /// Tools that the text names only past the cut.
    pub lost_tools: Vec<String>,
    #[serde(skip)]
    title: String,
}

impl Measure {
    pub(crate) fn of_instructions(text: &str, server: &Server, clients: &[Client]) -> Self {
        let cut = |client: &Client| {
            let limit = client.instructions?;
            if !client.previews_instructions {
                return Cut::of(text, server, client, limit, kept_bytes(text, limit));
            }
            let start = text.len() - text.trim_start().len();
            let line = text[start..].lines().next().unwrap_or_default();
            let end = start + kept_bytes(line, limit);
            let cut = Cut::of(text.trim_end(), server, client, limit, end.min(text.trim_end().len()))?;
            let lost_text = text[end..].to_owned();
            Some(Cut { until_search: true, lost: lost_text.encode_utf16().count(), lost_text, ..cut })
        };
        Self::of(text, clients.iter().filter_map(cut).collect())
    }

    pub(crate) fn of_description(text: &str, server: &Server, clients: &[Client]) -> Self {
        let cut = |client: &Client| {
            let limit = client.description?;
            Cut::of(text, server, client, limit, kept_bytes(text, limit))
        };
        Self::of(text, clients.iter().filter_map(cut).collect())
    }

    fn of(text: &str, mut cuts: Vec<Cut>) -> Self {
        cuts.sort_by_key(|cut| (cut.until_search, cut.limit));
        Self { length: text.encode_utf16().count(), cuts }
    }

    /// The earliest cut of those that are for good.
    pub fn strictest(&self) -> Option<&Cut> {
        self.cuts.first().filter(|cut| !cut.until_search)
    }

    /// Adds what is lost at each cut, and all that matters in what the strictest loses.
    pub(crate) fn explain(&self, finding: &mut Finding) {
        const RULES_SHOWN: usize = 12;
        let Some(strictest) = self.cuts.first() else { return };
        for Cut { title, lost, limit, until_search, .. } in &self.cuts {
            finding.detail(if *until_search {
                format!("{title} shows {} until a search loads the tools", self.length - lost)
            } else {
                format!("{title} keeps {limit} and loses {lost}")
            });
        }
        finding.detail(format!("the lost text begins: {}", excerpt(&strictest.lost_text, 200)));
        for rule in strictest.lost_rules.iter().take(RULES_SHOWN) {
            finding.detail(format!("lost rule: {}", excerpt(rule, 300)));
        }
        if let Some(more @ 1..) = strictest.lost_rules.len().checked_sub(RULES_SHOWN) {
            finding.detail(format!("{more} more rules are lost; --format json has them all"));
        }
        if !strictest.lost_tools.is_empty() {
            finding.detail(format!("named only past the cut: {}", listed(&strictest.lost_tools)));
        }
    }
}

impl Cut {
    /// `end` is the offset of the first byte that is lost. There is no cut where the text has none.
    fn of(text: &str, server: &Server, client: &Client, limit: usize, end: usize) -> Option<Self> {
        let (kept, lost) = text.split_at_checked(end).filter(|(_, lost)| !lost.is_empty())?;
        let rules = hard_rules(text).into_iter().filter(|rule| rule.end > end && !kept.contains(rule.text));
        let (kept_names, all_names) = (names_in(kept), names_in(text));
        let tools = server
            .tools
            .iter()
            .map(|tool| &*tool.name)
            .filter(|name| all_names.contains(name) && !kept_names.contains(name));
        Some(Self {
            until_search: false,
            client: client.id.clone(),
            title: client.title.clone(),
            limit,
            lost: lost.encode_utf16().count(),
            lost_text: lost.to_owned(),
            lost_rules: rules.map(|rule| rule.text.to_owned()).collect(),
            lost_tools: tools.map(str::to_owned).collect(),
        })
    }
}

/// How many bytes of `text` fit in `limit` code units. A surrogate pair is not split.
pub(crate) fn kept_bytes(text: &str, limit: usize) -> usize {
    let mut units = 0;
    let first_lost = text.char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units > limit
    });
    first_lost.map_or(text.len(), |(at, _)| at)
}

fn names_in(text: &str) -> std::collections::HashSet<&str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
        .map(|word| word.trim_matches(['.', '-']))
        .collect()
}

#[cfg(test)]
mod tests {
    use onrecord_wire::Json;

    use super::*;

    #[test]
    fn a_cut_keeps_pairs_whole_and_names_the_rules_and_tools_past_it() {
        let server =
            Server::read("s", Json::parse(r#"[{"name":"find"},{"name":"find_all"}]"#).unwrap()).unwrap();
        let text = "Always be kind. Use find. Never 😀 guess, e.g. ids.\n- Call find_all. Always be kind. You MUST ask!";
        let cut = &Measure::of_instructions(text, &server, &[Client::with_limit(33)]).cuts[0];
        assert!(cut.lost_text.starts_with('😀'));
        assert_eq!(cut.lost_rules, ["Never 😀 guess, e.g. ids.", "Call find_all.", "You MUST ask!"]);
        assert_eq!(cut.lost_tools, ["find_all"]);
    }

    #[test]
    fn a_preview_ends_with_the_first_line_and_is_never_the_strictest_cut() {
        let measure = |text: &str| Measure::of_instructions(text, &Server::default(), Client::all());
        assert!(measure("\n  One line.\n").cuts.is_empty());
        let two_lines = measure("\nOne line.\r\nAsk first.\n");
        assert_eq!(two_lines.cuts[0].lost_rules, ["Ask first."]);
        assert!(two_lines.strictest().is_none());
        assert_eq!(measure(&"x".repeat(3000)).strictest().unwrap().limit, 2048);
    }
}
