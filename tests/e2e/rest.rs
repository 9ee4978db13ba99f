use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Lab, gzip, until};

#[test]
fn a_call_is_recorded_in_the_agents_terms_and_readable_though_compressed() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "/api/v1/", &[]);
    let head = "PATCH /a%2Fb/3?tag=x&tag=y%20z\nContent-Encoding: gzip\nAccept-Encoding: br, gzip\nX-oDD: 1";
    let (request, response) = (gzip("{\n  \"name\": \"n\"\n}"), gzip(r#"{"id":3}"#));
    let mut agent = proxy.request(head, &request);
    let mut server = upstream.accept();
    let seen = server.read();
    assert_eq!((seen.start(), &seen.body), ("PATCH /api/v1/a%2Fb/3?tag=x&tag=y%20z", &request));
    assert!(
        seen.head.contains("Accept-Encoding: gzip\r\n") && seen.head.contains("X-oDD: 1\r\n"),
        "{seen:?}"
    );
    let link = format!("<http://{}/api/v1/a?page=2>; rel=next", upstream.address());
    server.respond(
        &format!("201 Made\nContent-Encoding: gzip\nLocation: /api/v1/a/3\nLink: {link}"),
        &response,
    );
    let answer = agent.read();
    assert_eq!((answer.start(), &answer.body), ("HTTP/1.1 201 Made", &response));
    assert_eq!(
        ["location", "link"].map(|name| answer.header(name).unwrap()),
        ["/a/3", "<http://localhost/a?page=2>; rel=next"]
    );

    let call = &lab.calls("r")[0];
    assert_eq!(
        json!([
            call["method"],
            call["name"],
            call["arguments"],
            call["result"],
            call["http_status"],
            call["request_bytes"]
        ]),
        json!(["PATCH", "/a%2Fb/3", {"query": {"tag": ["x", "y z"]}, "body": {"name": "n"}}, {"id": 3}, 201, request.len()])
    );
}

#[test]
fn one_connection_serves_many_calls_with_and_without_bodies() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &[]);
    let mut agent = proxy.request("HEAD /file", "");
    let mut server = upstream.accept();
    server.read();
    server.send("HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n");
    assert_eq!(agent.read_head().header("content-length"), Some("500"));
    for (method, response) in [
        ("DELETE", "204 No Content\r\n\r\n"),
        ("PROPFIND", "207 Multi\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"),
        ("GET", "404 Not Found\r\nContent-Length: 2\r\n\r\nno"),
    ] {
        agent.request(&format!("{method} /file"), "");
        assert_eq!(server.read().start(), format!("{method} /file"));
        server.send(format!("HTTP/1.1 {response}"));
        agent.read();
    }
    assert_eq!(lab.column("r", "status"), ["ok", "ok", "ok", "error"]);
}

#[test]
fn bodies_stream_both_ways_and_a_secret_split_between_chunks_stays_out() {
    let lab = Lab::new();
    let (proxy, upstream) =
        lab.listen("rest", "", &["--header", "Authorization: Bearer horse-battery-staple"]);
    let mut agent = proxy.request("POST /up\nTransfer-Encoding: chunked", "");
    let mut server = upstream.accept();
    server.read_head();
    let pieces = ["it is horse-bat", "tery-staple, yes", ""];
    for piece in pieces {
        agent.send_chunk(piece);
        assert_eq!(server.read_chunk(), piece.as_bytes());
    }
    server.respond("200 OK\nTransfer-Encoding: chunked", "");
    agent.read_head();
    for piece in pieces {
        server.send_chunk(piece);
        assert_eq!(agent.read_chunk(), piece.as_bytes());
    }
    let call = &lab.calls("r")[0];
    assert_eq!((&call["status"], &call["arguments"]["body"]), (&json!("ok"), &call["result"]));
    let text = call["result"].as_str().unwrap();
    assert!(text.starts_with("it is [redacted:") && text.ends_with("], yes"), "{text}");
    assert!(!lab.stored().contains("horse"));
}

#[test]
fn a_body_over_the_limit_passes_and_is_recorded_by_its_start_size_and_hash() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &["--max-message", "100KB"]);
    let plain = "0123456789".repeat(300_000).into_bytes();
    for (head, wire) in [("200 OK", plain.clone()), ("200 OK\nContent-Encoding: gzip", gzip(&plain))] {
        let mut agent = proxy.request("GET /big", "");
        let mut server = upstream.accept();
        server.read();
        std::thread::scope(|scope| {
            scope.spawn(|| server.respond(head, &wire));
            assert!(agent.read().body == wire);
        });
        let call = lab.calls("r").pop().unwrap();
        let kept = &call["result"]["onrecord/truncated"];
        let hash: String = Sha256::digest(&wire).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(json!([call["status"], kept["bytes"], kept["sha256"]]), json!(["ok", wire.len(), hash]));
        assert!(kept["start"].as_str().unwrap().starts_with("01234567890"));
    }
    assert!(lab.journal("r").len() < 200_000);
}

#[test]
fn a_download_that_breaks_is_unknown_and_one_that_is_left_is_cancelled() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &[]);
    let start = || {
        let mut agent = proxy.request("GET /file", "");
        let mut server = upstream.accept();
        server.read();
        server.respond("200 OK\nContent-Length: 100", "start");
        agent.read_head();
        assert_eq!(agent.read_exactly(5), b"start");
        (agent, server)
    };
    let (mut agent, server) = start();
    drop(server);
    assert!(agent.read_to_close().is_empty());
    let (agent, mut server) = start();
    drop(agent);
    assert!(server.read_to_close().is_empty());
    until("the note", || lab.journal("r").contains("connection closed").then_some(()));
    assert_eq!(lab.column("r", "status"), ["unknown", "ok"]);
    assert_eq!(lab.column("r", "cancelled"), [false, true]);
}

#[test]
fn a_large_upload_to_nowhere_still_gets_its_answer() {
    let lab = Lab::new();
    let (proxy, _) = lab.listen("rest", "", &[]);
    assert_eq!(proxy.request("PUT /file", vec![0; 20_000_000]).read().status(), 502);
}

#[test]
fn a_document_that_breaks_off_is_recorded_as_far_as_it_came() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &[]);
    let mut agent = proxy.request("POST /things", "");
    let mut server = upstream.accept();
    server.read();
    server.respond("201 Created\nContent-Type: application/json\nContent-Length: 99", r#"{"id":3,"#);
    drop(server);
    assert_eq!(agent.read().status(), 502);
    let call = &lab.calls("r")[0];
    assert_eq!(
        json!([call["status"], call["http_status"], call["result"]]),
        json!(["unknown", 201, r#"{"id":3,"#])
    );
}

#[test]
fn a_failing_upstream_gets_a_problem_document_and_no_refusal_header() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &[]);
    let mut agent = proxy.request("POST /pay", "{}");
    upstream.accept().read();
    let lost = agent.read();
    upstream.close();
    for (answer, code) in [(lost, "unknown"), (proxy.request("POST /pay", "{}").read(), "unsent")] {
        assert_eq!(
            (answer.status(), answer.header("onrecord-refusal"), &answer.json()["code"]),
            (502, None, &json!(code))
        );
    }
    assert_eq!(lab.column("r", "status"), ["unknown", "unsent"]);
    assert_eq!(lab.column("r", "duration_ms"), [json!(null), json!(null)]);
}
