//! A listing: where its items are, and whether they are all that there are.

use onrecord_wire::Json;

use crate::words::{self, Class};

/// Pages usually have a multiple of this many items, and at least two times as many.
const PAGE_STEP: usize = 5;

#[derive(Debug)]
pub struct Listed<'a> {
    /// The members that lead to the list.
    pub way: Vec<String>,
    pub items: Vec<Json<'a>>,
    answer: Json<'a>,
}

impl<'a> Listed<'a> {
    /// A list, or the first in an envelope. An object with a key of its own is a thing, whatever lists it has.
    pub fn of(answer: Json<'a>) -> Option<Self> {
        let (mut way, mut json) = (Vec::new(), answer);
        while !json.is_array() {
            if way.len() > 2 || json.members().any(|(name, _)| name == "id") {
                return None;
            }
            let is_envelope = |name: &str| words::ends_in(Class::Envelope, name);
            let is_list = |value: &Json<'_>| value.is_array() && value.items().all(|item| !item.is_number());
            let (name, inner) = (json.members().find(|(name, value)| value.is_array() && is_envelope(name)))
                .or_else(|| {
                    json.members()
                        .filter(|(_, value)| is_list(value))
                        .min_by_key(|(_, list)| std::cmp::Reverse(list.raw().len()))
                })
                .or_else(|| json.members().find(|(name, value)| value.is_object() && is_envelope(name)))?;
            way.push(name.into_owned());
            json = inner;
        }
        Some(Self { way, items: json.items().collect(), answer })
    }

    /// Whether the answer has an empty list, a total of 0, and no text that a thing with such a list would have.
    pub(crate) fn counts_none(&self) -> bool {
        let members =
            || self.answer.members().chain(self.answer.members().flat_map(|(_, value)| value.members()));
        self.items.is_empty()
            && members()
                .any(|(name, value)| words::any(Class::Total, &words::stems(&name)) && value.raw() == "0")
            && members().all(|(_, value)| value.string().is_none())
    }

    /// False at any sign of a further page. `total` is what the answer's headers say.
    pub(crate) fn is_whole(&self, total: Option<usize>) -> bool {
        let inner = self.answer.members().flat_map(|(_, value)| value.members());
        let (mut totals, mut has_more) = (Vec::from_iter(total), false);
        for (name, value) in self.answer.members().chain(inner) {
            let stems = words::stems(&name);
            has_more |= words::any(Class::More, &stems)
                && !matches!(value.raw(), "null" | "false" | "0" | "\"\"" | "\"false\"");
            if words::any(Class::Total, &stems) && !stems.iter().any(|stem| stem == "page") {
                totals.extend(value.raw().parse::<usize>().ok());
            }
        }
        let is_all =
            totals.iter().max().map_or(!is_like_a_page(self.items.len()), |total| *total <= self.items.len());
        is_all && !has_more
    }
}

pub(crate) fn is_like_a_page(count: usize) -> bool {
    count >= 2 * PAGE_STEP && count.is_multiple_of(PAGE_STEP)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_sign_of_a_further_page_counts() {
        let twenty = vec![json!({}); 20];
        for (answer, is_whole) in [
            (json!([{}]), true),
            (json!({"data": [{}], "next": null, "meta": {"total": 1}}), true),
            (json!({"results": twenty, "count": 20}), true),
            (json!(twenty), false),
            (json!({"data": [{}], "links": {"next": "/2"}}), false),
            (json!({"things": [{}], "hasMore": true}), false),
            (json!({"result": {"things": [{}], "totalCount": 2}}), false),
        ] {
            let text = answer.to_string();
            assert_eq!(Listed::of(Json::parse(&text).unwrap()).unwrap().is_whole(None), is_whole, "{answer}");
        }
    }
}
