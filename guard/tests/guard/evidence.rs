use serde_json::{Value, json};

use crate::{Desk, action_of, http, said};

const TAGS: &str = r#"
    version = 2
    [[rule]]
    request = "GET /tags"
    shows = ["tag/{result|key('tag')}"]
    [[rule]]
    request = "GET /tags/{id}"
    shows = ["tag/{path.id}"]
    [[rule]]
    request = "POST /tags"
    name = "{body.name?}"
    listing = { request = "GET /tags", finds = "tag/{result|key('tag')}", name = "{result|key('tag.name')}" }
    grants = ["tag/{result|key('tag')}"]
    stamp = "{result.created_at}"
    evidence = ["listed-before", "created-status"]
    [[rule]]
    request = "DELETE /tags/{id}"
    releases = ["tag/{path.id}"]
    [[rule]]
    tool = "create"
    grants = ["tag/{result|key('tag') or text|key('tag')}"]
    evidence = ["new-id"]
"#;

fn post(desk: &Desk, body: &str, listing: &Value, status: u16, answer: Value) -> &'static str {
    desk.act("a", action_of("POST /tags", body), |_| http(200, listing.clone()), &http(status, answer))
}

#[test]
fn a_success_grants_only_with_a_sign_that_the_thing_is_new() {
    let (whole, partial) = (json!([{"id": 1}]), json!({"data": [{"id": 1}], "next": "/2"}));
    for (listing, status, answer, owned, leftovers) in [
        (&whole, 200, json!({"id": 2}), &["tag/2"][..], 0),
        (&partial, 201, json!({"id": 2}), &["tag/2"], 0),
        (&partial, 200, json!({"id": 2}), &[], 1),
        (&whole, 201, json!({"id": 1}), &[], 0),
        (&whole, 202, json!({"id": 2}), &[], 1),
        (&whole, 201, json!({"id": 2, "created_at": "2020-01-01T00:00:00Z"}), &[], 1),
        (&whole, 201, json!([{"id": 2}, {"id": 3}]), &[], 1),
        (&whole, 201, json!({"ok": true}), &[], 1),
    ] {
        let desk = Desk::new(TAGS);
        assert_eq!(post(&desk, "{}", listing, status, answer.clone()), "ok");
        assert_eq!(
            (desk.owned(), desk.leftovers()),
            (Vec::from_iter(owned.iter().map(|name| name.to_string())), leftovers),
            "{status} {answer}"
        );
    }
}

#[test]
fn a_listed_name_is_taken_unless_it_is_ones_own() {
    let (desk, listing) =
        (Desk::new(TAGS), json!([{"id": 1}, {"id": 2, "name": "Urgent"}, {"id": 3, "name": "mine"}]));
    post(&desk, "{}", &json!([]), 201, json!({"id": 3}));
    let named = |name| post(&desk, &json!({"name": name}).to_string(), &listing, 200, json!({"id": 3}));
    assert_eq!([named("urgent"), named("mine")], ["not-owned", "ok"]);
    assert_eq!((desk.owned(), desk.leftovers()), (vec!["tag/3".to_owned()], 0));
}

#[test]
fn a_shown_id_is_new_again_only_once_it_was_deleted_or_seen_absent() {
    let desk = Desk::new(TAGS);
    let is_granted = |id: u32| {
        desk.call("a", "create", json!({}), &said(json!({"id": id})));
        desk.owned().contains(&format!("tag/{id}"))
    };
    assert!(is_granted(3));
    desk.request("a", "GET /tags", "", &http(200, json!([{"id": 1}, {"id": 2}, {"id": 3}, {"id": 4}])));
    desk.ledger.write_shown().unwrap();
    desk.request("a", "GET /tags/5", "", &http(200, json!({})));
    assert_eq!([1, 5].map(is_granted), [false; 2]);
    desk.request("a", "GET /tags/2", "", &http(404, json!({})));
    desk.request("a", "DELETE /tags/3", "", &http(200, json!({})));
    assert_eq!([2, 3].map(is_granted), [true; 2]);
    desk.ledger.forget_shown("").unwrap();
    assert!(is_granted(4));
}

#[test]
fn an_id_that_the_request_had_is_not_new() {
    let desk = Desk::new(TAGS);
    desk.call("a", "create", json!({"tag_id": 1}), &said(json!({"id": 1})));
    desk.call("a", "create", json!({"like": "abc"}), &said(json!({"id": "abc"})));
    desk.call("a", "create", json!({"title": "2027 plan"}), &said("Made tag 2027 plan"));
    desk.call("a", "create", json!({"priority": 2}), &said("Made tag #2"));
    assert_eq!((desk.owned(), desk.leftovers()), (vec!["tag/2".to_owned()], 3));
}

#[test]
fn a_declared_overwrite_is_no_create() {
    let desk = Desk::new(TAGS);
    for (request, body, verdict) in [
        ("POST /tags?overwrite=1", "{}", "no-rule"),
        ("POST /tags\nPrefer: resolution=merge-duplicates", "{}", "no-rule"),
        ("POST /tags", r#"{"options":{"ifExists":"replace"}}"#, "no-rule"),
        ("POST /tags", r#"{"update_existing":true}"#, "no-rule"),
        (
            "POST /tags?overwrite=false\nPrefer: return=minimal",
            r#"{"name":"upsert","on_conflict":"skip"}"#,
            "ok",
        ),
    ] {
        assert_eq!(desk.request("a", request, body, &http(201, json!({}))), verdict, "{request} {body}");
    }
}
