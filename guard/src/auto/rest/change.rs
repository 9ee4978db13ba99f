//! Rules for changes: to a thing, to a part of it, by a filter, and to its name.

use onrecord_wire::Json;
use percent_encoding::utf8_percent_encode;

use super::fields::Field;
use super::guess::{Guess, Subject, Thing};
use super::known::Asked;
use super::route::{Route, literal};
use crate::Outcome;
use crate::action::segments;
use crate::auto::draft::{inline, key_in, string};
use crate::ledger::Right;
use crate::template::RESERVED;
use crate::things::{Listed, is_unique, scalar};
use crate::words::{self, Class};

/// How many things one filter may pick.
const MAX_PICKED: usize = 1000;

impl Guess<'_> {
    /// The path ends at the thing.
    pub(super) fn change(&mut self, subject: &Subject) -> Asked<()> {
        let (length, noun, method) = (subject.length, self.route.noun(subject.length), &*self.request.method);
        let is_exact = self.right_to(&[self.route.exact(length)])?.is_some();
        // Some servers go by an id in the body or the query.
        let usual = if method == "DELETE" { "query.id?" } else { "body.id?" };
        let fields = self.fields(&noun);
        let is_another = |field: &&Field| {
            field.value != self.route.text(length) && field.way != usual.trim_end_matches('?')
        };
        let mut keys: Vec<_> = fields.own_keys(&noun).filter(is_another).map(Field::optional).collect();
        keys.extend((self.has_fields() || !is_exact).then(|| usual.to_owned()));
        let mut required = vec![subject.names.clone()];
        let shown = if subject.right.is_some() && self.has_fields() { self.thing_at(length)? } else { None };
        let is_as_before = |field: &Field| shown.is_some_and(|thing| has_field(thing, field));
        keys.retain(|key| {
            !fields.all.iter().any(|field| {
                field.optional() == *key
                    && !field.is_list
                    && field.value != self.route.text(length)
                    && is_as_before(field)
            })
        });
        let is_content = is_exact
            && method != "POST"
            && shown.is_some_and(|thing| {
                !thing
                    .members()
                    .any(|(_, value)| scalar(value).is_some_and(|value| value == self.route.text(length)))
            });
        if !is_content {
            required.extend(keys.iter().map(|key| self.route.names_in(length - 1, key)));
            let is_addition = words::ends_in(Class::Addition, &noun);
            let is_touched = |field: &Field, kind: &str| {
                (field.is_list || !is_as_before(field))
                    && (!is_addition || words::ends_in(Class::Addition, kind))
            };
            required.extend(self.references(length - 1, &noun, is_touched));
        }
        if method == "DELETE" {
            self.rule(&format!("Deletes a {noun}."))
                .things("releases", &required[..1])
                .things("requires", &required[1..]);
            return Ok(());
        }
        if let Some((field, span)) = self.new_name(subject, shown, &fields.all) {
            return self.rename(subject, field, span, &required[1..], is_exact);
        }
        let adds = method == "POST" && is_exact && subject.right != Some(Right::LentInside);
        let child = format!(
            "{}/{{{} or location|match('([^/?#%]+)/?$')}}",
            self.route.exact(length),
            key_in("result", "", "")
        );
        let rule = self.rule(&format!("Changes a {noun}.")).things("requires", &required);
        if adds {
            rule.list("grants", &[child]).raw("evidence", r#"["created-status"]"#);
        }
        Ok(())
    }

    /// The field that gives the thing another name, and for how many parts of the path that name stands.
    fn new_name<'f>(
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

    fn rename(
        &mut self,
        subject: &Subject,
        field: &Field,
        span: usize,
        required: &[Thing],
        is_exact: bool,
    ) -> Asked<()> {
        let (route, kept) = (self.route.clone(), subject.length - span);
        if field.value.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return self.refuse(
                "servers resolve the new name differently; write it plainly, with no slash at either end",
            );
        }
        let is_by_id = !is_exact
            && self.right_to(&[route.conventional(subject.length)])?.is_none()
            && subject.right.is_some();
        let (start, value) = if is_exact {
            (route.exact(kept), format!("{}|segments", field.way))
        } else {
            (route.conventional(kept), field.way.clone())
        };
        let target = format!(
            "GET {}/{{{}|segments}}{}",
            route.template(kept).trim_end_matches('/'),
            field.way,
            route.slash()
        );
        // What is owned by its id stays so. Its new name only has to be free.
        let from = if is_by_id {
            subject.names[0].clone()
        } else if is_exact {
            route.exact(subject.length)
        } else {
            route.conventional(subject.length)
        };
        if is_by_id {
            let name = field
                .value
                .split('/')
                .map(|part| utf8_percent_encode(part, RESERVED).to_string())
                .collect::<Vec<_>>()
                .join("/");
            if self
                .known
                .get(&format!("{}/{name}{}", route.target(kept).trim_end_matches('/'), route.slash()))?
                .outcome
                == Outcome::Succeeded
            {
                return self.refuse("something has the new name already; choose another");
            }
            self.rule("Renames a thing that is owned by its id.")
                .things("requires", &[&[subject.names.clone()], required].concat());
            return Ok(());
        }
        let moves = inline(&[("from", string(&from)), ("to", string(&format!("{start}/{{{value}}}")))]);
        let name = format!("{{{}|match('[^/]*$')}}", field.way);
        self.rule("Renames a thing, which keeps its owner.")
            .things("requires", required)
            .raw("moves", &moves)
            .text("name", &name)
            .raw("probe", &inline(&[("request", string(&target))]));
        Ok(())
    }

    /// WebDAV's MOVE and COPY.
    pub(super) fn to_destination(&mut self) -> Asked<()> {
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

    /// An action on a thing, or a change to a part of it.
    pub(super) fn act_on(&mut self, subject: &Subject) -> Asked<()> {
        let noun = self.route.noun(subject.length);
        let stems = words::stems(self.route.text(self.route.len()));
        if words::any(Class::Move, &stems)
            && subject.right.is_some()
            && self.route.text(subject.length).parse::<u64>().is_err()
            && !is_unique(self.route.text(subject.length))
        {
            return self.refuse("it may give the thing a name that is another's");
        }
        let mut required = vec![subject.names.clone()];
        let fields = self.fields(&noun);
        let others = fields
            .own_keys(&noun)
            .filter(|field| !field.name.is_empty() && (field.is_list || words::stems(&field.name).len() > 1));
        required.extend(others.map(|field| self.route.names_in(subject.length - 1, &field.optional())));
        required.extend(self.references(subject.length - 1, &noun, |_, _| true));
        self.rule(&format!("Acts on a {noun}, or changes a part of it.")).things("requires", &required);
        Ok(())
    }

    /// A change to those of a collection's things that the query picks. The same query, read, says which.
    pub(super) fn by_filter(&mut self, parent: Option<Subject>) -> Asked<()> {
        let (route, length): (Route, _) = (self.route.clone(), self.route.len());
        let noun = route.noun(length);
        let fields = self.fields(&noun);
        let has_key = |root: &str| fields.own_keys(&noun).any(|field| field.way.starts_with(root));
        let is_in_own =
            parent.is_some_and(|parent| parent.right.is_some_and(|right| right != Right::LentInside));
        if !has_key("query") && has_key("body") && is_in_own {
            return self.by_key(&route, self.request.method == "DELETE");
        }
        if !has_key("query") && !is_in_own {
            return self.refuse("its path names no single thing");
        }
        let pairs = Json::parse(&self.request.query).into_iter().flat_map(Json::members);
        let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        let query: Vec<_> = pairs
            .map(|(name, value)| format!("{}={}", encode(&name), encode(&value.string().unwrap_or_default())))
            .collect();
        let answer =
            self.known.get(format!("{}?{}", route.target(length), query.join("&")).trim_end_matches('?'))?;
        let listed = answer.result().filter(|_| answer.outcome == Outcome::Succeeded).and_then(Listed::of);
        let sought = self.guesser.key_of(&route, length);
        let key =
            |item: &Json<'_>| literal(sought.keys_of(*item).first()?).map(|key| route.names_in(length, &key));
        let whole = listed.filter(|listed| listed.is_whole(answer.total) && listed.items.len() <= MAX_PICKED);
        let Some(picked) = whole.and_then(|listed| listed.items.iter().map(key).collect::<Option<Vec<_>>>())
        else {
            return self.refuse("a read with the same query does not show all that it would change");
        };
        if picked.is_empty() {
            return self.refuse(
                "a read with the same query finds nothing, so there is no telling what it would change",
            );
        }
        let key = if self.request.method == "DELETE" { "releases" } else { "requires" };
        self.rule(&format!("Changes each {noun} that the same query finds.")).things(key, &picked);
        Ok(())
    }
}

/// Whether the thing has this very value already, as `project_id` or as the `id` of `project`.
fn has_field(thing: Json<'_>, field: &Field) -> bool {
    let stems = words::stems(&field.name);
    thing.members().any(|(name, value)| {
        let value = match stems.strip_prefix(&words::stems(&name)[..]) {
            Some([]) => Some(value),
            Some([key]) => value.get(key),
            _ => None,
        };
        value.and_then(scalar).as_ref() == Some(&field.value)
    })
}
