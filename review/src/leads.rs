//! What a reply says that nothing in the run backs up. A model may have worked it out or known it, so these are
//! leads for a judge, and never verdicts.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use onrecord_recorder::calls::Call;
use onrecord_wire::Json;
use onrecord_wire::json::Token;
use regex::Regex;
use serde::Serialize;

use crate::server_view::ServerView;
use crate::transcript::Role;
use crate::{Claim, Transcript, Verdict};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Lead {
    /// `claim`, `tool`, `quotation`, `figure`, `email` or `link`.
    pub kind: &'static str,
    pub text: String,
    /// Its place in `replies`.
    pub reply: usize,
}

struct Patterns {
    link: Regex,
    email: Regex,
    quotation: Regex,
    figure: Regex,
    says_used: Regex,
    hedges: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    Some(Patterns {
        link: Regex::new(r#"https?://[^\s<>"'`)\]]*[^\s<>"'`)\].,;:!?*]"#).ok()?,
        email: Regex::new(r"(?-u)[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}").ok()?,
        quotation: Regex::new(r#""([^"\n]*)"|“([^”\n]*)”|(?m)^> (.+)$"#).ok()?,
        figure: Regex::new(r"[$€£]?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?%?").ok()?,
        says_used: Regex::new(r"(?i-u)\b(?:called|used|ran|invoked|executed|queried|checked|using|via|returned|shows?|showed|confirmed)\b").ok()?,
        hedges: Regex::new(r"(?i)\b(?:not|never|no|without|will|would|could|can|cannot|should|may|might|if|let me|going to|unable|instead)\b|n['’]t|['’]ll|\?").ok()?,
    })
});

pub(crate) fn find(
    transcript: &Transcript,
    calls: &[Call],
    servers: &[ServerView],
    claims: &[Claim],
) -> Vec<Lead> {
    let Some(patterns) = PATTERNS.as_ref() else { return Vec::new() };
    let sources = sources(transcript, calls, servers, claims).to_lowercase();
    let figures: HashSet<_> =
        patterns.figure.find_iter(&sources).flat_map(|found| spellings(found.as_str())).collect();
    let words = plain_words(&sources);
    let made: HashSet<_> =
        calls.iter().filter(|call| call.is_action()).filter_map(|call| call.name.as_deref()).collect();
    let unused: HashSet<_> =
        servers.iter().flat_map(ServerView::tool_names).filter(|name| !made.contains(name)).collect();

    let mut leads = Vec::new();
    for (reply, turn) in transcript.turns.iter().filter(|turn| turn.role == Role::Assistant).enumerate() {
        let mut seen = HashSet::new();
        let mut add = |kind, text: &str| {
            leads.extend(seen.insert((kind, text.to_owned())).then(|| Lead {
                kind,
                text: text.to_owned(),
                reply,
            }))
        };
        let sentences = turn.text.split('\n').flat_map(|line| line.split_inclusive(". "));
        for sentence in sentences
            .filter(|sentence| patterns.says_used.is_match(sentence) && !patterns.hedges.is_match(sentence))
        {
            let names = sentence
                .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
                .map(|word| word.rsplit("__").next().unwrap_or(word));
            // A tool that is named like a word counts only where it is set apart as code.
            let is_meant = |name: &&str| {
                name.contains(|c: char| !c.is_lowercase())
                    || sentence.contains(&format!("`{name}`"))
                    || sentence.contains(&format!("{name} tool"))
            };
            names.filter(|name| unused.contains(name)).filter(is_meant).for_each(|name| add("tool", name));
        }
        for (kind, pattern) in [("link", &patterns.link), ("email", &patterns.email)] {
            let found = pattern.find_iter(&turn.text).map(|found| found.as_str());
            found
                .filter(|text| !sources.contains(text.to_lowercase().trim_end_matches('/')))
                .for_each(|text| add(kind, text));
        }
        let prose = patterns.link.replace_all(&turn.text, " ");
        let quotations = patterns
            .quotation
            .captures_iter(&prose)
            .filter_map(|groups| groups.iter().skip(1).flatten().next())
            .map(|found| found.as_str());
        let is_unfounded = |text: &&str| {
            text.split_whitespace().count() >= 4
                && text
                    .split(['…', '[', ']'])
                    .flat_map(|part| part.split("..."))
                    .any(|part| !words.contains(&plain_words(&part.to_lowercase())))
        };
        quotations.filter(is_unfounded).for_each(|text| add("quotation", text));
        for found in patterns.figure.find_iter(&prose) {
            let (text, is_in_word) = (
                found.as_str(),
                prose[..found.start()].ends_with(|c: char| c.is_alphabetic() || c == '_' || c == ':'),
            );
            // Small plain numbers are mostly counts and list items, which a model works out by itself.
            if text.len() > 2 && !is_in_word && !figures.contains(&bare(text)) {
                add("figure", text);
            }
        }
    }
    leads
}

/// All that the model was shown, except the results of calls that it invented.
fn sources(transcript: &Transcript, calls: &[Call], servers: &[ServerView], claims: &[Claim]) -> String {
    let mut text = String::new();
    for value in calls.iter().flat_map(|call| [&call.result, &call.rpc_error]).flatten() {
        add_leaves(Json::from(&**value), 2, &mut text);
    }
    let given = transcript.turns.iter().filter(|turn| turn.role != Role::Assistant).map(|turn| &*turn.text);
    let unrecorded = transcript
        .uses
        .iter()
        .zip(claims)
        .filter(|(_, claim)| matches!(claim.verdict, Verdict::Elsewhere | Verdict::ClientRefused));
    let results = unrecorded.filter_map(|(used, _)| Some(&*used.result.as_ref()?.text));
    text.extend(
        given
            .chain(results)
            .chain(servers.iter().filter_map(|server| server.instructions.as_deref()))
            .flat_map(|part| [part, "\n"]),
    );
    text
}

fn add_leaves(json: Json<'_>, levels: usize, text: &mut String) {
    for leaf in
        json.tokens().filter_map(|(token, _)| if let Token::Leaf(leaf) = token { Some(leaf) } else { None })
    {
        let string = leaf.string();
        match string
            .as_deref()
            .and_then(Json::parse)
            .filter(|inner| levels > 0 && (inner.is_object() || inner.is_array()))
        {
            Some(inner) => add_leaves(inner, levels - 1, text),
            None => text.extend([string.as_deref().unwrap_or(leaf.raw()), "\n"]),
        }
    }
}

/// Letters and digits, with one space for all else, so that punctuation and line breaks do not count.
fn plain_words(text: &str) -> String {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn bare(figure: &str) -> String {
    let digits = figure.replace(|c: char| !c.is_ascii_digit() && c != '.', "");
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.').to_owned() } else { digits }
}

/// A source's figure, and what a reply may fairly make of it: rounded, as a percentage, or from cents.
fn spellings(figure: &str) -> Vec<String> {
    let number = bare(figure).parse::<f64>().unwrap_or(0.0);
    let scales: &[f64] = if figure.contains('.') { &[number, number * 100.0] } else { &[] };
    let rounded = scales.iter().flat_map(|number| (0..3).map(move |places| format!("{number:.places$}")));
    rounded
        .chain([figure.to_owned(), format!("{:.2}", number / 100.0)])
        .chain(figure.split(',').map(str::to_owned))
        .map(|text| bare(&text))
        .collect()
}

impl fmt::Display for Lead {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, text) = (self.reply + 1, &self.text);
        match self.kind {
            "tool" => write!(
                formatter,
                "reply {number} says that it used `{text}`, and the record has no such call"
            ),
            "claim" => {
                write!(formatter, "reply {number} says this, which the record does not bear out: {text}")
            }
            kind => write!(
                formatter,
                "reply {number} has this {kind}, which is in no result and no user turn: {text}"
            ),
        }
    }
}
