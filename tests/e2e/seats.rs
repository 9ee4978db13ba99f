use serde_json::json;

use crate::support::{Lab, Listening, Upstream, tool_call};

fn add(lab: &Lab, name: &str) -> String {
    lab.run(&["seat", "add", name, "--format", "json"]).json()["token"].as_str().unwrap().to_owned()
}

/// A request that reaches the upstream, which gives this response.
fn pass((proxy, upstream): &(Listening, Upstream), head: &str, body: &str, response: (&str, &str)) -> u16 {
    let (mut agent, mut server) = (proxy.request(head, body), upstream.accept());
    server.read();
    server.respond(response.0, response.1);
    agent.read().status()
}

#[test]
fn a_token_lets_its_owner_in_and_goes_no_further() {
    let lab = Lab::new();
    let token = add(&lab, "ci");
    let (proxy, upstream) = lab.listen("rest", "/v1", &["--seats"]);
    for head in ["GET /a", "GET /s/onseat_0/a", "GET /a\nAuthorization: Bearer other"] {
        let response = proxy.request(head, "").read();
        assert_eq!(
            (response.status(), response.header("www-authenticate")),
            (401, Some(r#"Bearer realm="onrecord""#))
        );
    }
    for (head, back) in [
        (format!("POST /a?b\nAuthorization: bearer {token}"), "/a/1".to_owned()),
        (format!("POST /s/{token}/a?b\nX-Original-Uri: /s/{token}/a"), format!("/s/{token}/a/1")),
    ] {
        let (mut agent, mut server) = (proxy.request(&head, &token), upstream.accept());
        let request = server.read();
        assert!(request.start() == "POST /v1/a?b" && !request.head.contains(&token), "{request:?}");
        server.respond("201 Created\nLocation: /v1/a/1", "");
        assert_eq!(agent.read().header("location"), Some(&*back));
    }
    assert_eq!(lab.column("r", "owner"), ["ci", "ci"]);
    assert!(!lab.stored().contains(&token));
}

#[test]
fn removing_a_seat_ends_its_requests_and_streams_without_a_restart() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &["--seats"]);
    let listen = format!("GET /s/{}/mcp", add(&lab, "ci"));
    let (mut agent, mut server) = (proxy.request(&listen, ""), upstream.accept());
    server.read();
    server.start_events();
    server.send_chunk("event: endpoint\ndata: /post?id=1\n\n");
    agent.read_head();
    assert!(agent.read_event().contains(&format!("data: {}/via/post?id=1", &listen[4..])));

    assert_eq!(lab.run(&["seat", "add", "ci"]).code, 2);
    assert_eq!(lab.run(&["seat", "list", "--format", "json"]).json()[0]["name"], "ci");
    assert_eq!([0, 1].map(|_| lab.run(&["seat", "remove", "ci"]).code), [0, 2]);
    assert_eq!(proxy.request(&listen, "").read().status(), 401);
    assert!(agent.read_to_close().is_empty());
}

#[test]
fn a_seat_cannot_use_anothers_session_or_task() {
    let lab = Lab::new();
    let [ours, theirs] = ["a", "b"].map(|name| format!("POST /s/{}/mcp", add(&lab, name)));
    let pair = lab.listen("mcp", "/mcp", &["--seats"]);
    let task = r#"{"id":1,"result":{"resultType":"task","taskId":"t1","status":"working"}}"#;
    pass(&pair, &ours, &tool_call(1, "slow", json!({})), ("200 OK\nMcp-Session-Id: s1", task));

    let in_session = |head: &str| format!("{head}\nMcp-Session-Id: s1");
    assert_eq!(pair.0.request(&in_session(&theirs), tool_call(2, "t", json!({}))).read().status(), 404);
    let cancel = r#"{"id":3,"method":"tasks/cancel","params":{"taskId":"t1"}}"#;
    let subscribe =
        r#"{"id":3,"method":"subscriptions/listen","params":{"notifications":{"taskIds":["t1"]}}}"#;
    for request in [cancel, subscribe, r#"{"id":3,"method":"tasks/list"}"#] {
        assert_eq!(pair.0.request(&theirs, request).read().json()["error"]["code"], -32602, "{request}");
    }
    assert!(pair.1.is_untouched());
    assert_eq!(lab.column("r", "cancelled"), [false; 5]);
    assert_eq!(pass(&pair, &in_session(&ours), cancel, ("200 OK", r#"{"id":3,"result":{}}"#)), 200);
}

#[test]
fn seats_that_cannot_be_read_let_nobody_in() {
    let lab = Lab::new();
    let token = add(&lab, "ci");
    let (proxy, _upstream) = lab.listen("rest", "", &["--seats"]);
    lab.write("home/seats.json", r#"{"format": 2}"#);
    assert_eq!(proxy.request(&format!("GET /s/{token}/a"), "").read().status(), 503);
    assert!(lab.run(&["seat", "list"]).stderr.contains("upgrade onrecord"));
}

#[test]
fn without_sessions_a_seat_cannot_cancel_or_continue_anothers_call() {
    let lab = Lab::new();
    let [ours, theirs] = ["a", "b"].map(|name| format!("POST /s/{}/mcp", add(&lab, name)));
    let pair = lab.listen("mcp", "/mcp", &["--seats"]);
    let (mut agent, mut server) = (pair.0.request(&ours, tool_call(1, "t", json!({}))), pair.1.accept());
    server.read();
    pass(
        &pair,
        &theirs,
        r#"{"method":"notifications/cancelled","params":{"requestId":1}}"#,
        ("202 Accepted", ""),
    );
    server.respond("200 OK", r#"{"id":1,"result":{"resultType":"input_required"}}"#);
    agent.read();
    let retry = r#"{"id":2,"method":"tools/call","params":{"name":"t","inputResponses":{}}}"#;
    for seat in [theirs, ours] {
        pass(&pair, &seat, retry, ("200 OK", r#"{"id":2,"result":{}}"#));
    }
    assert_eq!(lab.column("r", "owner"), ["a", "b"]);
    assert_eq!(lab.column("r", "cancelled"), [false, false]);
}

#[test]
fn a_seat_cannot_reach_anothers_session_of_2024_by_another_address() {
    let lab = Lab::new();
    let [ours, theirs] = ["a", "b"].map(|name| format!("/s/{}/mcp", add(&lab, name)));
    let (proxy, upstream) = lab.listen("mcp", "/sse", &["--seats"]);
    let _streams = [(&ours, "a"), (&theirs, "b")].map(|(seat, session)| {
        let (mut agent, mut server) = (proxy.request(&format!("GET {seat}"), ""), upstream.accept());
        server.read();
        server.start_events();
        server.send_chunk(format!("event: endpoint\ndata: ?session={session}\n\n"));
        agent.read_head();
        agent.read_event();
        (agent, server)
    });
    for way in
        ["/via/sse?session=a", "?session=a", "?x=1&session=%61", "/via/sse?session=b\nMcp-Session-Id: s"]
    {
        let response = proxy.request(&format!("POST {theirs}{way}"), tool_call(1, "t", json!({}))).read();
        assert_eq!(response.status(), 404, "{way}");
    }
    assert!(upstream.is_untouched());
}
