//! Rules from an MCP server's tool list.

use serde_json::Value;

use super::draft::{Draft, inline, step, string};
use super::effect::Effect;
use super::kinds::{Kind, Kinds, Target};
use super::tool::{Argument, Tool};
use super::words::{self, Verb};
use crate::action::fold;

/// Stands in a resource's name for an optional argument that was left out.
const DEFAULT_PLACE: &str = "(default)";

pub fn for_tools(definitions: &[Value]) -> String {
    let tools = with_effects(definitions);
    let kinds = Kinds::of(&tools);
    let mut draft = Draft::new("the server's tool list");
    let mut deletes = Vec::new();
    for (tool, effect) in &tools {
        match effect {
            Effect::Read(risky, sign) => read(&mut draft, tool, risky, sign),
            Effect::Create(risky) => create(&mut draft, tool, risky, &kinds),
            Effect::Unknown(reason) => refuse(&mut draft, tool, reason),
            Effect::Change | Effect::Delete => {
                match kinds.target(tool).and_then(|target| Some((kinds.get(&target.kind)?, target))) {
                    Some((kind, target)) => {
                        let is_delete = matches!(effect, Effect::Delete) && target.is_whole;
                        change(&mut draft, tool, &target, kind, is_delete);
                        deletes.extend(is_delete.then_some((tool, target, kind)));
                    }
                    None => {
                        refuse(&mut draft, tool, "it may change something, and no argument clearly says what")
                    }
                }
            }
        }
    }
    for (tool, target, kind) in deletes {
        recipe(&mut draft, tool, &target, kind, &tools);
    }
    draft.finish()
}

/// Lets through only the tools that read, and REST requests that read.
pub fn read_only(definitions: &[Value]) -> String {
    let mut draft = Draft::new("the upstream's tools and methods");
    super::conventions::reads(&mut draft);
    for (tool, effect) in with_effects(definitions) {
        if let Effect::Read(risky, sign) = effect {
            read(&mut draft, &tool, &risky, sign);
        }
    }
    draft
        .rule("All else may change something.")
        .text("tool", "*")
        .text("request", "* /**")
        .text("refuse", "it allows only reads");
    draft.finish()
}

fn with_effects(definitions: &[Value]) -> Vec<(Tool<'_>, Effect)> {
    let tools = definitions.iter().filter_map(Tool::read);
    tools.map(|tool| (tool.effect(), tool)).map(|(effect, tool)| (tool, effect)).collect()
}

fn read(draft: &mut Draft, tool: &Tool<'_>, risky: &[String], sign: &str) {
    draft.rule(&format!("A read: {sign}.")).text("tool", tool.name).without(risky);
}

fn refuse(draft: &mut Draft, tool: &Tool<'_>, reason: &str) {
    draft
        .rule("Unsure. To allow it, replace `refuse` with what it `requires`.")
        .text("tool", tool.name)
        .text("refuse", reason);
}

fn create(draft: &mut Draft, tool: &Tool<'_>, risky: &[String], kinds: &Kinds) {
    let may_find_existing = tool.hint("idempotentHint") == Some(true)
        || tool.words.iter().any(|word| word == "fork")
        || tool.says(&[
            "return the existing",
            "returns the existing",
            "existing one",
            "idempotent",
            "silently",
            "ensure a",
            "ensure the",
            "if not exist",
            "get or create",
        ]);
    let kind = if may_find_existing || tool.noun.is_empty() { None } else { kinds.get(&tool.noun) };
    let noun = tool.noun.join(" ");
    let comment = match kind {
        Some(kind) => {
            format!("Creates one {noun} or more; the answer's own {} proves it.", kind.main_field())
        }
        None => "A create that may also answer with something that existed, so it grants nothing.".to_owned(),
    };
    draft.rule(&comment).text("tool", tool.name);
    // A key that the agent chose may name something that exists, and would come back in the answer.
    let own_keys = kind
        .map(Kind::main_field)
        .into_iter()
        .flat_map(|field| [field.to_owned(), format!("{}_{field}", tool.noun.join("_"))]);
    let is_spelled_otherwise = |way: &String| {
        tool.arguments.iter().any(|argument| argument.way != *way && fold(&argument.way).eq(fold(way)))
    };
    let own_keys = own_keys.map(|key| format!("args{}", step(&key))).filter(|way| !is_spelled_otherwise(way));
    draft.without(&risky.iter().cloned().chain(own_keys).collect::<Vec<_>>());
    if let Some(kind) = kind {
        let resource = |field: &str| {
            format!("{}/{{{}}}", place(tool, &tool.noun, kind, field), own_key(tool, field).join(" or "))
        };
        let aliases: Vec<_> = kind
            .fields
            .iter()
            .filter(|field| *field != kind.main_field())
            .map(|field| resource(field))
            .collect();
        draft.list("grants", &[resource(kind.main_field())]).list("aliases", &aliases);
    }
    let is_name = |argument: &&Argument<'_>| match &words::stems(argument.name)[..] {
        [only] if tool.noun.last() == Some(only) => argument.is_type("string") && !words::is_record(only),
        [.., last] if !matches!(&**last, "name" | "title" | "summary" | "subject" | "username") => false,
        [owner @ .., _] => tool.noun.ends_with(owner),
        [] => false,
    };
    if let Some(name) = tool
        .arguments
        .iter()
        .filter(is_name)
        .max_by_key(|argument| (argument.is_required, argument.name.ends_with("name")))
    {
        draft.text("name", &format!("{{{}}}", name.way));
    }
}

/// Where an answer has the new thing's own key, the most exact first. Keys of other things lie elsewhere.
fn own_key(tool: &Tool<'_>, field: &str) -> Vec<String> {
    let (snake, last) = (tool.noun.join("_"), tool.noun.last().map_or("", String::as_str));
    let capitalised: String =
        field.chars().take(1).flat_map(char::to_uppercase).chain(field.chars().skip(1)).collect();
    let is_echo = |key: &str| tool.arguments.iter().any(|argument| argument.name == key);
    let named =
        [format!("{snake}_{field}"), format!("{last}{capitalised}")].into_iter().filter(|key| !is_echo(key));
    let mut ways: Vec<_> = named.map(|key| format!("result{}", step(&key))).collect();
    let nested = format!("result{}.{field}", step(&snake));
    let own = format!("result.{field}");
    ways.extend(if is_echo(&snake) { [own, nested] } else { [nested, own] });
    ways.extend((!is_echo("data")).then(|| format!("result.data.{field}")));
    if let Some(list) = tool.arguments.iter().find(|argument| {
        argument.is_type("array") && words::stems(argument.name).last().is_some_and(|stem| stem == last)
    }) {
        ways.extend([format!("result{}[*].{field}", step(list.name)), format!("result[*].{field}")]);
    }
    ways
}

/// A resource's name up to its key.
fn place(tool: &Tool<'_>, noun: &[String], kind: &Kind, field: &str) -> String {
    let segment = |name: &String| match tool.arguments.iter().find(|argument| argument.name == name) {
        Some(argument) if argument.is_required => format!("/{{{}}}", argument.way),
        Some(argument) => format!("/{{{} or '{DEFAULT_PLACE}'}}", argument.way),
        None => format!("/{DEFAULT_PLACE}"),
    };
    kind.label(noun, field) + &kind.scope.iter().map(segment).collect::<String>()
}

fn change(draft: &mut Draft, tool: &Tool<'_>, target: &Target<'_>, kind: &Kind, is_delete: bool) {
    let resource = format!("{}/{{{}}}", place(tool, &target.kind, kind, &target.field), target.key.each());
    // Any other thing that it names may be changed too, unless a create takes it as well, as a container or an assignee.
    let is_second_target = |argument: &&Argument<'_>| {
        let names_the_kind =
            words::stems(argument.name).split_last().is_some_and(|(_, owner)| target.kind.ends_with(owner));
        let is_attribute = !argument.is_required && words::is_attribute(argument.name);
        let is_known = (kind.made_with.contains(argument.name) || is_attribute) && !names_the_kind;
        words::is_key(argument.name) && argument.way != target.key.way && !is_known
    };
    let others = tool.arguments.iter().filter(is_second_target).map(|argument| {
        let stems = words::stems(argument.name);
        let owner =
            stems.split_last().map(|(_, owner)| owner).filter(|owner| !owner.is_empty()).unwrap_or(&stems);
        format!("{}/{{{}{}}}", owner.join("-"), argument.each(), if argument.is_required { "" } else { "?" })
    });
    let what = format!("the {} that `{}` names", target.kind.join(" "), target.key.name);
    draft.rule(&format!("{} {what}.", if is_delete { "Deletes" } else { "Changes" })).text("tool", tool.name);
    draft.list("requires", &std::iter::once(resource.clone()).chain(others).collect::<Vec<_>>());
    if is_delete {
        draft.list("releases", &[resource]);
    }
}

fn recipe(
    draft: &mut Draft,
    delete: &Tool<'_>,
    target: &Target<'_>,
    kind: &Kind,
    tools: &[(Tool<'_>, Effect)],
) {
    let places: Vec<_> = kind
        .scope
        .iter()
        .filter_map(|name| delete.arguments.iter().find(|argument| argument.name == name))
        .collect();
    let is_filled = |argument: &Argument<'_>| {
        argument.way == target.key.way || kind.scope.iter().any(|name| name == argument.name)
    };
    if target.key.parent.is_some()
        || target.field != kind.main_field()
        || delete.arguments.iter().any(|argument| argument.is_required && !is_filled(argument))
    {
        return;
    }
    let label = kind.label(&target.kind, &target.field);
    // The first recipe that fits is used, so the one that leaves out optional arguments comes first.
    let has_optional = places.iter().any(|place| !place.is_required);
    for uses_defaults in [true, false].into_iter().filter(|uses_defaults| has_optional || !uses_defaults) {
        let (mut resource, mut arguments) = (label.clone(), Vec::new());
        for (at, argument) in places.iter().copied().chain([target.key]).enumerate() {
            if uses_defaults && at < places.len() && !argument.is_required {
                resource += &format!("/{DEFAULT_PLACE}");
                continue;
            }
            let capture = if at == places.len() { "key".to_owned() } else { format!("place{}", at + 1) };
            let value =
                string(&format!("{{path.{capture}{}}}", if argument.is_numeric() { "|number" } else { "" }));
            resource += &format!("/{{{capture}}}");
            arguments
                .push((argument.name, if argument.is_type("array") { format!("[{value}]") } else { value }));
        }
        draft.table("sweep", &format!("How `onrecord sweep` removes a {label}.")).text("resource", &resource);
        draft.raw("delete", &inline(&[("tool", string(delete.name)), ("arguments", inline(&arguments))]));
    }
    let is_listing = |(tool, effect): &&(Tool<'_>, Effect)| {
        let is_plain_read = matches!(effect, Effect::Read(..))
            && tool.verb == Some(Verb::Read)
            && !tool.arguments.iter().any(|argument| argument.is_required);
        is_plain_read && tool.noun == target.kind && tool.words.iter().any(|word| word == "list")
    };
    if places.is_empty()
        && let Some((list, _)) = tools.iter().find(is_listing)
    {
        let plural = list.words.last().map_or("items", String::as_str);
        draft.raw("list", &super::conventions::listing(("tool", list.name), &label, plural, &target.field));
    }
}
