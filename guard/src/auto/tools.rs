//! Rules from an MCP server's tool list.

use serde_json::Value;

use super::draft::{DISPLACES, Draft, inline, string};
use super::effect::Effect;
use super::kinds::{Kind, PATH, Target, names_a_part};
use super::server::{Server, keys_in_answer, rule};
use super::tool::{Argument, Tool};
use crate::words::{self, Class};

pub fn for_tools(definitions: &[Value]) -> String {
    let (server, mut draft) = (Server::of(definitions), Draft::new("the server's tool list"));
    for (tool, effect) in &server.tools {
        if !matches!(effect, Effect::Read(..) | Effect::Unknown(_)) {
            refuse_displacing(&mut draft, tool);
        }
        let written = match effect {
            Effect::Read(risky, sign) => {
                rule(&mut draft, tool, &format!("A read: {sign}."))
                    .without(risky)
                    .list("shows", &server.shown_by(tool));
                Ok(())
            }
            Effect::Create(risky) => server.create(&mut draft, tool, risky, None),
            Effect::Write(risky, reason) => {
                server.create(&mut draft, tool, risky, Some(reason)).or_else(|reason| {
                    match server.kinds.target(tool) {
                        Some(target) if !target.is_whole || tool.verb == Some(words::Verb::Change) => {
                            server.change(&mut draft, tool, &Effect::Change)
                        }
                        _ => Err(reason),
                    }
                })
            }
            Effect::Change | Effect::Move | Effect::Delete => server.change(&mut draft, tool, effect),
            Effect::Unknown(reason) => Err(reason.clone()),
        };
        if let Err(reason) = written {
            rule(&mut draft, tool, "Unsure. To allow it, replace `refuse` with what it `requires`.")
                .text("refuse", &reason);
        }
    }
    server.write_recipes(&mut draft);
    draft.finish()
}

fn refuse_displacing(draft: &mut Draft, tool: &Tool<'_>) {
    let is_switch = |argument: &&Argument<'_>| argument.is_type("boolean") && words::displaces(argument.name);
    for switch in tool.arguments.iter().filter(is_switch) {
        rule(draft, tool, &format!("With `{}` it changes more than it names.", switch.name))
            .raw(&format!("when.{}", string(&switch.way)), "{ matches = '(?i)^(t|y|on|1)' }")
            .text("refuse", DISPLACES);
    }
}

/// Lets through only the tools that read, and REST requests that read.
pub fn read_only(definitions: &[Value]) -> String {
    let mut draft = Draft::new("the upstream's tools and methods");
    super::rest::reads(&mut draft);
    for (tool, effect) in &Server::of(definitions).tools {
        if let Effect::Read(risky, sign) = effect {
            rule(&mut draft, tool, &format!("A read: {sign}.")).without(risky);
        }
    }
    draft
        .rule("All else may change something.")
        .text("tool", "*")
        .text("request", "* /**")
        .text("refuse", "it allows only reads");
    draft.finish()
}

impl Server<'_> {
    fn shown_by(&self, tool: &Tool<'_>) -> Vec<String> {
        let noun: Vec<_> =
            tool.noun.iter().filter(|word| !words::is(Class::Listing, word)).cloned().collect();
        let kind = self.kinds.get(&noun).filter(|kind| !kind.is_named_by_caller());
        let of_kind = kind.map(|kind| {
            format!(
                "{}/{{{}}}",
                kind.place(tool, kind.main_field()),
                keys_in_answer(&kind.noun, kind.main_field())
            )
        });
        of_kind.into_iter().chain(["id/{result|unique or text|unique}".into()]).collect()
    }

    /// An error is why the tool is refused.
    fn change(&self, draft: &mut Draft, tool: &Tool<'_>, effect: &Effect) -> Result<(), String> {
        let target =
            self.kinds.target(tool).ok_or("it may change something, and no argument clearly says what")?;
        let (kind, key) = (self.kinds.get(&target.kind), target.key.each());
        let own = kind.map(|kind| format!("{}/{{{key}}}", kind.place(tool, &target.field)));
        let names: Vec<_> = own.iter().cloned().chain([format!("id/{{{key}}}")]).collect();
        let is_about_part = target.field == PATH && names_a_part(tool);
        let renames = |argument: &&Argument<'_>| {
            is_new_name(argument, &target) && (!is_about_part || words::is_file(argument.name))
        };
        let new_name = tool.arguments.iter().find(renames);
        // Any other thing that it names may be changed too, unless a create takes it as well, as a container or an assignee.
        let is_second_target = |argument: &&Argument<'_>| {
            let names_the_kind = words::stems(argument.name).split_last().is_some_and(|(_, owner)| {
                target.kind.ends_with(owner) || (owner == ["parent"] && argument.is_required)
            });
            let is_attribute = !argument.is_required && words::starts_with(Class::Attribute, argument.name);
            let is_known = (kind.is_some_and(|kind| kind.made_with.contains(argument.name)) || is_attribute)
                && !names_the_kind;
            let is_list_of_things = argument.is_type("array")
                && argument.is_numeric()
                && words::stems(argument.name)
                    .last()
                    .is_some_and(|last| target.kind.last().is_some_and(|noun| last.ends_with(noun)));
            let is_file = argument.is_required && words::is_file(argument.name) && target.field == "path";
            (words::is_key(argument.name) || is_file || is_list_of_things)
                && argument.way != target.key.way
                && !is_known
                && new_name.is_none_or(|new| new.way != argument.way)
        };
        let others: Vec<_> = tool
            .arguments
            .iter()
            .filter(is_second_target)
            .map(|argument| self.names_of(tool, argument))
            .collect();
        let what = format!(
            "the {} that `{}` names",
            kind.map_or("thing".into(), |kind| kind.noun.join(" ")),
            target.key.name
        );
        if let (Some(new), Some(kind), Some(own)) = (new_name, kind, &own) {
            let look = self.look_for(tool, kind, &new.way).filter(|_| kind.is_named_by_caller());
            let renaming = rule(draft, tool, &format!("Renames {what}."))
                .raw(&format!("when.{}", string(&new.way)), "{ present = true }");
            let moves = inline(&[
                ("from", string(own)),
                ("to", string(&format!("{}/{{{}}}", kind.place(tool, &target.field), new.way))),
            ]);
            match look {
                Some((key, look)) => {
                    renaming.things("requires", &others).raw("moves", &moves).raw(key, &look)
                }
                None => renaming.text("refuse", "no read shows whether the new name is free"),
            };
        } else if matches!(effect, Effect::Move)
            && kind.is_some_and(Kind::is_named_by_caller)
            && !is_about_part
        {
            return Err("it may rename something, and no argument clearly says to what".into());
        }
        if (matches!(effect, Effect::Delete) && target.is_whole) || (tool.may_delete() && others.is_empty()) {
            let comment =
                if tool.verb.is_some() { format!("Deletes {what}.") } else { format!("May delete {what}.") };
            rule(draft, tool, &comment).things("releases", &[names]).things("requires", &others);
        } else {
            rule(draft, tool, &format!("Changes {what}."))
                .things("requires", &[vec![names], others].concat());
        }
        Ok(())
    }

    /// The names of the thing whose key an argument holds, by what the argument is called.
    pub(super) fn names_of(&self, tool: &Tool<'_>, argument: &Argument<'_>) -> Vec<String> {
        let (stems, key) = (words::stems(argument.name), argument.given());
        let (field, owner) = stems
            .split_last()
            .filter(|(_, owner)| !owner.is_empty())
            .map_or(("id", &stems[..]), |(field, owner)| (field, owner));
        let known = self
            .kind_named(owner, tool)
            .filter(|kind| kind.main_field() == field || kind.fields.contains(field));
        let place = known.map_or(owner.join("-"), |kind| kind.place(tool, field));
        vec![format!("{place}/{{{key}}}"), format!("id/{{{key}}}")]
    }

    /// `parent_task` is a task, and a bare `parent` of the tool's own kind.
    pub(super) fn kind_named(&self, owner: &[String], tool: &Tool<'_>) -> Option<&Kind> {
        let mut endings = (0..owner.len()).filter_map(|start| self.kinds.get(&owner[start..]));
        let own = || self.kinds.made_by(tool).or_else(|| self.kinds.get(&self.kinds.target(tool)?.kind));
        endings.next().or_else(|| own().filter(|_| owner == ["parent"]))
    }
}

/// Whether an argument gives another name to a thing that the tool finds by its name.
fn is_new_name(argument: &Argument<'_>, target: &Target<'_>) -> bool {
    let stems = words::stems(argument.name);
    let is_same_field = |last: &String| {
        stems.len() == 1 || words::is(Class::Name, last) || words::stems(target.key.name).last() == Some(last)
    };
    matches!(&*target.field, "name" | "path")
        && argument.is_plain()
        && words::starts_with(Class::Destination, argument.name)
        && stems.last().is_some_and(is_same_field)
}
