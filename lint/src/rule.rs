//! What a rule is made of, and what its check is given.

use crate::finding::Sink;
use crate::schema::Node;
use crate::{Client, Event, Exchange, Family, Options, Server, ServerSize, Severity, Tool};

#[derive(Debug)]
pub struct Rule {
    /// Public interface: it never changes.
    pub id: &'static str,
    pub group: Group,
    /// A finding may have another, where `why` says so.
    pub severity: Severity,
    pub summary: &'static str,
    pub why: &'static str,
    /// Who suffers, and how.
    pub breaks: &'static str,
    /// The clients for which it matters. With none, all.
    pub(crate) families: &'static [Family],
    /// JSON: a parameter's schema, part of a tool, a tool list, or calls. `<9 characters>` stands for so much text.
    pub bad: &'static str,
    pub good: &'static str,
    pub(crate) check: Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Broken in any schema, so it runs on OpenAPI documents too.
    AnySchema,
    Broken,
    Clients,
    OptIn,
    Wording,
    Traffic,
}

#[derive(Debug)]
pub(crate) enum Check {
    Server(fn(&Context<'_>, &mut Sink)),
    /// With all of the tool's schemas.
    Tool(fn(&Tool, &[Node<'_>], &Context<'_>, &mut Sink)),
    /// Each reachable schema, or each that is not part of the output.
    Node(fn(&Node<'_>, &mut Sink)),
    Input(fn(&Node<'_>, &mut Sink)),
    /// With the tool's definition, where the run has it.
    Call(fn(&Exchange, Option<&Tool>, &mut Sink)),
    Watch(fn() -> Box<dyn Watcher>),
}

/// A rule that needs to remember what came before. What it keeps must not grow with the run.
pub(crate) trait Watcher {
    /// Before any traffic.
    fn start(&mut self, _: &Context<'_>, _: &mut Sink) {}

    fn call(&mut self, _: &Exchange, _: Option<&Tool>, _: &mut Sink) {}

    fn event(&mut self, _: &Event, _: &mut Sink) {}

    fn finish(&mut self, _: &mut Sink) {}
}

pub(crate) struct Context<'a> {
    pub(crate) server: &'a Server,
    pub(crate) clients: &'a [Client],
    pub(crate) size: &'a ServerSize,
    pub(crate) options: &'a Options,
}
