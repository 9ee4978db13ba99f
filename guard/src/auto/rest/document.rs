//! What an OpenAPI document adds to a guess: which parts are keys, which field has a key, and where to look first.

use serde_json::{Map, Value, json};

use super::operation::{Operation, Path, parameter};
use super::route::{Part, Route, is_spellable};
use crate::action::fold;
use crate::auto::draft::step;
use crate::words::{self, Class, Verb};

#[derive(Debug)]
pub struct Document {
    /// What stands before each path.
    base: Vec<String>,
    /// The more exact of two paths comes first.
    pub(super) operations: Vec<Documented>,
}

#[derive(Debug)]
pub(super) struct Documented {
    pub(super) method: String,
    /// Each key's text is its parameter's name.
    pub(super) route: Route,
    pub(super) verb: Option<Verb>,
    /// Those of its id.
    pub(super) words: Vec<String>,
    pub(super) may_change: bool,
    /// Whether its path can be read too.
    pub(super) has_read: bool,
    /// For a create: the new thing's names, and the member of the answer that is its key.
    pub(super) made: Vec<String>,
    pub(super) key_field: String,
    /// Whether the new thing's path is not below this one.
    pub(super) is_made_elsewhere: bool,
    /// Each field of the body by which a read finds a thing, with the start of that read's path.
    pub(super) look_ups: Vec<(String, String)>,
    /// A body with each field that it may have.
    pub(super) sample: Value,
}

/// What a create makes: the path of the thing, and its name in terms of the create's answer.
struct Made<'a> {
    item: Path<'a>,
    resource: String,
    /// The answer's member that is its last key.
    field: String,
}

impl Document {
    /// `url_path` is the path in the proxy's `--url`. `None` if this is no OpenAPI document.
    pub fn read(document: &Value, url_path: &str) -> Option<Self> {
        document.get("openapi").or(document.get("swagger")).and(document["paths"].as_object())?;
        let base = base(document, url_path.trim_end_matches('/'));
        let base: Vec<_> = base.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        let all = Operation::all(document);
        let operations = all.iter().map(|operation| Documented::of(operation, &all, &base)).collect();
        Some(Self { base, operations })
    }

    /// The route for a path, and its operation with this method.
    pub(super) fn find(&self, method: &str, segments: &[String]) -> Option<(Route, Option<&Documented>)> {
        segments.strip_prefix(&self.base[..])?;
        let fits = |operation: &&Documented| {
            let parts = &operation.route.parts;
            parts.len() == segments.len()
                && parts
                    .iter()
                    .zip(segments)
                    .all(|(part, found)| part.capture.is_some() || part.text == *found)
        };
        let operation = self.operations.iter().filter(fits).find(|operation| operation.method == method);
        let mut route = operation.or_else(|| self.operations.iter().find(fits))?.route.clone();
        route.parts.iter_mut().zip(segments).for_each(|(part, found)| part.text.clone_from(found));
        Some((route, operation))
    }
}

impl Documented {
    fn of(operation: &Operation<'_>, all: &[Operation<'_>], base: &[String]) -> Self {
        let part = |segment: &str| match parameter(segment) {
            Some(name) => Part { text: name.to_owned(), capture: Some(name.to_owned()) },
            None => Part { text: segment.to_owned(), capture: None },
        };
        let parts =
            base.iter().map(String::as_str).chain(operation.route.0.iter().copied()).map(part).collect();
        let route = Route { parts, start: base.len(), ..Route::default() };
        let [id, summary] = operation.words();
        let is_create = operation.method == "POST" && !operation.route.is_item();
        let made = if is_create { made(operation, all) } else { Vec::new() };
        let is_below =
            |item: &Path<'_>| item.0.split_last().is_some_and(|(_, start)| operation.route.is_like(start));
        Self {
            method: operation.method.clone(),
            has_read: all.iter().any(|other| other.method == "GET" && other.route == operation.route),
            verb: operation.verb(),
            may_change: [&id, &summary].iter().any(|words| words::says(Class::MayChange, &words.join(" "))),
            key_field: made
                .first()
                .filter(|thing| is_below(&thing.item) && !thing.field.contains('.'))
                .map(|thing| thing.field.clone())
                .unwrap_or_default(),
            is_made_elsewhere: made.first().is_some_and(|thing| !is_below(&thing.item)),
            made: made.into_iter().map(|thing| thing.resource).collect(),
            look_ups: if is_create { look_ups(operation, all, &route) } else { Vec::new() },
            sample: sample(operation, operation.body(), 3),
            words: id,
            route,
        }
    }
}

/// Reads such as `GET /quotas/label/{label}`, for a create at `/quotas` whose body has a `label`.
fn look_ups(create: &Operation<'_>, all: &[Operation<'_>], route: &Route) -> Vec<(String, String)> {
    let body = create.properties(create.body());
    let look_up = |read: &Operation<'_>| {
        let (start, rest) = read.route.0.split_at_checked(create.route.0.len())?;
        let ([word, last], true) = (rest, read.method == "GET" && create.route.is_like(start)) else {
            return None;
        };
        let name = parameter(last).filter(|_| parameter(word).is_none() && is_spellable(word))?;
        let (field, _) = body.iter().find(|(field, _)| words::stems(name).ends_with(&words::stems(field)))?;
        Some(((*field).to_owned(), format!("{}/{word}", route.template(route.len()))))
    };
    all.iter().filter_map(look_up).collect()
}

fn sample<'a>(operation: &Operation<'a>, schema: &'a Value, depth: usize) -> Value {
    let Some(depth) = depth.checked_sub(1) else { return Value::Null };
    if schema["type"] == "array" {
        return json!([sample(operation, operation.resolved(&schema["items"]), depth)]);
    }
    let properties = operation.properties(schema);
    let member = |(name, schema): &(&str, &'a Value)| ((*name).to_owned(), sample(operation, schema, depth));
    match schema["type"].as_str() {
        Some("boolean") => Value::Null,
        _ if properties.is_empty() => json!("1"),
        _ => properties.iter().map(member).collect::<Map<_, _>>().into(),
    }
}

fn base(document: &Value, url_path: &str) -> String {
    let server = &document["servers"][0];
    let variables = server["variables"].as_object().into_iter().flatten();
    let url = variables.fold(server["url"].as_str().unwrap_or("").to_owned(), |url, (name, variable)| {
        url.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or(""))
    });
    let in_url =
        url.split_once("//").map_or(&*url, |(_, rest)| &rest[rest.find('/').unwrap_or(rest.len())..]);
    let declared = document["basePath"].as_str().unwrap_or(in_url).trim_end_matches('/');
    let is_in_paths = document["paths"]
        .as_object()
        .is_some_and(|paths| paths.keys().any(|path| path.starts_with(&format!("{url_path}/"))));
    let is_declared_right = declared.starts_with(url_path) || (declared.is_empty() && is_in_paths);
    if is_declared_right && !declared.contains(['{', '*']) { declared } else { url_path }.to_owned()
}

/// The paths of the things that a POST to this path would make.
fn items<'a>(create: &Operation<'a>, all: &[Operation<'a>]) -> Vec<Path<'a>> {
    let route = &create.route;
    let is_below = |item: &Path<'_>, parent: &Path<'_>| {
        item.0.split_last().is_some_and(|(_, start)| parent.is_like(start))
    };
    let has_same_schema = |read: &Operation<'_>| {
        read.method == "GET" && create.answer().is_object() && std::ptr::eq(read.answer(), create.answer())
    };
    let candidates = || {
        all.iter().filter(|other| {
            other.route.is_item()
                && words::singular(other.route.last_word()) == words::singular(route.last_word())
        })
    };
    let mut found: Vec<_> = candidates()
        .filter(|other| is_below(&other.route, route))
        .take(1)
        .map(|other| other.route.clone())
        .collect();
    // `/issues/3/comments` may put them at `/issues/comments/9`, and `/user/repos` at `/repos/acme/site`.
    let mut flattened = route.clone();
    if let Some(at) = flattened.0.iter().rposition(|segment| parameter(segment).is_some()) {
        flattened.0.remove(at);
    }
    let is_at_root =
        |item: &Path<'_>| found.is_empty() && item.0[1..].iter().all(|segment| parameter(segment).is_some());
    let elsewhere = candidates().find(|other| {
        has_same_schema(other)
            && !found.contains(&other.route)
            && (is_below(&other.route, &flattened) || is_at_root(&other.route))
    });
    found.extend(elsewhere.map(|other| other.route.clone()));
    found
}

fn made<'a>(create: &Operation<'a>, all: &[Operation<'a>]) -> Vec<Made<'a>> {
    let describe = |item: Path<'a>| {
        let own_from = item.0.iter().rposition(|segment| parameter(segment).is_none())? + 1;
        let keys: Option<Vec<_>> = item.0[own_from..]
            .iter()
            .map(|segment| key_in_answer(create, parameter(segment)?, item.last_word()))
            .collect();
        let keys = keys?;
        let value = |at: usize, name: &str| match at.checked_sub(own_from) {
            Some(own) => format!("result{}", keys[own]),
            None => format!(
                "path{}",
                step(create.route.0.get(at).and_then(|segment| parameter(segment)).unwrap_or(name))
            ),
        };
        Some(Made {
            resource: item.resource(value),
            field: keys.last()?.trim_start_matches('.').to_owned(),
            item,
        })
    };
    items(create, all).into_iter().filter_map(describe).collect()
}

/// The steps to the answer's member that fills a path parameter. `{index}` is an issue's `number`, never its `id`.
fn key_in_answer(create: &Operation<'_>, name: &str, collection: &str) -> Option<String> {
    let properties = create.properties(create.answer());
    let (stems, noun) = (words::stems(name), words::stems(collection));
    let last = stems.last()?.as_str();
    let is_own = last == "id"
        || stems[..stems.len() - 1].iter().all(|stem| noun.iter().any(|word| word.starts_with(stem)));
    let synonyms: &[&str] = match last {
        "index" => &["number"],
        _ if noun.iter().any(|word| word.starts_with(last)) => &["slug", "name", "username"],
        _ if is_own => &[last],
        _ => &[],
    };
    let wanted = std::iter::once(name).chain(synonyms.iter().copied());
    match wanted.filter_map(|wanted| properties.iter().find(|(key, _)| fold(key).eq(fold(wanted)))).next() {
        Some((key, schema)) if schema["type"] == "object" => {
            let inner = create.properties(schema);
            let login = ["login", "username", "slug"]
                .into_iter()
                .find(|login| inner.iter().any(|(key, _)| key == login))?;
            Some(step(key) + &step(login))
        }
        Some((key, _)) => Some(step(key)),
        None if last == "id" && is_own && properties.is_empty() => Some(".id".into()),
        None => None,
    }
}
