//! What the user chose.

use crate::Client;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// With none, the client that a run names, or else all.
    pub clients: Vec<Client>,
    /// Rule ids, in which `*` stands for any text. With none, all that are on by default.
    pub select: Vec<String>,
    /// Rule ids, each for all tools or for those that match.
    pub ignore: Vec<(String, Option<String>)>,
    pub max_tokens: Option<usize>,
    pub max_tool_tokens: Option<usize>,
    /// Leaves every token count at 0, which spares the tokenizer's time and memory.
    pub skips_tokens: bool,
}
