//! Where clients cut a text, and what the model then never sees.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::finding::{Finding, excerpt, listed};
use crate::{Client, Server};

static HARD_RULE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let english = r"never|must|always|shall|do not|don['’]t|may not|should not|cannot|under no circumstances|forbidden|prohibited|not allowed|mandatory|required to|important|critical|make sure|be sure";
    let others = r"niemals|nie|immer|muss|müssen|jamais|toujours|doit|nunca|siempre|sempre|debes?";
    Regex::new(&format!(
        r"(?i)(?:^|[^\p{{L}}_-])(?:{english}|{others})(?:$|[^\p{{L}}_-])|必须|禁止|不要|必ず|絶対"
    ))
    .ok()
});

#[derive(Debug, Serialize)]
pub struct Measure {
    /// In UTF-16 code units, as clients count.
    pub length: usize,
    /// One for each client that loses some of it, the strictest first.
    pub cuts: Vec<Cut>,
}

#[derive(Debug, Serialize)]
pub struct Cut {
    pub client: String,
    pub limit: usize,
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
    pub(crate) fn of(
        text: &str,
        server: &Server,
        clients: &[Client],
        limit_of: fn(&Client) -> Option<usize>,
    ) -> Self {
        let length = text.encode_utf16().count();
        let cutting = clients
            .iter()
            .filter_map(|client| Some((client, limit_of(client).filter(|limit| *limit < length)?)));
        let mut cuts: Vec<_> = cutting.map(|(client, limit)| Cut::of(text, server, client, limit)).collect();
        cuts.sort_by_key(|cut| cut.limit);
        Self { length, cuts }
    }

    /// Adds what is lost at each cut, and all that matters in what the strictest loses.
    pub(crate) fn explain(&self, finding: &mut Finding) {
        const RULES_SHOWN: usize = 12;
        let Some(strictest) = self.cuts.first() else { return };
        for Cut { title, limit, lost, .. } in &self.cuts {
            finding.detail(format!("{title} keeps {limit} and loses {lost}"));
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
    fn of(text: &str, server: &Server, client: &Client, limit: usize) -> Self {
        let (kept, lost) = text.split_at(kept_bytes(text, limit));
        let is_rule = |sentence: &str| HARD_RULE.as_ref().is_some_and(|pattern| pattern.is_match(sentence));
        let rules = sentences(text)
            .filter(|(end, sentence)| *end > kept.len() && is_rule(sentence) && !kept.contains(sentence));
        let (kept_names, all_names) = (names_in(kept), names_in(text));
        let tools = server
            .tools
            .iter()
            .map(|tool| &*tool.name)
            .filter(|name| all_names.contains(name) && !kept_names.contains(name));
        Self {
            client: client.id.clone(),
            title: client.title.clone(),
            limit,
            lost: lost.encode_utf16().count(),
            lost_text: lost.to_owned(),
            lost_rules: rules.map(|(_, sentence)| sentence.to_owned()).collect(),
            lost_tools: tools.map(str::to_owned).collect(),
        }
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

/// Each with the offset at which it ends.
fn sentences(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_end = |(at, mark): &(usize, &str)| {
        let is_abbreviation = ["e.g", "i.e", "etc"].iter().any(|short| text[..*at].ends_with(short));
        !mark.is_ascii()
            || *mark == "\n"
            || (text[at + 1..].starts_with(char::is_whitespace) && !is_abbreviation)
    };
    let ends = text
        .match_indices(['.', '!', '?', '\n', '。', '！'])
        .filter(is_end)
        .map(|(at, mark)| at + mark.len());
    let mut start = 0;
    ends.chain([text.len()]).map(move |end| {
        let start = std::mem::replace(&mut start, end);
        let sentence = text[start..end].trim_end();
        (
            start + sentence.len(),
            sentence.trim_start_matches(|c: char| c.is_whitespace() || "-*#>".contains(c)),
        )
    })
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
        let cut =
            &Measure::of(text, &server, &[Client::with_limit(33)], |client| client.instructions).cuts[0];
        assert!(cut.lost_text.starts_with('😀'));
        assert_eq!(cut.lost_rules, ["Never 😀 guess, e.g. ids.", "You MUST ask!"]);
        assert_eq!(cut.lost_tools, ["find_all"]);
    }
}
