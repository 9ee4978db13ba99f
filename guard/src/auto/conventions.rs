//! Rules from the shape of a REST path alone: collections and ids in turn, as in `/widgets/3/parts`.

use super::draft::{Draft, inline, is_plain, step, string};
use super::words::{is_plural, singular};
use crate::{Answer, Outcome, OwnRequest};

/// Plurals that name one object, which a POST overwrites.
const SINGLETONS: [&str; 8] =
    ["settings", "preferences", "options", "details", "credentials", "permissions", "stats", "status"];

const CREATED_AT: &str = "{result.created_at or result.createdAt or result.created}";

/// A path with its ids taken out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    /// What stands before the first collection, such as `/api/v1`.
    prefix: String,
    /// The part of that which sets its things apart from others, such as `admin/`.
    namespace: String,
    /// The collection, and those below its items.
    words: Vec<String>,
}

impl Shape {
    /// `base` is the path in the proxy's `--url`. `None` for a path that follows no convention.
    pub fn of(path: &str, base: &str) -> Option<Self> {
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let base_length = base
            .split('/')
            .filter(|segment| !segment.is_empty())
            .count()
            .min(segments.len().saturating_sub(1));
        let is_version = |segment: &str| {
            segment.strip_prefix('v').unwrap_or(segment).starts_with(|c: char| c.is_ascii_digit())
                && !segment.contains(|c: char| c.is_alphabetic() && !"valphbet".contains(c))
        };
        let is_routing = |segment: &&&str| matches!(**segment, "api" | "rest") || is_version(segment);
        let mut start = base_length + segments[base_length..].iter().take_while(is_routing).count();
        let routing = start;
        while matches!(segments.get(start..start + 2), Some([word, next]) if !is_plural(word) && is_word(word) && is_word(next) && is_plural(next))
        {
            start += 1;
        }
        let words: Vec<_> = segments.get(start..)?.iter().step_by(2).map(|word| (*word).to_owned()).collect();
        let is_conventional = !words.is_empty()
            && words.iter().all(|word| is_word(word))
            && !segments[..start].iter().any(|segment| segment.contains(['{', '}', '*', '?']));
        is_conventional.then(|| Self {
            prefix: segments[..start].iter().flat_map(|segment| ["/", segment]).collect(),
            namespace: segments[routing..start].iter().flat_map(|segment| [segment, "/"]).collect(),
            words,
        })
    }

    /// The read that shows whether the path's first word is a collection, if `path` is that word's own.
    pub fn listing(&self, path: &str) -> Option<OwnRequest> {
        let target = self.route(0);
        (path == target).then(|| OwnRequest::Rest { method: "GET".into(), target, body: None })
    }

    /// Whether a POST to it adds an item, by the answer to that read, or else by its name.
    pub fn is_collection(&self, listing: Option<&Answer>) -> bool {
        let name = &self.words[0];
        let is_named_so = is_plural(name) && !SINGLETONS.contains(&&**name);
        match listing.filter(|answer| answer.outcome == Outcome::Succeeded).and_then(Answer::result) {
            Some(result) => {
                let holds_items = |key: &str| {
                    key == name
                        || [
                            "data",
                            "items",
                            "results",
                            "value",
                            "records",
                            "content",
                            "_embedded",
                            "hydra:member",
                        ]
                        .contains(&key)
                };
                result.is_array()
                    || result.members().any(|(key, value)| {
                        is_named_so && holds_items(&key) && (value.is_array() || key == "_embedded")
                    })
            }
            None => is_named_so,
        }
    }

    /// The path up to the word at `depth`.
    fn route(&self, depth: usize) -> String {
        let items: String = (0..depth).map(|at| format!("/{}/{{id{}}}", self.words[at], at + 1)).collect();
        format!("{}{items}/{}", self.prefix, self.words[depth])
    }

    /// The name of an item of the word at `depth`, up to its id.
    fn kind(&self, depth: usize) -> String {
        let items: String =
            (0..depth).map(|at| format!("{}/{{path.id{}}}/", singular(&self.words[at]), at + 1)).collect();
        format!("{}{items}{}", self.namespace, singular(&self.words[depth]))
    }

    fn write(&self, draft: &mut Draft, is_collection: bool) {
        let depth = self.words.len() - 1;
        let (route, kind, word) = (self.route(depth), self.kind(depth), &self.words[depth]);
        let (id, noun) = (format!("id{}", depth + 1), singular(word));
        let parent = match kind.rsplit_once('/') {
            Some((parent, _)) if depth > 0 => vec![parent.to_owned()],
            _ => Vec::new(),
        };
        let (item_route, item) = (format!("{route}/{{{id}}}"), format!("{kind}/{{path.{id}}}"));

        if (depth == 0 && is_collection) || (depth > 0 && is_plural(word)) {
            let location = format!("location|match('/{word}/([^/?#%]+)/?$')");
            let grant =
                [format!("{kind}/{{result{}.id or result.id or result.data.id or {location}}}", step(&noun))];
            let create = |draft: &mut Draft, comment: &str| {
                draft.rule(comment).text("request", &format!("POST {route}")).list("requires", &parent);
                draft.raw("success.status", "201").text("stamp", CREATED_AT).text(
                    "name",
                    "{body.name or body.title or body.username or body.subject or body.summary?}",
                );
            };
            create(draft, &format!("Creates a {noun}. Only a 201 with its id proves that."));
            draft.without(&["body.id".into()]).list("grants", &grant);
            create(draft, "With an id of the agent's choosing it might overwrite, so the proxy looks first.");
            let target = self.route(depth).replace("{id", "{path.id");
            draft
                .list("grants", &grant)
                .raw("probe", &inline(&[("request", string(&format!("GET {target}/{{body.id}}")))]));
        } else if depth == 0 {
            draft
                .rule("Not a collection.")
                .text("request", &format!("POST {route}"))
                .text("refuse", "it is not a list of things, so a POST may overwrite it or act on anything");
        }
        if depth > 0 {
            draft
                .rule("An action on an item, or a part of it.")
                .text("request", &format!("POST|PUT|PATCH|DELETE {route}"))
                .list("requires", &parent);
        }
        draft
            .rule(&format!("Deletes a {noun}."))
            .text("request", &format!("DELETE {item_route}"))
            .list("requires", &[item.clone(), format!("{kind}/{{query.id?}}")])
            .list("releases", std::slice::from_ref(&item));
        draft
            .rule(&format!("Changes a {noun}. Some servers go by an id in the body."))
            .text("request", &format!("PUT|PATCH|POST {item_route}"))
            .list("requires", &[item, format!("{kind}/{{body.id?}}")]);

        let pattern = format!("{}/{{{id}}}", kind.replace("{path.", "{"));
        draft.table("sweep", &format!("How `onrecord sweep` removes a {noun}.")).text("resource", &pattern);
        let request =
            |method| ("request", string(&format!("{method} {}", item_route.replace("{id", "{path.id"))));
        draft
            .raw("check", &inline(&[request("GET"), ("stamp", string(CREATED_AT))]))
            .raw("delete", &inline(&[request("DELETE")]));
        if depth == 0 {
            draft.raw("list", &listing(("request", &format!("GET {route}")), &kind, word, "id"));
        }
    }
}

/// Each shape comes with whether its first word is a collection.
pub fn for_shapes<'a>(shapes: impl IntoIterator<Item = (&'a Shape, bool)>) -> String {
    let mut draft = Draft::new("REST conventions");
    reads(&mut draft);
    shapes.into_iter().for_each(|(shape, is_collection)| shape.write(&mut draft, is_collection));
    draft.finish()
}

pub(super) fn reads(draft: &mut Draft) {
    draft.rule("Reads.").text("request", "GET|HEAD|OPTIONS /**");
}

/// A sweep's `list`, for the usual places of a list's items.
pub(super) fn listing(read: (&str, &str), kind: &str, plural: &str, field: &str) -> String {
    let lists = ["", &step(plural), ".data", ".items", ".results"].map(|list| format!("result{list}[*]"));
    let anywhere = |keys: &[&str]| {
        lists
            .iter()
            .flat_map(|list| keys.iter().map(move |key| format!("{list}{}", step(key))))
            .collect::<Vec<_>>()
            .join(" or ")
    };
    inline(&[
        (read.0, string(read.1)),
        ("finds", string(&format!("{kind}/{{{}}}", anywhere(&[field])))),
        ("name", string(&format!("{{{}}}", anywhere(&["name", "title"])))),
    ])
}

fn is_word(segment: &str) -> bool {
    is_plain(segment)
        && segment.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && segment.chars().filter(char::is_ascii_digit).count() < 3
}
