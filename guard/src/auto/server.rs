//! A server's tools together, and the reads among them with which the guard can look first.

use serde_json::Value;

use super::draft::{Draft, inline, key_in, string};
use super::effect::Effect;
use super::kinds::{Kind, Kinds, name_in};
use super::tool::{Argument, Tool, find_shared_nouns};
use crate::words::{self, Class};

pub(super) struct Server<'a> {
    pub(super) tools: Vec<(Tool<'a>, Effect)>,
    pub(super) kinds: Kinds,
}

/// The members of an inline table that name a tool and its arguments.
pub(super) type Call = Vec<(&'static str, String)>;

impl<'a> Server<'a> {
    pub(super) fn of(definitions: &'a [Value]) -> Self {
        let mut tools: Vec<_> = definitions.iter().filter_map(Tool::read).flat_map(Tool::by_choice).collect();
        find_shared_nouns(&mut tools);
        let tools: Vec<_> = tools
            .into_iter()
            .map(|tool| (tool.effect(), tool))
            .map(|(effect, tool)| (tool, effect))
            .collect();
        Self { kinds: Kinds::of(&tools), tools }
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = &Tool<'a>> {
        self.tools.iter().filter(|(_, effect)| matches!(effect, Effect::Read(..))).map(|(tool, _)| tool)
    }

    /// The reads that list things, each with their kind.
    pub(super) fn listings(&self) -> impl Iterator<Item = (&Tool<'a>, &Kind)> {
        self.reads().filter_map(|tool| {
            let noun: Vec<_> =
                tool.noun.iter().filter(|word| !words::is(Class::Listing, word)).cloned().collect();
            let is_many = |word: &String| {
                noun.last().is_some_and(|last| {
                    last != word && (words::singular(word) == *last || words::are_alike(last, word))
                })
            };
            let lists = words::any(Class::Listing, &tool.words)
                || (tool.words.iter().any(is_many) && !tool.words.iter().any(|word| word == "search"));
            Some((tool, self.kinds.get(&noun).filter(|_| lists)?))
        })
    }

    /// A listing of this kind. `value` gives the template for each argument that it can be given.
    pub(super) fn listing(
        &self,
        kind: &Kind,
        value: &dyn Fn(&Argument<'_>) -> Option<String>,
    ) -> Option<(&Tool<'a>, Call)> {
        let mut listings = self.listings().filter(|(_, listed)| listed.noun == kind.noun);
        let value = |argument: &Argument<'_>| value(argument).filter(|_| says_where(argument, kind));
        listings.find_map(|(tool, _)| Some((tool, call(tool, &value)?)))
    }

    /// A read of one thing of this kind, whose main key is the template `key`.
    pub(super) fn reading(
        &self,
        kind: &Kind,
        key: &str,
        place: &dyn Fn(&Argument<'_>) -> Option<String>,
    ) -> Option<Call> {
        self.reads().find_map(|tool| {
            let target = self.kinds.target(tool).filter(|target| {
                target.kind == kind.noun && target.is_whole && target.field == kind.main_field()
            });
            let own = target.map(|target| target.key).or_else(|| {
                name_in(tool, &kind.noun).filter(|_| tool.noun == kind.noun && kind.is_named_by_caller())
            })?;
            let value = |argument: &Argument<'_>| match argument.way == own.way {
                true => Some(key.to_owned()),
                false => place(argument).filter(|_| says_where(argument, kind)),
            };
            call(tool, &value).filter(|_| !own.is_type("array") && !words::any(Class::Listing, &tool.words))
        })
    }
}

/// `None` if an argument that it requires has no value. Each value is an expression.
pub(super) fn call(tool: &Tool<'_>, value: &dyn Fn(&Argument<'_>) -> Option<String>) -> Option<Call> {
    let mut arguments = Vec::from_iter(
        tool.choice.as_ref().map(|(way, choice)| (way.trim_start_matches("args."), string(choice))),
    );
    for argument in tool.arguments.iter().filter(|argument| argument.parent.is_none()) {
        let Some(value) = value(argument) else {
            if argument.is_required {
                return None;
            }
            continue;
        };
        let value = string(&format!("{{{value}{}}}", if argument.is_numeric() { "|number" } else { "" }));
        arguments.push((argument.name, if argument.is_type("array") { format!("[{value}]") } else { value }));
    }
    Some(vec![("tool", string(tool.name)), ("arguments", inline(&arguments))])
}

/// The expression for this key of each such thing in an answer, in JSON or in prose.
pub(super) fn keys_in_answer(noun: &[String], field: &str) -> String {
    let noun = noun.join("_");
    let fields: &[&str] = match field {
        "name" => &["name", "title"],
        // The answer may call it a `uuid`. A number is another key.
        "id" => &["id", "uid", "uuid", "guid", "gid"],
        _ => std::slice::from_ref(&field),
    };
    let in_json = fields.iter().map(|field| key_in("result", &noun, field));
    in_json.chain([key_in("text", &noun, field)]).collect::<Vec<_>>().join(" or ")
}

/// Starts a rule for a tool.
pub(super) fn rule<'d>(draft: &'d mut Draft, tool: &Tool<'_>, comment: &str) -> &'d mut Draft {
    draft.rule(comment).text("tool", tool.name);
    match &tool.choice {
        Some((way, choice)) => draft.text(&format!("when.{}", string(way)), choice),
        None => draft,
    }
}

/// Whether a read's argument says where to look, as opposed to narrowing or shaping its answer.
fn says_where(argument: &Argument<'_>, kind: &Kind) -> bool {
    let is_place = [Class::Scope, Class::Container, Class::Folder]
        .into_iter()
        .any(|class| words::starts_with(class, argument.name));
    argument.is_required || is_place || kind.scope.iter().any(|name| name == argument.name)
}
