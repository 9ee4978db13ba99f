//! Rules from an OpenAPI document. It tells a create from an action, so creating inside another's container is allowed.

use serde_json::Value;

use super::draft::{Draft, inline, step, string};
use super::operation::{Operation, Route, parameter};
use super::words::{self, Verb, has_any};
use crate::action::fold;

/// What a create makes: the path of the thing, and its name in terms of the create's answer.
struct Made<'a> {
    item: Route<'a>,
    resource: String,
    /// The answer's member that is its last key.
    field: String,
}

/// `url_path` is the path in the proxy's `--url`. `None` if this is no OpenAPI document.
pub fn for_openapi(document: &Value, url_path: &str) -> Option<String> {
    document.get("openapi").or(document.get("swagger")).and(document["paths"].as_object())?;
    let operations = Operation::all(document);
    let mut draft = Draft::new("an OpenAPI document");
    draft.text("base", &base(document, url_path.trim_end_matches('/')));
    let creates: Vec<_> = operations
        .iter()
        .filter(|one| is_create(one, &operations))
        .map(|one| (one, made(one, &operations)))
        .collect();
    for operation in &operations {
        let item = operation.route.item();
        let thing = creates
            .iter()
            .flat_map(|(_, made)| made)
            .find(|made| item.as_ref().is_some_and(|item| made.item.is_like(&item.0)));
        match creates.iter().find(|(create, _)| std::ptr::eq(*create, operation)) {
            Some((_, made)) => create(&mut draft, operation, made),
            None if operation.method != "GET" => change(&mut draft, operation, thing),
            None if operation.verb() == Some(Verb::Delete) => {
                refuse(&mut draft, operation, "it is a GET, but its name says that it deletes")
            }
            None => {}
        }
    }
    super::conventions::reads(&mut draft);
    Some(draft.finish())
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

/// A 201 is declared by many operations that create nothing, so it counts only beside other signs.
fn is_create(operation: &Operation<'_>, all: &[Operation<'_>]) -> bool {
    let (route, [id, summary]) = (&operation.route, operation.words());
    let may_change = has_any(&[id, summary].concat(), "or update upsert replace overwrite existing");
    if operation.method != "POST" || route.is_item() || may_change || operation.answer()["type"] == "array" {
        return false;
    }
    let is_top = route.item().is_none();
    let has_items = !items(operation, all).is_empty();
    match operation.verb() {
        Some(Verb::Create) => has_items || (is_top && words::is_plural(route.last_word())),
        Some(Verb::Add) | None => {
            has_items && (is_top || (operation.declares("201") && words::is_record(route.last_word())))
        }
        Some(_) => false,
    }
}

/// The paths of the things that a POST to this path would make.
fn items<'a>(create: &Operation<'a>, all: &[Operation<'a>]) -> Vec<Route<'a>> {
    let route = &create.route;
    let is_below = |item: &Route<'_>, parent: &Route<'_>| {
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
        |item: &Route<'_>| found.is_empty() && item.0[1..].iter().all(|segment| parameter(segment).is_some());
    let elsewhere = candidates().find(|other| {
        has_same_schema(other)
            && !found.contains(&other.route)
            && (is_below(&other.route, &flattened) || is_at_root(&other.route))
    });
    found.extend(elsewhere.map(|other| other.route.clone()));
    found
}

fn made<'a>(create: &Operation<'a>, all: &[Operation<'a>]) -> Vec<Made<'a>> {
    let describe = |item: Route<'a>| {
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

fn create(draft: &mut Draft, operation: &Operation<'_>, made: &[Made<'_>]) {
    let noun = words::singular(operation.route.last_word());
    let comment = match made.first() {
        Some(thing) => format!("Creates a {noun}; the answer's `{}` is its key.", thing.field),
        None => format!(
            "Creates a {noun}. The document does not show its key in the answer, so nothing is granted."
        ),
    };
    let resources: Vec<_> = made.iter().map(|thing| thing.resource.clone()).collect();
    draft.rule(&comment).text("request", &operation.request()).without(&["body.id".into()]);
    if let Some((main, aliases)) = resources.split_first() {
        draft.list("grants", std::slice::from_ref(main)).list("aliases", aliases);
        draft.raw("success.status", if operation.declares("201") { "201" } else { "[200, 201]" });
    }
    let body = operation.properties(operation.body());
    let is_name = |key: &&str| {
        matches!(*key, "name" | "title") || words::stems(key).ends_with(&[noun.clone(), "name".into()])
    };
    if let Some(name) = body.iter().map(|(key, _)| *key).filter(|key| !key.starts_with("old")).find(is_name) {
        draft.text("name", &format!("{{body{}}}", step(name)));
    }
}

fn change(draft: &mut Draft, operation: &Operation<'_>, thing: Option<&Made<'_>>) {
    let route = &operation.route;
    let body = operation.properties(operation.body());
    let Some(item) = route.item() else {
        let only_reads = operation.method == "POST"
            && operation.verb() == Some(Verb::Read)
            && !body.iter().any(|(key, _)| words::is_code(key) || *key == "query");
        return match only_reads {
            true => _ = draft.rule("A read, by its name.").text("request", &operation.request()),
            false => refuse(draft, operation, "its path names no single thing"),
        };
    };
    let resource = item.resource(|_, name| format!("path{}", step(name)));
    let names_another = body.iter().any(|(key, _)| words::is_key(key) && *key != "id");
    if !route.is_item()
        && (names_another || has_any(&words::split(route.last_word()), "rename transfer move merge"))
    {
        return refuse(draft, operation, "it may change more than its path names");
    }
    let noun = words::singular(item.last_word());
    if route.is_item() && operation.method == "DELETE" {
        draft
            .rule(&format!("Deletes a {noun}."))
            .text("request", &operation.request())
            .list("releases", &[resource]);
        if thing.is_some() {
            let numbered = |at: usize, _: &str| format!("key{at}");
            let target: String = item
                .0
                .iter()
                .enumerate()
                .map(|(at, segment)| {
                    parameter(segment).map_or(format!("/{segment}"), |_| format!("/{{path.key{at}}}"))
                })
                .collect();
            draft
                .table("sweep", &format!("How `onrecord sweep` removes a {noun}."))
                .text("resource", &item.resource(numbered));
            draft.raw("delete", &inline(&[("request", string(&format!("DELETE {target}")))]));
        }
        return;
    }
    let is_keyed_by = |key: &str| {
        thing.is_some_and(|thing| thing.field == key.trim_start_matches("new_")) && !words::is_key(key)
    };
    if route.is_item()
        && let Some((key, _)) = body.iter().find(|(key, _)| is_keyed_by(key))
    {
        let new_name = |at: usize, name: &str| {
            if at + 1 == item.0.len() { format!("body{}", step(key)) } else { format!("path{}", step(name)) }
        };
        draft
            .rule(&format!("Renames a {noun}, which keeps its owner."))
            .text("request", &operation.request());
        draft.raw(&format!("when.{}", string(&format!("body{}", step(key)))), "{ present = true }");
        draft.raw("moves", &inline(&[("from", string(&resource)), ("to", string(&item.resource(new_name)))]));
    }
    let in_body = |at: usize, name: &str| {
        if at + 1 == item.0.len() { "body.id?".into() } else { format!("path{}", step(name)) }
    };
    let by_id =
        (route.is_item() && thing.is_some_and(|thing| thing.field == "id")).then(|| item.resource(in_body));
    draft
        .rule(&format!("Changes a {noun}."))
        .text("request", &operation.request())
        .list("requires", &[resource].into_iter().chain(by_id).collect::<Vec<_>>());
}

fn refuse(draft: &mut Draft, operation: &Operation<'_>, reason: &str) {
    draft
        .rule("Unsure. To allow it, replace `refuse` with what it `requires`.")
        .text("request", &operation.request())
        .text("refuse", reason);
}
