//! A thing's own key, as opposed to those of the things that it mentions.

use onrecord_wire::Json;

use super::prose;
use crate::words::{self, Class};

/// How many envelopes may lie around a thing.
const MAX_ENVELOPES: usize = 4;

/// The key of a kind of thing.
#[derive(Clone, Debug)]
pub(crate) struct Sought {
    /// In the singular. Empty where the kind is not known.
    noun: Vec<String>,
    /// Without one, the likeliest that the thing has.
    field: Option<Vec<String>>,
}

impl Sought {
    /// `page`, or `page.slug`.
    pub(crate) fn new(text: &str) -> Self {
        let (noun, field) = text.split_once('.').map_or((text, None), |(noun, field)| (noun, Some(field)));
        Self { noun: words::stems(noun), field: field.map(words::stems) }
    }

    /// One for each thing. A string is read as prose.
    pub(crate) fn keys(&self, json: Json<'_>) -> Vec<String> {
        let Some(text) = json.string() else {
            return self.things(json).into_iter().flat_map(|thing| self.keys_of(thing)).collect();
        };
        match (prose::embedded_json(&text), &self.field) {
            (Some(json), _) => self.keys(json),
            (None, Some(field)) => prose::keys(&text, &self.noun, field.last().map_or("id", String::as_str)),
            (None, None) => prose::keys(&text, &self.noun, "id"),
        }
    }

    /// The objects that have such a key, without their envelopes.
    pub(crate) fn things<'a>(&self, json: Json<'a>) -> Vec<Json<'a>> {
        let by_any_key = Self { noun: self.noun.clone(), field: None }.unwrap(json, MAX_ENVELOPES);
        if by_any_key.is_empty() && self.field.is_some() {
            self.unwrap(json, MAX_ENVELOPES)
        } else {
            by_any_key
        }
    }

    /// Whether a field's name says that it has this kind's key: `id`, `page_id`, `pageUid`.
    pub(crate) fn is_key_field(&self, name: &str) -> bool {
        words::is_key(name) && self.is_own_field(name)
    }

    /// Whether a field is the thing's own, by what stands before its last word.
    pub(crate) fn is_own_field(&self, name: &str) -> bool {
        words::stems(name).split_last().is_some_and(|(_, owner)| owner.is_empty() || self.is_noun(owner))
    }

    pub(crate) fn is_noun(&self, stems: &[String]) -> bool {
        let ends_alike = self.noun.iter().rev().zip(stems.iter().rev()).all(|(a, b)| words::are_alike(a, b));
        ends_alike && !stems.is_empty() && stems.len() <= self.noun.len()
    }

    fn unwrap<'a>(&self, json: Json<'a>, depth: usize) -> Vec<Json<'a>> {
        let Some(depth) = depth.checked_sub(1) else { return Vec::new() };
        if json.is_array() {
            return json
                .items()
                .flat_map(|item| self.unwrap(item, depth + usize::from(item.is_object())))
                .collect();
        }
        let inside = |is_wanted: &dyn Fn(&[String]) -> bool| -> Option<Vec<_>> {
            let wrappers = json.members().filter(|(_, value)| value.is_object() || value.is_array());
            let wanted = wrappers.filter(|(name, _)| is_wanted(&words::stems(name)));
            wanted.map(|(_, value)| self.unwrap(value, depth)).find(|things| !things.is_empty())
        };
        let is_wrapper = |stems: &[String]| {
            stems.split_last().is_some_and(|(last, before)| {
                words::is(Class::Envelope, last)
                    || (words::any(Class::Envelope, before) && self.is_noun(&stems[before.len()..]))
            })
        };
        let has_key = || !self.keys_of(json).is_empty();
        inside(&|stems| self.is_noun(stems))
            .or_else(|| has_key().then(|| vec![json]))
            .or_else(|| inside(&is_wrapper))
            .unwrap_or_default()
    }

    /// One key, unless the field holds a list of them.
    pub(crate) fn keys_of(&self, thing: Json<'_>) -> Vec<String> {
        let members: Vec<_> = thing.members().map(|(name, value)| (words::stems(&name), value)).collect();
        let under = |field: &[String]| {
            let owned_by = |is_owner: &dyn Fn(&[String]) -> bool| {
                let fields =
                    members.iter().filter(|(stems, _)| stems.strip_suffix(field).is_some_and(is_owner));
                fields.map(|(_, value)| scalars(*value)).find(|keys| !keys.is_empty())
            };
            owned_by(&<[String]>::is_empty).or_else(|| {
                owned_by(&|owner| {
                    self.is_noun(owner)
                        || (!owner.is_empty() && owner.iter().all(|word| words::is(Class::Envelope, word)))
                })
            })
        };
        let likeliest = || words::all(Class::Key).iter().find_map(|field| under(std::slice::from_ref(field)));
        // A name that is a number would pass for another thing's id.
        let name =
            || under(&["name".into()]).filter(|names| names.iter().all(|name| name.parse::<f64>().is_err()));
        match self.field.as_deref() {
            None => likeliest().or_else(name),
            Some(field) => under(field),
        }
        .unwrap_or_default()
    }
}

/// The text of a string or number.
pub(crate) fn scalar(json: Json<'_>) -> Option<String> {
    let text = json.string().map(Into::into).or_else(|| json.is_number().then(|| json.raw().to_owned()));
    text.filter(|text: &String| !text.is_empty())
}

fn scalars(json: Json<'_>) -> Vec<String> {
    std::iter::once(json).chain(json.items()).filter_map(scalar).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_things_own_key_is_found() {
        for (sought, answer, keys) in [
            ("page", json!({"parent": {"id": 1}, "id": 2, "copied_from_id": 3}), &["2"][..]),
            ("page", json!({"id": "request-1", "page": {"id": 2}}), &["2"]),
            ("page", json!({"data": {"parent": {"gid": 1}, "gid": 2}}), &["2"]),
            ("run", json!({"run": {"info": {"experiment_id": "1", "run_id": "a"}}}), &["a"]),
            ("index", json!({"taskUid": 1, "indexUid": "films"}), &["films"]),
            ("issue.number", json!({"id": 9, "number": 2}), &["2"]),
            ("page", json!({"count": 2, "results": [{"id": 1}, {"id": 2}]}), &["1", "2"]),
            ("row", json!({"insertedIds": [4, 5]}), &["4", "5"]),
            ("page", json!({"ok": true, "watchers": [{"id": 7}], "owner": {"id": 1}}), &[]),
            ("page", json!({"name": "1"}), &[]),
            ("task", json!("Created task 'Pay 3 bills' in project ID 4 (ID: 17)."), &["17"]),
            ("task", json!("Task #8 was added to list #2"), &["8"]),
            ("task", json!("Done:\n```json\n{\"id\": 5}\n```"), &["5"]),
            ("task", json!("Saved as 507f1f77bcf86cd799439011"), &["507f1f77bcf86cd799439011"]),
            ("task", json!("To do:\n  TASK-1 - Mend 2 doors\n  Task SHOP-4.1"), &["TASK-1", "SHOP-4.1"]),
            ("task", json!("Task 6\n- [ ] Agreed"), &["6"]),
            ("task", json!("An id is required"), &[]),
        ] {
            assert_eq!(Sought::new(sought).keys(Json::parse(&answer.to_string()).unwrap()), keys, "{answer}");
        }
    }
}
