use onrecord_guard::auto::{self, Shape};
use serde_json::json;

use crate::{Desk, http};

fn by_convention() -> Desk {
    let shapes = ["/api/v1/posts", "/api/v1/posts/1/comments", "/api/v1/posts/1/pause", "/api/v1/profile"]
        .map(|path| Shape::of(path, "").unwrap());
    let desk = Desk::new(&auto::for_shapes(shapes.iter().map(|shape| (shape, shape.is_collection(None)))));
    desk.request("a", "POST /api/v1/posts", "{}", &http(201, json!({"id": 3, "author": {"id": 1}})));
    desk
}

#[test]
fn conventions_follow_collections_and_items() {
    let desk = by_convention();
    for (request, body, status, verdict) in [
        ("POST /api/v1/profile", "{}", 201, "no-rule"),
        ("POST /api/v1/posts", "{}", 200, "ok"),
        ("POST /api/v1/posts", r#"{"id":"mine"}"#, 201, "ok"),
        ("POST /api/v1/posts/1/comments", "{}", 201, "not-owned"),
        ("POST /api/v1/posts/3/comments", "{}", 201, "ok"),
        ("POST /api/v1/posts/3/pause", "", 201, "ok"),
        ("DELETE /api/v1/posts/3/comments/8", "", 200, "not-owned"),
        ("PATCH /api/v1/posts/%33/", "{}", 200, "ok"),
        ("PATCH /api/v1/posts/03", "{}", 200, "not-owned"),
        ("PUT /api/v1/posts/3", r#"{"id":1}"#, 200, "not-owned"),
        ("DELETE /api/v1/posts/3?id=1", "", 200, "not-owned"),
        ("DELETE /api/v1/posts", "", 200, "no-rule"),
        ("DELETE /api/v1/posts/3", "", 409, "ok"),
    ] {
        assert_eq!(desk.request("a", request, body, &http(status, json!({"id": 7}))), verdict, "{request}");
    }
    assert_eq!(
        desk.owned(),
        ["post/3", "post/3/comment/7", "post/7"],
        "an id that the server ignored is not granted"
    );
}

#[test]
fn a_request_with_two_readings_is_refused() {
    let desk = by_convention();
    let form = "PUT /api/v1/posts/3\nContent-Type: application/x-www-form-urlencoded";
    for (request, body) in [
        ("DELETE /api/v1/posts/3/../1", ""),
        ("GET /api/v1/posts/%252e%252e/a", ""),
        ("DELETE /api/v1//posts/3", ""),
        ("DELETE /api/v1/posts/3;a", ""),
        ("DELETE /api/v1/posts/3%2Fa", ""),
        ("DELETE /api/v1/POSTS/3", ""),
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
        assert_eq!(desk.request("a", request, body, &http(200, json!({}))), "ambiguous", "{request} {body}");
    }
    assert_eq!(desk.request("a", form, "id=3&title=t", &http(200, json!({}))), "ok");
}

#[test]
fn a_listing_tells_a_collection_from_an_object_of_any_name() {
    let is_collection = |path, body| Shape::of(path, "").unwrap().is_collection(Some(&http(200, body)));
    assert!(is_collection("/sheep", json!([])) && is_collection("/admin/users", json!({"data": []})));
    assert!(!is_collection("/cart", json!({"items": []})));
    assert!(!is_collection("/limits", json!({"max": 3, "tags": []})));
}

#[test]
fn an_openapi_document_tells_creates_from_actions_and_keys_from_ids() {
    let answers = |status: &str, schema: &str| json!({status: {"content": {"application/json": {"schema": {"$ref": format!("#/components/schemas/{schema}")}}}}});
    let body =
        |field: &str| json!({"content": {"application/json": {"schema": {"properties": {field: {}}}}}});
    let document = json!({
        "openapi": "3.1.0", "servers": [{"url": "https://api.example/{v}", "variables": {"v": {"default": "v2"}}}],
        "components": {"schemas": {"Board": {"properties": {"id": {}, "name": {}}}, "Issue": {"properties": {"id": {}, "number": {}}}, "Loop": {"$ref": "#/components/schemas/Loop"}}},
        "paths": {
            "/boards": {"post": {"operationId": "createBoard", "responses": answers("201", "Board")}},
            "/boards/import": {"post": {"responses": answers("201", "Loop")}},
            "/boards/{board}": {"patch": {"requestBody": body("name")}, "delete": {}},
            "/boards/{board}/issues": {"post": {"summary": "Create an issue", "responses": answers("201", "Issue")}},
            "/boards/{board}/issues/{index}": {"delete": {}},
            "/boards/{board}/issues/{index}/pin": {"post": {"responses": answers("201", "Issue")}},
            "/boards/{board}/issues/{index}/blocks": {"post": {"operationId": "createBlock", "requestBody": body("issue_id"), "responses": answers("201", "Issue")}},
        },
    });
    let desk = Desk::new(&auto::for_openapi(&document, "").unwrap());
    for (request, body, verdict) in [
        ("POST /v2/boards", "{}", "ok"),
        ("POST /v2/boards/import", "{}", "no-rule"),
        ("POST /v2/boards/theirs/issues", "{}", "ok"),
        ("POST /v2/boards/mine/issues", "{}", "ok"),
        ("POST /v2/boards/theirs/issues/1/pin", "", "not-owned"),
        ("POST /v2/boards/theirs/issues/2/pin", "", "ok"),
        ("POST /v2/boards/theirs/issues/2/blocks", "{}", "no-rule"),
        ("DELETE /v2/boards/theirs/issues/9", "", "not-owned"),
        ("PATCH /v2/boards/mine", r#"{"name":"renamed"}"#, "ok"),
    ] {
        assert_eq!(
            desk.request("a", request, body, &http(201, json!({"id": 9, "number": 2, "name": "mine"}))),
            verdict,
            "{request}"
        );
    }
    assert_eq!(desk.owned(), ["board/renamed", "board/renamed/issue/2", "board/theirs/issue/2"]);
}
