//! Rules for the tools that make things.

use super::draft::{Draft, inline, step, string, strings};
use super::kinds::{Kind, NAME, PATH, name_in, path_in};
use super::rest::created_at;
use super::server::{Server, keys_in_answer, rule};
use super::tool::{Argument, Tool};
use crate::action::fold;
use crate::words::{self, Class};

impl Server<'_> {
    /// With `if_blind` it may overwrite, and that is the error where no read can show what.
    pub(super) fn create(
        &self,
        draft: &mut Draft,
        tool: &Tool<'_>,
        risky: &[String],
        if_blind: Option<&str>,
    ) -> Result<(), String> {
        let noun = tool.noun.join(" ");
        let kind = self.kinds.made_by(tool).filter(|kind| !kind.noun.is_empty());
        let required = self.required_to_create(tool)?;
        let Some(kind) = kind else {
            if_blind.map_or(Ok(()), Err)?;
            rule(draft, tool, "Creates something of no known kind, so it grants nothing.")
                .without(risky)
                .things("requires", &required);
            return Ok(());
        };
        let (field, title) = (kind.main_field(), title_in(tool));
        let place = kind.place(tool, field);
        let chosen = match field {
            NAME => name_in(tool, &kind.noun),
            _ if kind.is_named_by_caller() => path_in(tool),
            _ => tool.arguments.iter().find(|argument| {
                argument.is_required && (tool.is_own_id(argument) || argument.name == field)
            }),
        };
        let look = chosen.and_then(|chosen| Some((chosen, self.look_for(tool, kind, &chosen.each())?)));
        let comment = format!("Creates one {noun} or more.");
        if let Some((chosen, (key, look))) = look {
            let evidence = if key == "probe" { "seen-absent" } else { "listed-before" };
            rule(draft, tool, &comment)
                .without(risky)
                .things("requires", &required)
                .list("grants", &[format!("{place}/{{{}}}", chosen.each())]);
            draft
                .raw("evidence", &strings(&[evidence.into()]))
                .raw(key, &look)
                .text("name", &format!("{{{}|match('[^/]*$')}}", title.unwrap_or(chosen).each()));
            return Ok(());
        }
        if_blind.map_or(Ok(()), Err)?;

        // A key that the agent chose may name something that exists, and would come back in the answer.
        let is_spelled_otherwise = |way: &String| {
            tool.arguments.iter().any(|argument| argument.way != *way && fold(&argument.way).eq(fold(way)))
        };
        let own_keys = [field.to_owned(), format!("{}_{field}", tool.noun.join("_"))]
            .map(|key| format!("args{}", step(&key)));
        let own_keys =
            own_keys.into_iter().filter(|way| !is_spelled_otherwise(way) && !kind.is_named_by_caller());
        let key =
            |field: &str| format!("{}/{{{}}}", kind.place(tool, field), keys_in_answer(&tool.noun, field));
        let is_addition = words::ends_in(Class::Addition, &noun) && !kind.fields.contains(NAME);
        let mut names = names_in(tool);
        names.retain(|name| !(is_addition && words::ends_in(Class::Heading, name.name)));
        let listing = self.listing_for(tool, kind, names);
        let is_alias = |other: &&String| {
            *other != field && (*other != NAME || (listing.is_some() && !kind.has_loose_name))
        };
        let mut aliases: Vec<_> = kind.fields.iter().filter(is_alias).map(|field| key(field)).collect();
        // What is added to a thing may be answered with that thing, whose id is no proof under another name.
        let is_parent = |argument: &Argument<'_>| {
            argument.is_required
                && words::starts_with(Class::Addition, argument.name)
                && !kind.noun.ends_with(&words::stems(argument.name)[..1])
        };
        if !tool.arguments.iter().any(is_parent) {
            aliases.push(format!(
                "id/{{{}}}",
                keys_in_answer(&tool.noun, "id").replace(" or ", "|unique or ") + "|unique"
            ));
        }
        let may_find = tool.hint("idempotentHint") == Some(true)
            || tool.words.iter().any(|word| word == "fork")
            || tool.says(Class::MayFind);
        let signs = [
            (listing.is_some(), "listed-before"),
            (!may_find, "new-id"),
            (may_find && listing.is_none(), "created-status"),
        ];
        let evidence: Vec<_> =
            signs.into_iter().filter(|(applies, _)| *applies).map(|(_, sign)| sign.to_owned()).collect();
        rule(draft, tool, &comment)
            .without(&risky.iter().cloned().chain(own_keys).collect::<Vec<_>>())
            .things("requires", &required);
        draft
            .list("grants", &[key(field)])
            .list("aliases", &aliases)
            .raw("evidence", &strings(&evidence))
            .text("stamp", &created_at(&noun));
        listing.iter().for_each(|listing| _ = draft.raw("listing", listing));
        title.iter().for_each(|title| _ = draft.text("name", &format!("{{{}}}", title.way)));
        Ok(())
    }

    /// The things that it names, unless what it makes only adds to them.
    fn required_to_create(&self, tool: &Tool<'_>) -> Result<Vec<Vec<String>>, String> {
        let noun = tool.noun.join("_");
        let is_lever = words::ends_in(Class::Lever, &noun);
        let is_needed = |argument: &&Argument<'_>| {
            let stems = words::stems(argument.name);
            let owner = &stems[..stems.len().saturating_sub(1)];
            let is_attribute = words::any(Class::Attribute, owner) || words::any(Class::Ambient, owner);
            // Where no tool makes or changes such things, nobody could have one.
            let is_ownable = self.kind_named(owner, tool).is_some() || words::any(Class::Document, owner);
            let is_key = words::is_key(argument.name)
                && !owner.is_empty()
                && !tool.is_own_id(argument)
                && !words::any(Class::Incidental, owner);
            is_key
                && if is_lever {
                    !is_attribute || words::any(Class::Container, owner)
                } else {
                    is_ownable && !is_attribute
                }
        };
        let needed =
            tool.arguments.iter().filter(is_needed).filter(|_| !words::ends_in(Class::Addition, &noun));
        let needed: Vec<_> = needed.collect();
        if is_lever && !needed.iter().any(|argument| argument.is_required) {
            return Err("what it makes changes something that exists".into());
        }
        Ok(needed.into_iter().map(|argument| self.names_of(tool, argument)).collect())
    }

    /// The rule's key and value for a read that shows whether the key in this expression is taken. No listing shows
    /// all paths.
    pub(super) fn look_for(&self, tool: &Tool<'_>, kind: &Kind, key: &str) -> Option<(&'static str, String)> {
        let probe = self.reading(kind, key, &|argument| same_argument(tool, argument));
        probe.map(|probe| ("probe", inline(&probe))).or_else(|| {
            Some(("listing", self.listing_for(tool, kind, Vec::new()).filter(|_| kind.main_field() != PATH)?))
        })
    }

    fn listing_for(&self, tool: &Tool<'_>, kind: &Kind, names: Vec<&Argument<'_>>) -> Option<String> {
        let (_, mut listing) = self.listing(kind, &|argument| same_argument(tool, argument))?;
        let finds = format!(
            "{}/{{{}}}",
            kind.place(tool, kind.main_field()),
            keys_in_answer(&kind.noun, kind.main_field())
        );
        let field = |argument: &&Argument<'_>| {
            format!(
                "{{{}}}",
                keys_in_answer(&kind.noun, words::stems(argument.name).last().map_or("", String::as_str))
            )
        };
        let wanted: Vec<_> = names.iter().map(|argument| format!("{{{}}}", argument.way)).collect();
        listing.extend([
            ("finds", string(&finds)),
            ("name", strings(&names.iter().map(field).collect::<Vec<_>>())),
            ("wanted", strings(&wanted)),
        ]);
        Some(inline(&listing))
    }
}

/// The value for a read's argument that the tool has under the same name.
fn same_argument(tool: &Tool<'_>, argument: &Argument<'_>) -> Option<String> {
    let own = tool.argument(argument.name).filter(|own| own.parent.is_none() && !own.is_type("array"))?;
    match own.is_required {
        true => Some(own.way.clone()),
        false => (!argument.is_required && !argument.is_numeric()).then(|| format!("{} or none", own.way)),
    }
}

/// The arguments by which the server may take the new thing for one that it has. In another language that may be
/// any, so it is the one that is required.
fn names_in<'a>(tool: &'a Tool<'a>) -> Vec<&'a Argument<'a>> {
    let is_name = |argument: &&Argument<'_>| {
        words::stems(argument.name)
            .split_last()
            .is_some_and(|(last, owner)| words::is(Class::Name, last) && tool.noun.ends_with(owner))
    };
    let is_text = |argument: &&Argument<'_>| {
        argument.is_plain() && !argument.is_type("array") && !argument.is_numeric()
    };
    let only_required = |argument: &&Argument<'_>| tool.verb.is_none() && argument.is_required;
    tool.arguments
        .iter()
        .filter(is_text)
        .filter(|argument| is_name(argument) || only_required(argument))
        .collect()
}

fn title_in<'a>(tool: &'a Tool<'a>) -> Option<&'a Argument<'a>> {
    let is_title = |argument: &&Argument<'_>| match &words::stems(argument.name)[..] {
        [only] if tool.noun.last() == Some(only) => {
            argument.is_type("string") && !words::is(Class::Addition, only)
        }
        [owner @ .., last] => words::is(Class::Title, last) && tool.noun.ends_with(owner),
        [] => false,
    };
    tool.arguments
        .iter()
        .filter(is_title)
        .max_by_key(|argument| (argument.is_required, argument.name.ends_with("name")))
}
