//! The guard over HTTP, where each request brings its own credential.

use serde_json::json;

use crate::guard::owned;
use crate::support::{Lab, Listening, Message, Upstream, refusal_code, tool_call, tool_result};

const JSON: &str = "Content-Type: application/json";

pub(crate) const BOXES: &str = r#"
version = 1
[[rule]]
request = "GET /**"
[[rule]]
request = "POST /boxes"
grants = ["box/{result.name}"]
stamp = "{result.serial}"
[[rule]]
request = "POST /boxes/{box}/items"
grants = ["box/{path.box}/item/{result.id}"]
[[rule]]
request = "DELETE /boxes/{box}"
releases = ["box/{path.box}"]
[[rule]]
request = "DELETE /boxes/{box}/items/{id}"
releases = ["box/{path.box}/item/{path.id}"]
[[sweep]]
resource = "box/{box}"
check = { request = "GET /boxes/{path.box}", stamp = "{result.serial}" }
delete = { request = "DELETE /boxes/{path.box}" }
list = { request = "GET /boxes", finds = "box/{result[*].name}", name = "{result[*].name}" }
[[sweep]]
resource = "box/{box}/item/{id}"
delete = { request = "DELETE /boxes/{path.box}/items/{path.id}" }
"#;

/// A request that must pass, answered with `status` and `body`.
pub(crate) fn pass(proxy: &Listening, upstream: &Upstream, head: &str, status: &str, body: &str) {
    let mut agent = proxy.request(head, "");
    let mut server = upstream.accept();
    assert!(head.starts_with(server.read().start()));
    server.respond(&format!("{status}\n{JSON}"), body);
    assert_eq!(agent.read().text(), body);
}

/// A request that the proxy looks before. `answer` gives the status and body for each that the upstream gets.
pub(crate) fn send(
    proxy: &Listening,
    upstream: &Upstream,
    head: &str,
    body: &str,
    answer: impl Fn(&Message) -> (&'static str, &'static str),
) -> Message {
    upstream.serve_during(answer, || proxy.request(head, body).read())
}

#[test]
fn conventions_look_first_with_the_agents_credential() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &["--guard", "auto"]);
    let as_ana = |request: &str| format!("{request}\nAuthorization: Bearer key-of-ana-1");
    let api = |request: &Message| {
        assert!(request.head.contains("key-of-ana-1"), "{request:?}");
        match (request.start(), request.text()) {
            ("GET /limits", _) => ("200 OK", r#"{"max":1}"#),
            ("GET /notes", _) => ("200 OK", "[]"),
            ("POST /notes", "") => ("201 Created\nLocation: /notes/1", ""),
            ("POST /notes", _) => ("201 Created", r#"{"id":2}"#),
            ("DELETE /notes/1", _) => ("500 Oops", "{}"),
            _ => ("404 Not Found", ""),
        }
    };
    let status = |head: &str, body| send(&proxy, &upstream, head, body, api).status();
    assert_eq!(status(&as_ana("POST /limits"), ""), 403);
    assert_eq!(["", "{}"].map(|body| status(&as_ana(&format!("POST /notes\n{JSON}")), body)), [201; 2]);
    assert_eq!(owned(&lab), ["note/1", "note/2"]);

    let as_bo = "DELETE /notes/1\nAuthorization: Bearer key-of-bo-22";
    let other_account = send(&proxy, &upstream, as_bo, "", |_| ("404 Not Found", ""));
    assert_eq!((other_account.status(), other_account.header("onrecord-refusal")), (403, Some("not-owned")));
    assert_eq!(status("DELETE /notes/1\nX-Api-Key: key-of-ana-1", ""), 500);
    upstream.close();
    assert_eq!(proxy.request(&as_ana("DELETE /notes/2"), "").read().status(), 502);
    assert_eq!(owned(&lab), ["note/2"], "a 500 may have deleted it, and an unsent call cannot have");
}

#[test]
fn own_mcp_requests_go_in_the_agents_session_and_a_streamed_answer_grants() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &["--guard", "auto"]);
    let head = format!("POST /mcp\n{JSON}\nMcp-Session-Id: s");
    let mut agent = proxy.request(&head, tool_call(1, "create_note", json!({})));
    let tools = json!({"tools": [{"name": "create_note"}, {"name": "delete_note", "inputSchema": {"properties": {"id": {}}}}]});
    for is_own_request in [true, false] {
        let mut server = upstream.accept();
        let request = server.read();
        assert_eq!(request.header("mcp-session-id"), Some("s"));
        let answer = if is_own_request {
            json!({"id": request.json()["id"], "result": tools}).to_string()
        } else {
            tool_result(1, r#"{"id":5}"#)
        };
        server.start_events();
        server.send_chunk(format!("data: {answer}\n\n"));
        server.send_chunk("");
    }
    assert!(!agent.read().text().contains("tools"));
    assert_eq!(owned(&lab), ["note/5"]);
    let refused = proxy.request(&head, tool_call(2, "delete_note", json!({"id": 4}))).read();
    assert_eq!((refused.status(), refusal_code(&refused.json())), (200, &json!("not-owned")));
}

#[test]
fn an_own_request_that_meets_an_expired_session_or_token_lets_the_agent_renew_it() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &["--guard", "auto"]);
    for (status, challenge, names_id) in
        [(404, None, false), (404, None, true), (401, Some("Bearer x"), true)]
    {
        let mut agent = proxy.request("POST /mcp\nMcp-Session-Id: s", tool_call(1, "get_note", json!({})));
        let mut server = upstream.accept();
        let asked_id = server.read().json()["id"].take();
        let id = names_id.then_some(asked_id);
        let header = challenge.map(|value| format!("\nWWW-Authenticate: {value}")).unwrap_or_default();
        server.respond(
            &format!("{status} No\n{JSON}{header}"),
            json!({"id": id, "error": {"code": 1}}).to_string(),
        );
        let response = agent.read();
        assert_eq!((response.status(), response.header("www-authenticate")), (status, challenge));
    }
    let actions = lab.calls("r").into_iter().filter(|call| call["method"] == "tools/call");
    assert_eq!(actions.map(|mut call| call["status"].take()).collect::<Vec<_>>(), ["unsent"; 3]);
}

#[test]
fn a_rate_says_when_to_try_again() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &["--rate", "1/1h"]);
    pass(&proxy, &upstream, "GET /a", "200 OK", "{}");
    let refused = proxy.request("GET /a", "").read();
    assert_eq!((refused.status(), refused.header("onrecord-refusal")), (429, Some("rate")));
    assert!((3500..=3600).contains(&refused.header("retry-after").unwrap().parse::<u32>().unwrap()));
}

#[test]
fn an_openapi_document_may_be_yaml_at_a_url() {
    let (lab, host) = (Lab::new(), Upstream::new());
    let url = format!("http://{}/api.yaml", host.address());
    let yaml = "swagger: '2.0'\npaths:\n  /pets:\n    post: {operationId: addPet, responses: {200: {}}}\n  /pets/{petId}:\n    delete: {}\n";
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut server = host.accept();
            assert_eq!(server.read().header("x-api-key"), None, "the upstream's key is not for this host");
            server.respond("200 OK", yaml);
        });
        lab.run(&[
            "policy",
            "init",
            "--openapi",
            &url,
            "--url",
            "http://127.0.0.1:1",
            "--header",
            "X-Api-Key: secret",
        ])
    });
    assert!(ran.stdout.contains(r#"releases = [["pet/{path.petId}""#), "{ran:?}");
}

#[test]
fn a_signed_request_keeps_its_host_and_its_owner_whatever_its_signature() {
    let lab = Lab::new();
    lab.write("p.toml", BOXES);
    let (proxy, upstream) = lab.listen("rest", "", &["--guard", "p.toml", "--keep-host"]);
    let signed = |request: &str, key: &str, signature: &str| {
        format!(
            "{request}\nHost: localhost:9\nAuthorization: AWS4-HMAC-SHA256 Credential={key}/20260101/r/s3/aws4_request, \
             SignedHeaders=host, Signature={}",
            signature.repeat(64)
        )
    };
    let api = |request: &Message| {
        assert_eq!(request.header("host"), Some("localhost:9"));
        ("201 Created", r#"{"name":"a"}"#)
    };
    let status = |head: String| send(&proxy, &upstream, &head, "", api).status();
    assert_eq!(status(signed("POST /boxes", "KEYOFANA", "a")), 201);
    assert_eq!(status(signed("DELETE /boxes/a", "KEYOFBO", "a")), 403);
    assert_eq!(status(signed("DELETE /boxes/a", "KEYOFANA", "b")), 201);
}

#[test]
fn a_delete_waits_for_a_create_in_the_thing_and_then_finds_anothers_work() {
    let lab = Lab::new();
    lab.write("p.toml", BOXES);
    let [(ana, upstream), (bo, same)] = ["ana", "bo"]
        .map(|owner| lab.listen("rest", "", &["--guard", "p.toml", "--workspace", "w", "--owner", owner]));
    pass(&ana, &upstream, "POST /boxes", "201 Created", r#"{"name":"a"}"#);
    let mut creating = bo.request("POST /boxes/a/items", "");
    let mut server = same.accept();
    server.read();
    let mut deleting = ana.request("DELETE /boxes/a", "");
    // Had the delete gone out, it would come before this read.
    pass(&ana, &upstream, "GET /boxes", "200 OK", "[]");
    server.respond("201 Created", r#"{"id":1}"#);
    assert_eq!(creating.read().status(), 201);
    assert_eq!(deleting.read().header("onrecord-refusal"), Some("not-owned"));
    assert!(upstream.is_untouched());
}
