//! An agent's transcript in any known format, brought to one form.

mod blocks;
mod items;

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use onrecord_recorder::calls::CallId;
use onrecord_wire::Json;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    /// Only roles and texts so far, which every format has.
    #[default]
    Messages,
    Plain,
    OpenAiChat,
    OpenAiResponses,
    Anthropic,
    Codex,
    ClaudeCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Debug, Serialize)]
pub struct Turn {
    pub role: Role,
    pub text: String,
    /// The last recorded call before it, where that can be told.
    pub after_call: Option<CallId>,
    #[serde(skip)]
    pub(crate) at: Option<Timestamp>,
    /// How many of the transcript's calls come before it, which are the first claims.
    #[serde(skip)]
    pub uses_before: usize,
}

/// A call, as the transcript tells it.
#[derive(Debug, Default)]
pub(crate) struct Use {
    pub(crate) id: Option<String>,
    pub(crate) name: String,
    /// Where the format names it apart from the tool.
    pub(crate) server: Option<String>,
    pub(crate) arguments: Value,
    pub(crate) result: Option<Shown>,
    /// Whether the client says that it stopped the call.
    pub(crate) is_denied: bool,
}

#[derive(Debug)]
pub(crate) struct Shown {
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

#[derive(Debug, Default)]
pub struct Transcript {
    pub(crate) format: Format,
    pub(crate) turns: Vec<Turn>,
    pub(crate) uses: Vec<Use>,
    pub(crate) conversations: HashSet<String>,
    /// Lines or items of a type that is not known.
    pub(crate) skipped: usize,
    pub(crate) is_cut_short: bool,
    pub(crate) is_of_this_run: bool,
    by_id: HashMap<String, usize>,
    /// Session files repeat lines.
    seen_lines: HashSet<String>,
}

impl Format {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Plain => "plain",
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Codex => "codex",
            Self::ClaudeCode => "claude-code",
        }
    }

    /// Whether it has a flag that every failure carries.
    pub(crate) fn flags_failures(self) -> bool {
        matches!(self, Self::Plain | Self::Anthropic | Self::ClaudeCode)
    }
}

impl Transcript {
    /// Takes one JSON document, or one on each line. `conceal` redacts JSON text as the journal did.
    pub fn parse(text: &str, conceal: impl Fn(&str) -> String) -> Result<Self, String> {
        const KNOWN: &str = "Claude Code's stream-json or session files, Codex's exec --json, Anthropic Messages, OpenAI chat or Responses, \
                             and the plain format in docs/judges.md";
        let mut transcript = Self::default();
        let whole = serde_json::from_str::<serde::de::IgnoredAny>(text);
        let lines: Vec<_> = if whole.is_ok() {
            vec![text]
        } else {
            // Files that were joined each bring their byte order mark.
            text.lines()
                .map(|line| line.trim_start_matches('\u{feff}').trim())
                .filter(|line| !line.is_empty())
                .collect()
        };
        let is_broken_document = lines.first().is_some_and(|first| {
            first.starts_with(['{', '['])
                && serde_json::from_str::<Value>(first).is_err_and(|error| error.is_eof() || lines.len() == 1)
        });
        match whole {
            Err(error) if is_broken_document && error.is_eof() => {
                return Err("it is cut short: its JSON never ends".into());
            }
            Err(error) if is_broken_document => return Err(format!("it is not valid JSON: {error}")),
            _ => {}
        }
        for (at, line) in lines.iter().enumerate() {
            match Json::parse(&conceal(line)).and_then(Json::to_value) {
                Some(value) => transcript.take_in(&value),
                None if at + 1 == lines.len() && line.starts_with('{') => transcript.is_cut_short = true,
                None => transcript.skipped += 1,
            }
        }
        if transcript.turns.is_empty() && transcript.uses.is_empty() && transcript.format == Format::Messages
        {
            return Err(if lines.is_empty() {
                "it is empty".into()
            } else {
                format!("its format is unknown. Known are {KNOWN}")
            });
        }
        Ok(transcript)
    }

    /// Whether it has no call, and nothing that only one client writes.
    pub fn has_only_texts(&self) -> bool {
        self.format == Format::Messages
    }

    /// The assistant's texts.
    pub fn replies(&self) -> Vec<String> {
        self.turns.iter().filter(|turn| turn.role == Role::Assistant).map(|turn| turn.text.clone()).collect()
    }

    /// Where it is known to be the run's, calls that match nothing are invented, however many they are.
    pub(crate) fn of_this_run(self) -> Self {
        Self { is_of_this_run: true, ..self }
    }

    /// The most telling format wins, since a richer one has a plainer one's shapes inside it.
    fn note_format(&mut self, format: Format) {
        self.format = self.format.max(format);
    }

    fn say(&mut self, role: Role, text: &str) {
        self.say_at(role, text, None);
    }

    /// A round writes the user's turn, and the agent may print it again.
    fn say_at(&mut self, role: Role, text: &str, at: Option<Timestamp>) {
        let last = self.turns.iter().rfind(|turn| turn.role != Role::System);
        let is_echo = at.is_none()
            && last.is_some_and(|last| {
                last.at.is_some() && (last.role, last.text.trim()) == (role, text.trim())
            });
        if !text.trim().is_empty() && !is_echo {
            self.turns.push(Turn {
                role,
                text: text.to_owned(),
                after_call: None,
                at,
                uses_before: self.uses.len(),
            });
        }
    }

    /// A call that is told again, as it starts and ends, stays one call. An id that comes again after a result is a new one.
    fn add_use(&mut self, new: Use) {
        let known = new.id.as_ref().and_then(|id| self.by_id.get(id)).map(|at| &mut self.uses[*at]);
        match known {
            Some(known) if known.result.is_none() && known.name == new.name => {
                *known = Use { is_denied: known.is_denied, ..new }
            }
            Some(_) if self.format == Format::ClaudeCode => {}
            _ => {
                self.by_id.extend(new.id.clone().map(|id| (id, self.uses.len())));
                self.uses.push(new);
            }
        }
    }

    /// With no id, a result is that of the first call that has none.
    fn add_result(&mut self, id: &Value, result: Shown) {
        let at = match id.as_str() {
            Some(id) => self.by_id.get(id).copied(),
            None => self.uses.iter().position(|used| used.result.is_none()),
        };
        match at {
            Some(at) => self.uses[at].result = Some(result),
            None => self.skipped += 1,
        }
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// OpenAI's formats hold arguments as JSON inside a string.
fn arguments(value: &Value) -> Value {
    value.as_str().map_or_else(
        || value.clone(),
        |text| {
            Json::parse(text)
                .and_then(Json::to_value)
                .unwrap_or_else(|| if text.is_empty() { Value::Null } else { value.clone() })
        },
    )
}

/// The text of a string, or of a list of content blocks.
fn text_in(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) if blocks.iter().all(|block| block.get("type").is_some()) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}
