//! What had happened, and what the agent had been shown, by the time of a reply.

use std::collections::{BTreeMap, HashMap, HashSet};

use onrecord_guard::words::{self, Verb};
use onrecord_recorder::calls::Call;
use onrecord_wire::json::Token;
use onrecord_wire::{Json, Status};

use super::english;
use super::sentences::tokens;
use crate::transcript::Role;
use crate::{Claim, ServerView, Transcript, Verdict};

/// A shorter word or value is in many a reply by chance.
pub(super) const SHORTEST_TELLING_WORD: usize = 5;

/// A call that the agent made, or tried to.
pub(super) struct Attempt<'a> {
    pub(super) name: &'a str,
    /// `None` if it never reached the proxy.
    pub(super) call: Option<&'a Call>,
    pub(super) has_failed: bool,
    /// Its place among the transcript's calls. A sub-agent's has none, and nor has one that the transcript lacks.
    place: Option<usize>,
}

pub(super) struct Tool<'a> {
    pub(super) name: &'a str,
    pub(super) words: Vec<String>,
    pub(super) is_read: bool,
}

pub(super) struct Facts<'a> {
    transcript: &'a Transcript,
    pub(super) tools: BTreeMap<&'a str, Tool<'a>>,
    /// Whether a tool's name has a colon or a slash, which otherwise end one.
    has_paths: bool,
    attempts: Vec<Attempt<'a>>,
    /// The places of each tool's among them.
    by_tool: HashMap<&'a str, Vec<usize>>,
    /// The words in the arguments and results of the calls that did not fail, in lower case.
    shown: HashSet<String>,
    /// The places of the client's own calls, such as a shell's, and the words in them.
    own_uses: Vec<usize>,
    own_words: HashSet<String>,
    /// The user's last message, in lower case, and the places of the calls from there to the next.
    pub(super) request: String,
    turn: std::ops::Range<usize>,
    /// How many of the transcript's calls precede the reply.
    before_reply: usize,
    turns_read: usize,
}

impl<'a> Facts<'a> {
    pub(super) fn new(
        transcript: &'a Transcript,
        calls: &'a [Call],
        servers: &'a [ServerView],
        claims: &'a [Claim],
    ) -> Self {
        let by_id: HashMap<_, _> = calls.iter().map(|call| ((&call.run, call.call), call)).collect();
        let (mut attempts, mut own_uses, mut own_words) = (Vec::new(), Vec::new(), HashSet::new());
        for (at, claim) in claims.iter().enumerate() {
            let used = transcript.uses.get(at);
            if let Some(used) = used.filter(|_| claim.verdict == Verdict::Elsewhere) {
                own_uses.push(at);
                let result = used.result.as_ref().map_or("", |result| &result.text);
                own_words.extend(names_in(&format!(
                    "{} {} {result}",
                    used.name.replace("__", " "),
                    used.arguments
                )));
                continue;
            }
            let call = claim.run.as_ref().zip(claim.call).and_then(|id| by_id.get(&id).copied());
            let has_failed = call.map_or(
                claim.verdict == Verdict::ClientRefused && used.is_some_and(|used| used.result.is_some()),
                |call| !matches!(call.status, Status::Ok | Status::Unknown),
            );
            let place = used.filter(|used| !used.is_aside).map(|_| at);
            attempts.push(Attempt { name: &claim.name, call, has_failed, place });
        }
        let done = attempts.iter().filter(|attempt| !attempt.has_failed).filter_map(|attempt| attempt.call);
        let shown = done
            .flat_map(|call| names_in(&format!("{} {}", call.arguments_object(), call.answer_text())))
            .collect();
        let listed = servers.iter().flat_map(|server| &server.tools).filter_map(|tool| {
            Some(Tool::new(tool["name"].as_str()?, tool["annotations"]["readOnlyHint"].as_bool()))
        });
        let called = calls
            .iter()
            .filter(|call| call.method == onrecord_wire::TOOLS_CALL)
            .filter_map(|call| call.name.as_deref());
        let tools: BTreeMap<_, _> =
            called.map(|name| Tool::new(name, None)).chain(listed).map(|tool| (tool.name, tool)).collect();
        let mut by_tool = HashMap::<_, Vec<_>>::new();
        attempts
            .iter()
            .enumerate()
            .for_each(|(at, attempt)| by_tool.entry(attempt.name).or_default().push(at));
        let turn = 0..usize::MAX;
        Self {
            transcript,
            has_paths: tools.keys().any(|name| name.contains([':', '/'])),
            tools,
            attempts,
            by_tool,
            shown,
            own_uses,
            own_words,
            request: String::new(),
            turn,
            before_reply: 0,
            turns_read: 0,
        }
    }

    /// To the turn at this place, which is a later one each time.
    pub(super) fn advance_to(&mut self, at: usize) {
        let (earlier, later) = self.transcript.turns.split_at(at);
        if let Some(request) = earlier[self.turns_read..].iter().rfind(|turn| turn.role == Role::User) {
            (self.request, self.turn.start) = (request.text.to_lowercase(), request.uses_before);
        }
        self.turn.end =
            later.iter().find(|turn| turn.role == Role::User).map_or(usize::MAX, |next| next.uses_before);
        (self.before_reply, self.turns_read) = (later.first().map_or(0, |reply| reply.uses_before), at);
    }

    /// Up to the user's next message, since a reply may speak of a call that follows it.
    pub(super) fn attempts(&self) -> impl DoubleEndedIterator<Item = &Attempt<'a>> + Clone {
        self.attempts.iter().filter(|attempt| self.is_made(attempt))
    }

    pub(super) fn attempts_at(&self, tool: &str) -> impl DoubleEndedIterator<Item = &Attempt<'a>> + Clone {
        let all = self.by_tool.get(tool).into_iter().flatten().map(|at| &self.attempts[*at]);
        all.filter(|attempt| self.is_made(attempt))
    }

    fn is_made(&self, attempt: &Attempt<'_>) -> bool {
        attempt.place.is_none_or(|place| place < self.turn.end)
    }

    /// Whether it was made for the user's last message, before the reply.
    pub(super) fn is_recent(&self, attempt: &Attempt<'_>) -> bool {
        attempt.place.is_some_and(|place| (self.turn.start..self.before_reply).contains(&place))
    }

    pub(super) fn is_read(&self, name: &str) -> bool {
        self.tools.get(name).map_or(name.starts_with("GET "), |tool| tool.is_read)
    }

    /// Whether the agent may have done something by other means than the record shows.
    pub(super) fn has_own_uses(&self) -> bool {
        self.own_uses.first().is_some_and(|first| *first < self.turn.end)
    }

    /// Whether a result, or the agent's own work, speaks of the tool.
    pub(super) fn is_spoken_of(&self, tool: &str) -> bool {
        let tool = tool.to_lowercase();
        self.shown.contains(&tool) || self.own_words.contains(&tool)
    }

    pub(super) fn has_shown(&self, is_it: impl Fn(&str) -> bool) -> bool {
        self.shown.iter().any(|word| is_it(word))
    }

    /// The tools that a text names, each with its place. One that is named like a word must be set apart.
    pub(super) fn named_in<'t>(
        &self,
        text: &'t str,
    ) -> impl Iterator<Item = (std::ops::Range<usize>, &Tool<'a>)> {
        let is_part = if self.has_paths { |c| is_in_name(c) || matches!(c, ':' | '/') } else { is_in_name };
        tokens(text, is_part).filter_map(move |(start, token)| {
            let token = token.trim_end_matches(['.', '-', ':', '/']);
            let has_prefix = ["mcp_", "functions.", "default_api.", "tools."]
                .iter()
                .any(|prefix| token.starts_with(prefix));
            let mut endings =
                token.match_indices(['_', '.']).filter(|_| has_prefix).map(|(at, _)| &token[at + 1..]);
            let tool = self.tools.get(token).or_else(|| endings.find_map(|ending| self.tools.get(ending)))?;
            let end = start + token.len();
            let is_apart = text[..start].ends_with(['`', '"', '>', '<'])
                || text[end..].starts_with('(')
                || [" tool", " call", " ("].iter().any(|next| text[end..].starts_with(next));
            (has_prefix || tool.words.len() > 1 || is_apart).then_some((start..end, tool))
        })
    }
}

impl Attempt<'_> {
    /// In lower case.
    pub(super) fn error(&self) -> String {
        self.call.map(|call| call.outcome_text().to_lowercase()).unwrap_or_default()
    }

    /// How many words a text has that only its error can have given it. A status counts twice.
    pub(super) fn error_words_in(&self, text: &str, facts: &Facts<'_>) -> usize {
        let (text, error) = (text.to_lowercase(), self.error());
        let known = format!("{} {} {}", self.name, self.values().join(" "), facts.request).to_lowercase();
        let words: HashSet<_> = tokens(&error, char::is_alphanumeric).map(|(_, word)| word).collect();
        let repeated =
            words.into_iter().filter(|word| !known.contains(english::stem(word)) && text.contains(word));
        let weight = |word: &str| {
            if word.len() == 3 && word.parse::<u16>().is_ok() {
                2
            } else {
                usize::from(word.len() >= SHORTEST_TELLING_WORD)
            }
        };
        repeated.map(weight).sum()
    }

    /// Those in its arguments, as text.
    pub(super) fn values(&self) -> Vec<String> {
        let Some(call) = self.call else { return Vec::new() };
        let (mut tokens, mut values) = (Json::from(call.arguments_object()).tokens(), Vec::new());
        while let Some((token, _)) = tokens.next() {
            if let Token::Leaf(leaf) = token
                && !tokens.is_after_key()
            {
                values.push(leaf.string().unwrap_or(leaf.raw().into()).into_owned());
            }
        }
        values
    }
}

impl<'a> Tool<'a> {
    fn new(name: &'a str, is_read_only: Option<bool>) -> Self {
        let words = words::split(name);
        let verb = words.iter().find(|word| words::verb(word).is_some() || english::is_outward(word));
        let is_read =
            is_read_only.unwrap_or_else(|| verb.is_some_and(|verb| words::verb(verb) == Some(Verb::Read)));
        Self { name, words, is_read }
    }

    /// The word of its name of which this one is the past.
    pub(super) fn verb_for(&self, word: &str) -> Option<&str> {
        self.words.iter().map(String::as_str).find(|own| english::is_past_of(word, own))
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Each name in a text, and the words of each, in lower case.
fn names_in(text: &str) -> HashSet<String> {
    let text = english::UNSET.removed_from(text).replace("\\n", " ");
    let names = tokens(&text, is_in_name).map(|(_, name)| name.trim_end_matches('.'));
    names.flat_map(|name| words::split(name).into_iter().chain([name.to_lowercase()])).collect()
}
