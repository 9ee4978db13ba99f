//! Rules for changes to a thing, and to a part of it.

use onrecord_wire::Json;

use super::fields::{Field, Fields};
use super::guess::{Guess, Subject, Thing};
use super::known::Asked;
use super::references::Doubt;
use super::route::literal;
use crate::Outcome;
use crate::action::{Body, fold};
use crate::auto::draft::key_in;
use crate::ledger::Right;
use crate::things::{Sought, is_unique, scalar};
use crate::words::{self, Class};

impl Guess<'_> {
    /// The path ends at the thing.
    pub(super) fn change(&mut self, subject: &Subject) -> Asked<()> {
        let (length, noun, method) = (subject.length, self.route.noun(subject.length), &*self.request.method);
        let is_exact = self.right_to(&[self.route.exact(length)])?.is_some();
        let fields = self.fields(&noun);
        let shown = if subject.right.is_some() && self.has_fields() { self.thing_at(length)? } else { None };
        // A file's fields are its content.
        let is_file = is_exact
            && method != "POST"
            && (!self.has_fields() || (shown.is_some() && !self.is_named_thing(length)?));
        let mut others = if is_file { Vec::new() } else { self.others_changed(length, &fields, shown)? };
        if method == "DELETE" && !self.has_switch() {
            others.extend(if is_exact { self.in_folder(length)? } else { Vec::new() });
            self.rule(&format!("Deletes a {noun}."))
                .things("releases", std::slice::from_ref(&subject.names))
                .things("requires", &others);
            return Ok(());
        }
        if let Some((field, span)) = self.new_name(subject, shown, &fields.all).filter(|_| !is_file) {
            return self.rename(subject, field, span, &others, is_exact);
        }
        let adds = method == "POST" && is_exact && subject.right != Some(Right::LentInside);
        let child = format!(
            "{}/{{{} or location|match('([^/?#%]+)/?$')}}",
            self.route.exact(length),
            key_in("result", "", "")
        );
        let rule = self
            .rule(&format!("Changes a {noun}."))
            .things("requires", &[vec![subject.names.clone()], others].concat());
        if adds {
            rule.list("grants", &[child]).raw("evidence", r#"["created-status"]"#);
        }
        Ok(())
    }

    /// What the fields name beside the thing at `length`. Some servers go by an id in the body or the query.
    fn others_changed(&self, length: usize, fields: &Fields, shown: Option<Json<'_>>) -> Asked<Vec<Thing>> {
        let noun = self.route.noun(length);
        let is_as_before =
            |field: &Field| !field.is_list && shown.is_some_and(|thing| has_field(thing, field));
        let is_itself = |field: &Field| {
            !field.way.contains("[*]") && (field.value == self.route.text(length) || is_as_before(field))
        };
        let mut keys: Vec<_> =
            fields.own_keys(&noun).filter(|field| !is_itself(field)).map(Field::optional).collect();
        // This one also finds a key that cannot be read in one way.
        let usual = if self.request.method == "DELETE" { "query.id" } else { "body.id" };
        let is_other_spelling = |field: &Field| {
            fold(&field.way).eq(fold(usual))
                && is_itself(field)
                && (field.name == "_id" || is_as_before(field))
        };
        if !fields.all.iter().any(is_other_spelling) && !keys.contains(&format!("{usual}?")) {
            keys.push(format!("{usual}?"));
        }
        let is_addition = words::ends_in(Class::Addition, &noun);
        let is_touched = |field: &Field, kind: &str| {
            !is_as_before(field) && (!is_addition || words::ends_in(Class::Addition, kind))
        };
        let references = self.references(length - 1, &noun, Doubt::Passes, is_touched)?;
        Ok(keys.iter().map(|key| self.route.names_in(length - 1, key)).chain(references).collect())
    }

    /// `DELETE /object?tagging` deletes a part of it.
    fn has_switch(&self) -> bool {
        Json::parse(&self.request.query)
            .is_some_and(|query| query.members().any(|(_, value)| value.raw() == r#""""#))
    }

    /// What a folder shows that it holds, which would go with it.
    fn in_folder(&self, length: usize) -> Asked<Vec<Thing>> {
        let folder = if self.is_folder(length)? { self.thing_at(length)? } else { None };
        let lists =
            folder.into_iter().flat_map(Json::members).filter(|(name, _)| words::ends_in(Class::Child, name));
        let names =
            lists.flat_map(|(_, list)| list.items()).flat_map(|item| Sought::new(".name").keys_of(item));
        Ok(names.map(|name| self.route.names_in(length, &literal(&name).unwrap_or("'?'".into()))).collect())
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
        let is_open = words::any(Class::Open, &stems);
        if is_open && matches!(self.request.body, Body::Unreadable(_)) {
            return self.refuse("its body may name anything, and the guard cannot read it");
        }
        let mut required = vec![subject.names.clone()];
        let fields = self.fields(&noun);
        let others = fields
            .own_keys(&noun)
            .filter(|field| !field.name.is_empty() && (field.is_list || words::stems(&field.name).len() > 1));
        for field in others {
            // Bare ids that the caller has picked, and that no such thing has, are those of what the thing holds.
            let is_content = words::stems(&field.name).len() == 1
                && field.value.parse::<u64>().is_err()
                && !is_unique(&field.value)
                && self.known.get(&self.route.target_in(subject.length - 1, &field.value))?.outcome
                    == Outcome::Missing;
            required
                .extend((!is_content).then(|| self.route.names_in(subject.length - 1, &field.optional())));
        }
        required.extend(self.references(subject.length - 1, &noun, Doubt::Demands, |_, _| true)?);
        self.rule(&format!("Acts on a {noun}, or changes a part of it.")).things("requires", &required);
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
