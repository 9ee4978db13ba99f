//! Rules for requests that give a thing another name.

use onrecord_wire::Json;

use super::fields::Field;
use super::guess::{Guess, Subject, Thing};
use super::known::Asked;
use super::route::literal;
use crate::Outcome;
use crate::action::segments;
use crate::auto::draft::{inline, string};
use crate::things::scalar;
use crate::words::{self, Class};

impl Guess<'_> {
    /// The field that gives the thing another name, and for how many parts of the path that name stands.
    pub(super) fn new_name<'f>(
        &self,
        subject: &Subject,
        shown: Option<Json<'_>>,
        fields: &'f [Field],
    ) -> Option<(&'f Field, usize)> {
        let (route, length) = (&self.route, subject.length);
        let spelled = |span: usize| {
            Vec::from_iter((length - span + 1..=length).map(|length| route.text(length))).join("/")
        };
        let documented = self.guesser.key_field(route, length - 1);
        let span_of = |field: &Field| {
            let stems = words::stems(&field.name);
            let own = stems
                .split_first()
                .filter(|(first, _)| words::is(Class::Destination, first))
                .map_or(&stems[..], |(_, rest)| rest);
            if field.is_list
                || !own.last().is_none_or(|last| words::is(Class::Name, last))
                || stems.is_empty()
            {
                return None;
            }
            let is_it = |name: &str| own.is_empty() || words::stems(name) == own;
            let now: Vec<_> = shown
                .into_iter()
                .flat_map(Json::members)
                .filter(|(name, _)| is_it(name))
                .filter_map(|(_, value)| scalar(value))
                .collect();
            let span = (1..=length - route.start)
                .rev()
                .find(|span| now.iter().any(|value| value.trim_matches('/') == spelled(*span)));
            // A thing whose id is its name too keeps that id.
            let has_id = shown.is_some_and(|thing| {
                thing.members().any(|(name, value)| {
                    words::ends_in(Class::Id, &name) && scalar(value).is_some_and(|id| id == spelled(1))
                })
            });
            span.filter(|_| !has_id)
                .or((!documented.is_empty() && own == words::stems(documented)).then_some(1))
        };
        // A whole path says more than its last part.
        let renames = fields.iter().filter_map(|field| Some((field, span_of(field)?)));
        renames
            .filter(|(field, span)| field.value.trim_matches('/') != spelled(*span))
            .max_by_key(|(_, span)| *span)
    }

    pub(super) fn rename(
        &mut self,
        subject: &Subject,
        field: &Field,
        span: usize,
        required: &[Thing],
        is_exact: bool,
    ) -> Asked<()> {
        let (route, length, kept) = (self.route.clone(), subject.length, subject.length - span);
        if field.value.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return self.refuse(
                "servers resolve the new name differently; write it plainly, with no slash at either end",
            );
        }
        // What is owned by its id stays so. Its new name only has to be free.
        if !is_exact && subject.right.is_some() && self.right_to(&[route.conventional(length)])?.is_none() {
            if self.known.get(&route.target_in(kept, &field.value))?.outcome == Outcome::Succeeded {
                return self.refuse("something has the new name already; choose another");
            }
            self.rule("Renames a thing that is owned by its id.")
                .things("requires", &[std::slice::from_ref(&subject.names), required].concat());
            return Ok(());
        }
        let in_parts = format!("{}|segments", field.way);
        let (from, to) = match is_exact {
            true => (route.exact(length), format!("{}/{{{in_parts}}}", route.exact(kept))),
            false => (route.conventional(length), format!("{}/{{{}}}", route.conventional(kept), field.way)),
        };
        let rule = self.rule("Renames a thing, which keeps its owner.").things("requires", required);
        rule.raw("moves", &inline(&[("from", string(&from)), ("to", string(&to))]))
            .text("name", &format!("{{{}|match('[^/]*$')}}", field.way));
        rule.raw(
            "probe",
            &inline(&[("request", string(&format!("GET {}", route.template_in(kept, &in_parts))))]),
        );
        Ok(())
    }

    /// WebDAV's MOVE and COPY.
    pub(super) fn move_or_copy(&mut self) -> Asked<()> {
        let destination = self.request.header("destination").unwrap_or_default();
        let path = destination
            .split_once("://")
            .map_or(&*destination, |(_, rest)| &rest[rest.find('/').unwrap_or(rest.len())..]);
        let parts = segments(path, false)
            .ok()
            .filter(|parts| path.starts_with('/') && !path.contains(['?', '#']) && !parts.is_empty());
        let Some(parts) =
            parts.and_then(|parts| parts.iter().map(|part| literal(part)).collect::<Option<Vec<_>>>())
        else {
            return self.refuse("its `Destination` is no plain path");
        };
        let to: String = parts.iter().map(|part| format!("/{{{part}}}")).collect();
        let (from, probe) =
            (self.route.exact(self.route.len()), inline(&[("request", string(&format!("GET {to}")))]));
        let name = format!("{{{}}}", parts.last().map_or("''", String::as_str));
        match &*self.request.method {
            "MOVE" => self
                .rule("Moves a thing, which keeps its owner.")
                .raw("moves", &inline(&[("from", string(&from)), ("to", string(&format!("path{to}")))])),
            _ => self
                .rule("Copies a thing.")
                .list("grants", &[format!("path{to}")])
                .raw("evidence", r#"["seen-absent"]"#),
        }
        .raw("probe", &probe)
        .text("name", &name);
        Ok(())
    }
}
