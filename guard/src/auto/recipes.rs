//! How a sweep removes what tools have made.

use super::draft::{Draft, inline, key_in, string};
use super::effect::Effect;
use super::kinds::{DEFAULT_PLACE, Kind, NAME, Target};
use super::rest::created_at;
use super::server::{Server, call, keys_in_answer};
use super::tool::{Argument, Tool};
use crate::words::{self, Class};

impl Server<'_> {
    pub(super) fn write_recipes(&self, draft: &mut Draft) {
        for (tool, _) in self.tools.iter().filter(|(_, effect)| matches!(effect, Effect::Delete)) {
            let Some(target) =
                self.kinds.target(tool).filter(|target| target.is_whole && target.key.parent.is_none())
            else {
                continue;
            };
            let Some(kind) = self.kinds.get(&target.kind).filter(|kind| kind.main_field() == target.field)
            else {
                continue;
            };
            // Folders and files are of one kind, and only files are granted.
            if kind.main_field() == "path" && words::any(Class::Folder, &tool.noun) {
                continue;
            }
            // The first recipe that fits is used, so the one that leaves out optional arguments comes first.
            let has_optional =
                kind.scope.iter().any(|name| tool.argument(name).is_some_and(|place| !place.is_required));
            for uses_defaults in
                [true, false].into_iter().filter(|uses_defaults| has_optional || !uses_defaults)
            {
                self.write_recipe(draft, tool, &target, kind, uses_defaults);
            }
        }
    }

    fn write_recipe(
        &self,
        draft: &mut Draft,
        delete: &Tool<'_>,
        target: &Target<'_>,
        kind: &Kind,
        uses_defaults: bool,
    ) {
        let is_given =
            |name: &str| delete.argument(name).is_some_and(|place| place.is_required || !uses_defaults);
        let capture = |name: &str| {
            kind.scope
                .iter()
                .position(|place| place == name)
                .filter(|_| is_given(name))
                .map(|at| format!("place{}", at + 1))
        };
        let place = |argument: &Argument<'_>| capture(argument.name).map(|capture| format!("path.{capture}"));
        let with_key = |argument: &Argument<'_>| {
            if argument.way == target.key.way { Some("path.key".into()) } else { place(argument) }
        };
        let Some(removing) = call(delete, &with_key) else { return };
        let segment = |name: &String| {
            capture(name).map_or(format!("/{DEFAULT_PLACE}"), |capture| format!("/{{{capture}}}"))
        };
        let label = kind.label(&target.field);
        let resource = format!("{label}{}/{{key}}", kind.scope.iter().map(segment).collect::<String>());
        draft
            .table("sweep", &format!("How `onrecord sweep` removes a {label}."))
            .text("resource", &resource)
            .raw("delete", &inline(&removing));
        if let Some(mut check) = self.reading(kind, "path.key", &place) {
            check.push(("stamp", string(&created_at(&kind.noun.join(" ")))));
            draft.raw("check", &inline(&check));
        }
        draft.items(
            "holds",
            &self
                .listings()
                .filter_map(|(tool, held)| self.contents(kind, tool, held, &place))
                .collect::<Vec<_>>(),
        );
        if let Some((_, mut listing)) = self.listing(kind, &|_| None).filter(|_| kind.scope.is_empty()) {
            let name = format!("{{{}}}", keys_in_answer(&kind.noun, NAME));
            listing.extend([
                ("finds", string(&format!("{label}/{{{}}}", keys_in_answer(&kind.noun, &target.field)))),
                ("name", string(&name)),
            ]);
            draft.raw("list", &inline(&listing));
        }
    }

    /// A listing shows what a thing of this kind holds, if it can be narrowed to that or its items point there.
    fn contents(
        &self,
        kind: &Kind,
        listing: &Tool<'_>,
        held: &Kind,
        place: &dyn Fn(&Argument<'_>) -> Option<String>,
    ) -> Option<String> {
        let names_it = |name: &str| {
            let stems = words::stems(name);
            let owner = stems
                .split_last()
                .filter(|(last, _)| *last == kind.main_field())
                .map_or(&stems[..], |(_, owner)| owner);
            !owner.is_empty()
                && (kind.noun.ends_with(owner) || (owner == ["parent"] && held.noun == kind.noun))
                && (owner.len() < stems.len() || kind.is_named_by_caller())
        };
        if words::ends_in(Class::Attribute, &kind.noun.join("_")) {
            return None;
        }
        let container = listing.arguments.iter().find(|argument| names_it(argument.name));
        let value = |argument: &Argument<'_>| match container {
            Some(container) if argument.way == container.way => Some("path.key".into()),
            _ => place(argument),
        };
        let segment = |name: &String| {
            listing
                .argument(name)
                .and_then(value)
                .map_or(format!("/{DEFAULT_PLACE}"), |value| format!("/{{{value}}}"))
        };
        let finds = format!(
            "{}{}/{{{}}}",
            held.label(held.main_field()),
            held.scope.iter().map(segment).collect::<String>(),
            keys_in_answer(&held.noun, held.main_field())
        );
        let mut read = call(listing, &value)?;
        read.push(("finds", string(&finds)));
        if container.is_none() {
            let is_pointer =
                |name: &&String| names_it(name) && (held.noun != kind.noun || name.starts_with("parent"));
            let pointer = held.made_with.iter().find(is_pointer)?;
            read.push((
                "parent",
                string(&format!("{{{}}}", key_in("result", &held.noun.join("_"), pointer))),
            ));
        }
        Some(inline(&read))
    }
}
