//! A whole policy for a person to edit, from a document or from recorded requests.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};

use super::api::RestGuesser;
use super::create::created_at;
use super::known::Known;
use super::route::Route;
use crate::auto::draft::{Draft, inline, key_in, string};
use crate::words::{self, Class};
use crate::{Action, RestBody};

impl RestGuesser {
    /// It has a rule for each of these requests and of the document's, and for the things that they make.
    pub fn print<'a>(&self, actions: impl IntoIterator<Item = Action<'a>>) -> String {
        let mut all =
            Draft::new(if self.document.is_some() { "an OpenAPI document" } else { "REST conventions" });
        all.comment("`--guard auto` also looks at the upstream, and so knows more than this.");
        let mut items = Vec::new();
        for action in actions {
            self.add_rule(&mut all, &action);
            let made_in = action
                .request()
                .filter(|request| request.method == "POST")
                .map(|request| self.route(request).0);
            items.extend(
                made_in
                    .filter(|route| words::is_plural(route.text(route.len())))
                    .map(|route| route.target_in(route.len(), "1")),
            );
        }
        for target in &items {
            for method in ["PUT", "PATCH", "DELETE"] {
                self.add_sample(&mut all, method, target, "");
            }
        }
        for operation in self.document.iter().flat_map(|document| &document.operations) {
            let body =
                if operation.sample.is_string() { String::new() } else { operation.sample.to_string() };
            self.add_sample(
                &mut all,
                &operation.method,
                &operation.route.target(operation.route.len()),
                &body,
            );
        }
        reads(&mut all);
        all.finish()
    }

    fn add_sample(&self, all: &mut Draft, method: &str, target: &str, body: &str) {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Ok(action) = Action::of_request(method, target, &headers, RestBody::Plain(body.as_bytes())) {
            self.add_rule(all, &action);
        }
    }

    fn add_rule(&self, all: &mut Draft, action: &Action<'_>) {
        let (Some(request), false) = (action.request(), self.is_plain_read(action)) else { return };
        let Ok(mut draft) = self.draft(action, &Known::nothing()) else { return };
        let (route, _) = self.route(request);
        if request.method == "DELETE" && route.is_key(route.len()) {
            recipe(&mut draft, &route);
        }
        all.append(&draft);
    }
}

fn recipe(draft: &mut Draft, route: &Route) {
    let (length, noun) = (route.len(), route.noun(route.len()));
    let request = |method: &str, length| {
        ("request", string(&format!("{method} {}{}", route.template(length), route.ending())))
    };
    let resource = route.conventional(length).replace("{path.", "{");
    if resource.contains("{path[") {
        return;
    }
    draft.table("sweep", &format!("How `onrecord sweep` removes a {noun}.")).text("resource", &resource);
    draft.raw("check", &inline(&[request("GET", length), ("stamp", string(&created_at(&noun)))]));
    draft.raw("delete", &inline(&[request("DELETE", length)]));
    if route.last_key(length - 1).is_none() {
        let finds = format!("{}/{{{}}}", route.conventional(length - 1), key_in("result", &noun, ""));
        let name = format!("{{{} or {}}}", key_in("result", &noun, "name"), key_in("result", &noun, "title"));
        draft.raw(
            "list",
            &inline(&[request("GET", length - 1), ("finds", string(&finds)), ("name", string(&name))]),
        );
    }
}

/// The rules for reads, in a policy that is printed.
pub(in crate::auto) fn reads(draft: &mut Draft) {
    let erasing: Vec<_> = words::all(Class::Erase).iter().map(|word| format!("GET /**/{word}/**")).collect();
    let reason = "it is a GET, but it says that it deletes";
    draft.rule("No reads.").list("request", &erasing).text("refuse", reason);
    let pattern = inline(&[("matches", string(&format!("(?i)^({})", words::all(Class::Erase).join("|"))))]);
    draft
        .rule("Nor this.")
        .text("request", "GET /**")
        .raw("when.query.action", &pattern)
        .text("refuse", reason);
    draft.rule("Reads.").text("request", "GET|HEAD|OPTIONS|PROPFIND|REPORT /**");
}
