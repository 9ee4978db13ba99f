use std::cell::RefCell;
use std::collections::HashMap;

use onrecord_guard::auto::{self, Document, Known, Question, RestGuesser};
use onrecord_guard::{Action, Answer};
use onrecord_wire::reply::Refusal;
use serde_json::{Value, json};

use crate::{AS_IT_IS, Begun, Desk, action_of, http, parsed};

/// `auto` before an API whose reads are given. Any other read finds nothing.
struct Api {
    desk: Desk,
    guesser: RestGuesser,
    reads: RefCell<HashMap<String, (u16, Value)>>,
}

impl Api {
    fn new(reads: Value) -> Self {
        let api = Self {
            desk: Desk::new("version = 2"),
            guesser: RestGuesser::new("", None),
            reads: RefCell::default(),
        };
        reads.as_object().unwrap().iter().for_each(|(path, body)| api.show(path, 200, body.clone()));
        api
    }

    fn show(&self, path: &str, status: u16, body: Value) {
        self.reads.borrow_mut().insert(format!("GET {path}"), (status, body));
    }

    fn look(&self, request: &str) -> Answer {
        let (status, body) = self.reads.borrow().get(request).cloned().unwrap_or((404, json!({})));
        http(status, body)
    }

    fn begin(&self, action: &Action<'_>) -> Result<Option<Begun>, Refusal> {
        let mut known = Known::default();
        let plan = loop {
            match self.guesser.write(action, &known) {
                _ if self.guesser.is_plain_read(action) => break self.guesser.read(action),
                Ok(text) => break parsed(&text).plan(action, AS_IT_IS)?,
                Err(Question::Look(request)) => {
                    known.add_answer(request.clone(), self.look(&request.to_string()))
                }
                Err(Question::Right(names)) => {
                    let right = self.desk.ledger.right_to(&names, &self.desk.claimant("a")).unwrap();
                    known.add_right(names, right);
                }
            }
        };
        plan.map(|plan| self.desk.begin_plan("a", plan, |request| self.look(request))).transpose()
    }

    fn send(&self, request: &str, body: &str, status: u16, answer: Value) -> &'static str {
        let begun = action_of(request, body).and_then(|action| self.begin(&action));
        begun
            .map(|begun| self.desk.settle(begun, &http(status, answer)))
            .map_or_else(|refusal| refusal.code.as_str(), |()| "ok")
    }

    /// Each request gets a bare 200 if it passes.
    fn expect(&self, cases: &[(&str, &str, &str)]) {
        for (request, body, verdict) in cases {
            assert_eq!(self.send(request, body, 200, json!({})), *verdict, "{request} {body}");
        }
    }
}

fn with_own_post() -> Api {
    let api = Api::new(
        json!({"/api/v1/posts": [{"id": 1, "slug": "taken"}], "/api/v1/posts/1": {"id": 1}, "/api/v1/profile": {"a": 1}}),
    );
    api.send("POST /api/v1/posts", "{}", 201, json!({"id": 3, "author": {"id": 1}}));
    api
}

#[test]
fn conventions_follow_collections_and_items() {
    let api = with_own_post();
    api.expect(&[
        ("POST /api/v1/profile", "{}", "no-rule"),
        ("POST /api/v1/posts", r#"{"id":1}"#, "not-owned"),
        ("POST /api/v1/posts", r#"{"slug":"Taken"}"#, "not-owned"),
        ("POST /api/v1/posts", r#"[{"id":8},{"id":1}]"#, "not-owned"),
        ("POST /api/v1/posts", r#"{"parent_id":1}"#, "not-owned"),
        ("POST /api/v1/posts", r#"{"parent":{"id":3},"author_id":1}"#, "ok"),
        ("POST /api/v1/posts/1/comments", "{}", "ok"),
        ("POST /api/v1/posts/1/translations", "{}", "not-owned"),
        ("POST /api/v1/posts/1/pause", "", "not-owned"),
        ("POST /api/v1/posts/3/pause?return_post_ids=true", "", "ok"),
        ("POST /api/v1/posts/3/make-default", "", "no-rule"),
        ("PATCH /api/v1/posts/3", r#"{"isPrimary":true}"#, "no-rule"),
        ("POST /api/v1/posts", r#"{"isPrimary":false,"use_default":true}"#, "ok"),
        ("POST /api/v1/posts/3/merge", r#"{"post_id":1}"#, "not-owned"),
        ("POST /api/v1/permissions", r#"{"resource":"posts"}"#, "no-rule"),
        ("PUT /api/v1/posts/1/editors/someone", "", "not-owned"),
        ("DELETE /api/v1/posts/3/comments/8", "", "not-owned"),
        ("PATCH /api/v1/posts/%33/", "{}", "ok"),
        ("PATCH /api/v1/posts/03", "{}", "not-owned"),
        ("PUT /api/v1/posts/3", r#"{"id":1}"#, "not-owned"),
        ("DELETE /api/v1/posts/3?id=1", "", "not-owned"),
        ("DELETE /api/v1/posts", "", "no-rule"),
        ("GET /api/v1/posts/1/delete", "", "not-owned"),
        ("GET /index.php?action=remove&id=1", "", "no-rule"),
        ("POST /", "{}", "no-rule"),
    ]);
    api.send("POST /api/v1/posts", r#"{"id":"mine"}"#, 201, json!({"id": 7}));
    assert_eq!(api.desk.owned(), ["post/3", "post/7"], "an id that the server ignored is not granted");
}

#[test]
fn a_collection_is_known_by_its_items_whatever_its_name_and_place() {
    let api = Api::new(json!({
        "/store": {"vorgang": {"link": "/store/vorgang"}, "notiz": "/store/notiz"},
        "/store/vorgang": {"data": {"alle": [{"id": "1"}]}},
        "/store/vorgang/1": {"data": {"id": "1"}},
        "/store/notiz": {"alle": [], "total": 0},
        "/store/setup": {"steps": [{"id": "1"}]},
        "/store/cart": {"lines": [], "count": 0, "currency": "EUR"},
    }));
    api.send("POST /store/vorgang", "{}", 201, json!({"data": {"id": "2"}}));
    api.send("POST /store/notiz", "{}", 201, json!({"id": "1"}));
    assert_eq!(api.desk.owned(), ["store/notiz/1", "store/vorgang/2"]);
    api.expect(&[
        ("PATCH /store/vorgang/2", "{}", "ok"),
        ("PATCH /store/vorgang/1", "{}", "not-owned"),
        ("POST /store/setup", "{}", "not-owned"),
        ("POST /store/cart", "{}", "not-owned"),
    ]);
}

#[test]
fn a_delete_needs_all_that_a_read_with_its_query_shows() {
    let api = Api::new(json!({}));
    api.expect(&[("PUT /kv/bill", "1", "ok"), ("PUT /kv/bill", "2", "ok"), ("PUT /kv/db/a", "1", "ok")]);
    api.show("/kv/bill", 200, json!([{"Key": "bill"}]));
    api.show("/kv/bill?wide=", 200, json!([{"Key": "bill"}, {"Key": "billing/limit"}]));
    api.show("/kv/bill?like=1", 200, json!([{"n": 1}, {"n": 2}]));
    api.show("/kv/db/?wide=", 200, json!([{"Key": "db/a"}]));
    api.expect(&[
        ("DELETE /kv/bill?wide", "", "not-owned"),
        ("DELETE /kv/bill?like=1", "", "no-rule"),
        ("DELETE /kv/db/?wide", "", "ok"),
        ("DELETE /kv/bill?revision=2", "", "ok"),
    ]);
    assert!(api.desk.owned().is_empty());
}

#[test]
fn a_name_stands_for_a_missing_key_only_where_names_are_addresses() {
    let api = Api::new(json!({
        "/shelves": [{"id": 1, "name": "team"}], "/shelves/team": {"id": 1}, "/tags": [{"id": 1, "name": "team"}],
    }));
    api.expect(&[
        ("POST /tags", r#"{"name":"mine"}"#, "ok"),
        ("POST /shelves", r#"{"name":"7"}"#, "ok"),
        ("POST /shelves", r#"{"name":"mine"}"#, "ok"),
        ("POST /shelves/mine/add", r#"{"ids":["first"]}"#, "ok"),
        ("POST /shelves/mine/add", r#"{"ids":["team"]}"#, "not-owned"),
        ("POST /shelves/mine/add", r#"{"ids":[2]}"#, "not-owned"),
    ]);
    assert_eq!(api.desk.owned().len(), 1);
}

#[test]
fn a_collection_below_the_account_takes_new_things_and_a_padded_number_is_none() {
    let api = Api::new(
        json!({"/user": {"id": 1, "login": "team"}, "/user/repos": [{"id": 73}], "/posts": [{"id": 73}]}),
    );
    api.expect(&[
        ("POST /user/repos", "{}", "ok"),
        ("POST /user/suspend", "{}", "no-rule"),
        ("PUT /posts/073", "{}", "not-owned"),
    ]);
}

#[test]
fn a_thing_says_which_of_its_keys_a_path_has() {
    let api = with_own_post();
    api.show("/api/v1/posts/hello", 200, json!({"id": 3, "slug": "hello"}));
    api.show("/api/v1/posts/2", 200, json!({"id": 3, "number": 2}));
    api.show("/api/v1/posts/3", 200, json!({"id": 4, "number": 3}));
    api.expect(&[
        ("PATCH /api/v1/posts/hello", "{}", "ok"),
        ("PATCH /api/v1/posts/3", "{}", "not-owned"),
        ("DELETE /api/v1/posts/2", "", "ok"),
    ]);
    assert!(api.desk.owned().is_empty());
}

#[test]
fn a_filter_may_change_only_what_the_same_query_shows_to_be_ones_own() {
    let api = with_own_post();
    api.show("/api/v1/posts?id=eq.3", 200, json!([{"id": 3}]));
    api.show("/api/v1/posts?id=gte.1", 200, json!([{"id": 1}, {"id": 3}]));
    api.show("/api/v1/posts?id=gte.2", 200, json!([{"id": 2}, {"id": 3}]));
    api.expect(&[
        ("PATCH /api/v1/posts?id=eq.3", "{}", "ok"),
        ("DELETE /api/v1/posts?id=gte.2", "", "not-owned"),
        // Post 1 has a path of its own, so this server may ignore a filter.
        ("DELETE /api/v1/posts?id=gte.1", "", "no-rule"),
        ("DELETE /api/v1/posts?id=eq.9", "", "no-rule"),
        ("DELETE /api/v1/posts?done=true", "", "no-rule"),
    ]);
}

#[test]
fn a_name_that_the_caller_picks_is_owned_in_that_spelling_alone() {
    let api = Api::new(json!({"/doc/a.txt": "theirs", "/2025/a.txt": "theirs"}));
    api.expect(&[
        ("MKCOL /docs", "", "ok"),
        ("PUT /docs/a.txt", "", "ok"),
        ("PUT /2026/a.txt", "", "ok"),
        ("PUT /doc/a.txt", "", "not-owned"),
        ("DELETE /2025/a.txt", "", "not-owned"),
        ("DELETE /docs/theirs.txt", "", "not-owned"),
        ("MOVE /docs/a.txt\nDestination: http://host/doc/a.txt", "", "not-owned"),
        ("MOVE /doc/a.txt\nDestination: /docs/b.txt", "", "not-owned"),
        ("COPY /doc/a.txt\nDestination: /docs/b.txt", "", "ok"),
        ("MOVE /docs\nDestination: /papers", "", "ok"),
    ]);
    assert_eq!(
        api.desk.owned(),
        ["path/2026/a.txt", "path/papers", "path/papers/a.txt", "path/papers/b.txt"]
    );
}

#[test]
fn a_post_below_a_name_that_the_caller_picks_needs_that_thing() {
    let api = Api::new(json!({"/team": {"db_name": "team"}, "/team/plan": {"_id": "plan"}}));
    let deletion = r#"{"docs":[{"_id":"plan","_deleted":true}]}"#;
    api.expect(&[
        ("PUT /mine", "", "ok"),
        ("POST /team/_bulk_docs", deletion, "no-rule"),
        ("POST /team/_bulk_docs", r#"{"docs":[{"text":"a"}]}"#, "not-owned"),
    ]);
    api.show("/mine", 200, json!({"db_name": "mine"}));
    api.expect(&[("POST /mine/_bulk_docs", deletion, "ok")]);
}

#[test]
fn a_path_that_says_create_may_end_in_a_noun_that_is_a_verb_too() {
    let api = with_own_post();
    api.send("POST /api/v1/posts/3/create_test_run", "{}", 201, json!({"id": 5}));
    assert_eq!(api.desk.owned(), ["post/3", "post/3/test-run/5"]);
    api.expect(&[("POST /api/v1/posts/1/create_test_run", "{}", "not-owned")]);
}

#[test]
fn where_a_look_is_forbidden_it_takes_the_listing_and_a_201() {
    let api = Api::new(json!({"/buckets": {"data": [{"id": "team"}]}}));
    for (name, status, verdict) in [("team", 200, "not-owned"), ("hidden", 200, "ok"), ("mine", 201, "ok")] {
        api.show(&format!("/buckets/{name}"), 403, json!({}));
        assert_eq!(api.send(&format!("PUT /buckets/{name}"), "{}", status, json!({})), verdict);
    }
    assert_eq!((api.desk.owned(), api.desk.leftovers()), (vec!["path/buckets/mine".to_owned()], 1));
}

#[test]
fn a_verb_in_the_path_takes_its_key_from_the_body() {
    let api = Api::new(json!({"/models/list": {"models": [{"name": "theirs"}]}}));
    api.send("POST /runs/search", "{}", 200, json!({"runs": [{"run_id": 1}]}));
    for id in [1, 2] {
        api.send("POST /runs/create", "{}", 200, json!({"run": {"info": {"run_id": id}}}));
    }
    api.send("POST /models/create", r#"{"name":"mine"}"#, 200, json!({"model": {"name": "mine"}}));
    api.expect(&[
        ("POST /runs/set-tag", r#"{"run_id":2,"key":"k"}"#, "ok"),
        ("POST /runs/log-metric", r#"{"run_id":1}"#, "not-owned"),
        ("POST /runs/delete", r#"{"run_ids":[2,1]}"#, "not-owned"),
        ("POST /runs/delete", r#"{"run_id":2,"all":"yes"}"#, "no-rule"),
        ("POST /runs/get-or-create", "{}", "no-rule"),
        ("POST /runs/query", r#"{"query":"drop table runs"}"#, "no-rule"),
        ("POST /models/rename", r#"{"name":"mine","new_name":"theirs"}"#, "not-owned"),
        ("POST /models/rename", r#"{"name":"mine","new_name":"better"}"#, "ok"),
    ]);
    assert_eq!(api.desk.owned(), ["model/better", "run/2"]);
}

#[test]
fn a_request_with_two_readings_is_refused() {
    let api = with_own_post();
    let form = "PUT /api/v1/posts/3\nContent-Type: application/x-www-form-urlencoded";
    for (request, body) in [
        ("DELETE /api/v1/posts/3/../1", ""),
        ("GET /api/v1/posts/%252e%252e/a", ""),
        ("DELETE /api/v1//posts/3", ""),
        ("DELETE /api/v1/posts/3;a", ""),
        ("DELETE /api/v1/posts/3%2Fa", ""),
        ("GET /api/v1/posts/1\nX_HTTP_Method_Override: DELETE", ""),
        ("POST /api/v1/posts?_method=DELETE", "{}"),
        ("PUT /api/v1/posts/3", r#"{"id":3,"id":1}"#),
        ("PUT /api/v1/posts/3", r#"{"ID":1}"#),
        ("PUT /api/v1/posts/3?id=1", "{}"),
        ("PUT /api/v1/posts/3", r#"{"id":NaN}"#),
        ("PUT /api/v1/posts/3\nContent-Encoding: br", "{}"),
        ("PUT /api/v1/posts/3\nContent-Type: text/plain", r#"{"id":3}"#),
        (
            "PUT /api/v1/posts/3\nContent-Type: multipart/form-data",
            "--b\r\nContent-Disposition: form-data; name=\"id\"\r\n\r\n1",
        ),
        (form, r#"{"id":3}"#),
        (form, "id[]=1"),
    ] {
        api.expect(&[(request, body, "ambiguous")]);
    }
    api.expect(&[(form, "id=3&title=t", "ok"), ("DELETE /api/v1/POSTS/3", "", "not-owned")]);
}

#[test]
fn a_listing_tells_a_collection_from_an_object_of_any_name() {
    let api = Api::new(
        json!({"/sheep": [], "/admin/users": {"data": []}, "/cart": {"items": []}, "/limits": {"max": 3, "tags": []}}),
    );
    api.expect(&[
        ("POST /sheep", "{}", "ok"),
        ("POST /admin/users", "{}", "ok"),
        ("POST /cart", "{}", "no-rule"),
        ("POST /limits", "{}", "no-rule"),
    ]);
}

fn boards() -> Value {
    let answers = |schema: &str| json!({"201": {"content": {"application/json": {"schema": {"$ref": format!("#/components/schemas/{schema}")}}}}});
    let body =
        |field: &str| json!({"content": {"application/json": {"schema": {"properties": {field: {}}}}}});
    json!({
        "openapi": "3.1.0", "servers": [{"url": "https://api.example/{v}", "variables": {"v": {"default": "v2"}}}],
        "components": {"schemas": {"Board": {"properties": {"id": {}, "name": {}}}, "Issue": {"properties": {"id": {}, "number": {}}}, "Loop": {"$ref": "#/components/schemas/Loop"}}},
        "paths": {
            "/boards": {"post": {"operationId": "createBoard", "responses": answers("Board")}},
            "/boards/import": {"post": {"responses": answers("Loop")}},
            "/boards/{board}": {"patch": {"requestBody": body("name")}, "delete": {}},
            "/boards/{board}/issues": {"post": {"summary": "Create an issue", "responses": answers("Issue")}},
            "/boards/{board}/issues/{index}": {"delete": {}},
            "/boards/{board}/issues/{index}/pin": {"post": {"responses": answers("Issue")}},
            "/boards/{board}/issues/{index}/blocks": {"post": {"operationId": "createBlock", "requestBody": body("issue_id"), "responses": answers("Issue")}},
        },
    })
}

#[test]
fn a_document_tells_keys_from_ids_both_live_and_in_a_printed_policy() {
    let live = Api { guesser: RestGuesser::new("", Document::read(&boards(), "")), ..Api::new(json!({})) };
    let printed = Desk::new(&auto::for_document(&boards(), "").unwrap());
    for (request, body, verdict) in [
        ("POST /v2/boards", "{}", "ok"),
        ("POST /v2/boards/import", "{}", "no-rule"),
        ("POST /v2/boards/theirs/issues", "{}", "ok"),
        ("POST /v2/boards/mine/issues", "{}", "ok"),
        ("POST /v2/boards/theirs/issues/1/pin", "", "not-owned"),
        ("POST /v2/boards/theirs/issues/2/pin", "", "ok"),
        ("POST /v2/boards/theirs/issues/2/blocks", r#"{"issue_id":1}"#, "not-owned"),
        ("DELETE /v2/boards/theirs/issues/9", "", "not-owned"),
        ("PATCH /v2/boards/mine", r#"{"name":"renamed"}"#, "ok"),
    ] {
        let answer = json!({"id": 9, "number": 2, "name": "mine"});
        let verdicts = [
            printed.request("a", request, body, &http(201, answer.clone())),
            live.send(request, body, 201, answer),
        ];
        assert_eq!(verdicts, [verdict; 2], "{request}");
    }
    for desk in [&printed, &live.desk] {
        assert_eq!(desk.owned(), ["board/renamed", "board/renamed/issue/2", "board/theirs/issue/2"]);
    }
}
