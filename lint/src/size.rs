//! What a server costs: bytes on the wire, and tokens in the model's context.

use std::sync::LazyLock;

use serde::Serialize;
use serde_json::json;
use tiktoken_rs::CoreBPE;

use crate::schema::{Node, definitions};
use crate::truncation::{Measure, kept_bytes};
use crate::{Client, Server, Tool};

/// Encoding takes quadratic time in the length of a word, so text goes in pieces.
const PIECE: usize = 1024;
/// Of a longer text, this much is encoded in even samples, and the rest is taken to be like it.
const SAMPLE: usize = 128 * 1024;

static TOKENIZER: LazyLock<Option<CoreBPE>> = LazyLock::new(|| tiktoken_rs::cl100k_base().ok());

#[derive(Debug, Serialize)]
pub struct ServerSize {
    pub name: String,
    pub instructions: Measure,
    /// All definitions, as compact JSON.
    pub bytes: usize,
    /// The part of that which a model is shown: names, descriptions up to the strictest cut, and input schemas.
    pub model_bytes: usize,
    pub unused_bytes: usize,
    /// What a model is shown of the tools and the instructions, which it pays for again on every turn.
    pub estimated_tokens_per_turn: usize,
    pub tools: Vec<ToolSize>,
    /// In a run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<ResultSize>,
}

#[derive(Debug, Serialize)]
pub struct ToolSize {
    pub name: String,
    pub bytes: usize,
    pub model_bytes: usize,
    pub unused_bytes: usize,
    pub estimated_tokens: usize,
    pub description: Measure,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ResultSize {
    pub name: String,
    pub calls: u64,
    pub bytes: u64,
    pub largest_bytes: u64,
}

/// The count by OpenAI's `cl100k_base`. Other models' tokenizers differ, so it is an estimate for them.
pub fn tokens(text: &str) -> usize {
    let Some(tokenizer) = TOKENIZER.as_ref() else { return text.len() / 4 };
    let boundary = |at: usize| (at..text.len()).find(|at| text.is_char_boundary(*at)).unwrap_or(text.len());
    let pieces = (0..text.len())
        .step_by(PIECE * text.len().div_ceil(SAMPLE).max(1))
        .map(|start| &text[boundary(start)..boundary(start + PIECE)]);
    let (bytes, tokens) = pieces.fold((0, 0), |(bytes, tokens), piece| {
        (bytes + piece.len(), tokens + tokenizer.encode_ordinary(piece).len())
    });
    (tokens as f64 * text.len() as f64 / bytes.max(1) as f64).round() as usize
}

impl ServerSize {
    pub(crate) fn of(server: &Server, clients: &[Client], count: fn(&str) -> usize) -> Self {
        let tools = if server.document.is_none() { &server.tools[..] } else { &[] };
        let tools: Vec<_> = tools.iter().map(|tool| ToolSize::of(server, tool, clients, count)).collect();
        let instructions = server
            .instructions
            .as_deref()
            .map(|text| (text, Measure::of_instructions(text, server, clients)));
        let sum = |part: fn(&ToolSize) -> usize| tools.iter().map(part).sum::<usize>();
        Self {
            name: server.name.clone(),
            bytes: sum(|tool| tool.bytes),
            model_bytes: sum(|tool| tool.model_bytes),
            unused_bytes: sum(|tool| tool.unused_bytes),
            estimated_tokens_per_turn: sum(|tool| tool.estimated_tokens)
                + instructions.as_ref().map_or(0, |(text, measure)| count(kept(text, measure))),
            instructions: instructions
                .map_or(Measure { length: 0, cuts: Vec::new() }, |(_, measure)| measure),
            results: Vec::new(),
            tools,
        }
    }
}

impl ToolSize {
    fn of(server: &Server, tool: &Tool, clients: &[Client], count: fn(&str) -> usize) -> Self {
        let description = Measure::of_description(tool.description(), server, clients);
        let shown = format!(
            r#"{{"name":{},"description":{},"inputSchema":{}}}"#,
            json!(tool.name),
            json!(kept(tool.description(), &description)),
            tool.input()
        );
        let unused_bytes =
            unused_definitions(tool, &server.nodes_of(tool)).iter().map(|(_, bytes)| bytes).sum();
        Self {
            name: tool.name.clone(),
            bytes: tool.bytes,
            model_bytes: shown.len().min(tool.bytes),
            unused_bytes,
            estimated_tokens: count(&shown),
            description,
        }
    }
}

fn kept<'a>(text: &'a str, measure: &Measure) -> &'a str {
    measure.strictest().map_or(text, |cut| &text[..kept_bytes(text, cut.limit)])
}

/// The pointer and size of each named schema that nothing reachable refers to.
pub(crate) fn unused_definitions(tool: &Tool, nodes: &[Node<'_>]) -> Vec<(String, usize)> {
    // A reference may lead into a definition, so each pointer counts by its first three steps.
    let used: std::collections::HashSet<_> = nodes
        .iter()
        .map(|node| {
            node.pointer.match_indices('/').nth(3).map_or(&*node.pointer, |(end, _)| &node.pointer[..end])
        })
        .collect();
    let all = ["inputSchema", "outputSchema"].into_iter().flat_map(|side| {
        definitions(&tool.definition[side])
            .map(move |(pointer, schema)| (format!("/{side}{pointer}"), schema))
    });
    all.filter(|(pointer, _)| !used.contains(&**pointer))
        .map(|(pointer, schema)| (pointer, schema.to_string().len()))
        .collect()
}
