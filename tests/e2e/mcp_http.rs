use serde_json::{Value, json};

use crate::support::{Lab, gzip, refusal_code, tool_call, tool_result, until};

const POST: &str = "POST /mcp\nContent-Type: application/json";
const JSON: &str = "200 OK\nContent-Type: application/json";
const MODERN_CALL: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}"#;

fn data_of(event: &str) -> Value {
    serde_json::from_str(event.split_once("data: ").unwrap().1).unwrap()
}

#[test]
fn only_the_hop_and_the_credential_change() {
    let lab = Lab::new();
    let (proxy, upstream) =
        lab.listen("mcp", "/v1/rpc?tenant=a", &["--header", "X-Api-Key: only-the-proxy-knows"]);
    let call = tool_call(1, "t", json!({}));
    let head = format!(
        "{POST}\nMcp-Param-Region: eu\nX-Api-Key: the-agents-own\nKeep-Alive: 5\nAccept-Encoding: br"
    );
    let mut agent = proxy.request(&head, &call);
    let mut server = upstream.accept();
    let seen = server.read();
    assert_eq!((seen.start(), seen.text()), ("POST /v1/rpc?tenant=a", &*call));
    assert_eq!(
        ["host", "mcp-param-region", "x-api-key", "keep-alive", "accept-encoding"]
            .map(|name| seen.header(name)),
        [
            Some(&*upstream.address().to_string()),
            Some("eu"),
            Some("only-the-proxy-knows"),
            None,
            Some("identity")
        ]
    );
    let packed = gzip(tool_result(1, "packed anyway"));
    server.respond(&format!("{JSON}\nContent-Encoding: gzip\nMcp-Session-Id: s"), &packed);
    let answer = agent.read();
    assert_eq!(
        (answer.header("mcp-session-id"), answer.header("date"), &answer.body),
        (Some("s"), None, &packed)
    );
    assert_eq!(lab.calls("r")[0]["result"]["content"][0]["text"], "packed anyway");
    assert!(!lab.stored().contains("only-the-proxy") && !lab.stored().contains("the-agents-own"));
}

#[test]
fn clients_that_use_one_id_get_their_own_answers_in_the_record() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &[]);
    let mut exchanges = ["first", "second"].map(|name| {
        let agent = proxy.request(POST, tool_call(1, name, json!({})));
        let mut server = upstream.accept();
        server.read();
        (name, agent, server)
    });
    for (name, agent, server) in exchanges.iter_mut().rev() {
        server.respond(JSON, tool_result(1, name));
        agent.read();
    }
    for call in lab.calls("r") {
        assert_eq!(call["name"], call["result"]["content"][0]["text"]);
    }
}

#[test]
fn an_answer_on_a_resumed_stream_ends_its_call() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &[]);
    let mut agent = proxy.request(&format!("{POST}\nMcp-Session-Id: s"), tool_call(1, "long", json!({})));
    let mut server = upstream.accept();
    server.read();
    server.start_events();
    assert_eq!(agent.read_head().status(), 200, "the head comes before any event");
    server.send_chunk("id: e1\nretry: 10\ndata:\n\n");
    server.send_chunk("");
    assert_eq!(agent.read_chunks(), b"id: e1\nretry: 10\ndata:\n\n");
    assert_eq!(lab.column("r", "status"), ["unknown"]);

    agent.request("GET /mcp\nMcp-Session-Id: s\nLast-Event-ID: e1", "");
    let mut server = upstream.accept();
    server.read();
    server.start_events();
    let event = format!("id: e2\r\ndata: {}\r\n\r\n", tool_result(1, "é at last"));
    event.as_bytes().chunks(3).chain([&b""[..]]).for_each(|piece| server.send_chunk(piece));
    assert_eq!(agent.read().text(), event);
    assert_eq!(lab.column("r", "status"), ["ok"]);
}

#[test]
fn a_stream_that_breaks_for_good_gets_an_error_event() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &[]);
    let mut agent = proxy.request(POST, MODERN_CALL);
    let mut server = upstream.accept();
    server.read();
    server.start_events();
    server.send_chunk(format!("data: {}\n", tool_result(1, "an event that never ends")));
    drop(server);
    assert_eq!(data_of(agent.read().text())["error"]["data"]["onrecord/status"], "unknown");
    assert_eq!(lab.column("r", "status"), ["unknown"]);
    assert!(lab.journal("r").contains("an event that never ends"));
}

#[test]
fn leaving_cancels_only_in_the_modern_revision() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &[]);
    for call in [MODERN_CALL, &tool_call(1, "t", json!({}))] {
        let agent = proxy.request(POST, call);
        let mut server = upstream.accept();
        server.read();
        drop(agent);
        assert!(server.read_to_close().is_empty(), "the upstream sees the agent leave");
    }
    until("both notes", || (lab.journal("r").matches("connection closed").count() == 2).then_some(()));
    assert_eq!(lab.column("r", "cancelled"), [true, false]);
    assert_eq!(lab.column("r", "status"), ["unknown", "unknown"]);
}

#[test]
fn the_2024_transport_stays_behind_the_proxy() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/sse", &["--max-message", "1KiB"]);
    let mut stream = proxy.request("GET /mcp", "");
    let mut events = upstream.accept();
    assert_eq!(events.read().start(), "GET /sse");
    events.start_events();
    events.send_chunk(format!("event: endpoint\ndata: http://{}/messages?session=a\n\n", upstream.address()));
    stream.read_head();
    assert_eq!(stream.read_event(), "event: endpoint\ndata: /mcp/via/messages?session=a\n\n");

    let post = |id: u32, text: String| {
        proxy.request("POST /mcp/via/messages?session=a", tool_call(id, "t", json!({"text": text})))
    };
    for id in [1, 2] {
        let mut agent = post(id, String::new());
        let mut server = upstream.accept();
        assert_eq!(server.read().start(), "POST /messages?session=a");
        server.respond("202 Accepted", "");
        assert_eq!(agent.read().status(), 202);
    }
    events.send_chunk(format!("data: {}\n\n", tool_result(1, "on the stream")));
    assert_eq!(data_of(&stream.read_event())["id"], 1);
    assert_eq!(post(3, "x".repeat(2000)).read().status(), 202);
    assert_eq!(refusal_code(&data_of(&stream.read_event())), "too-large");
    events.send_chunk("");
    assert_eq!(data_of(&stream.read_event())["error"]["data"]["onrecord/status"], "unknown");
    assert_eq!(lab.column("r", "status"), ["ok", "unknown", "refused"]);
    assert_eq!(post(4, String::new()).read().status(), 404, "the session is over");
}

#[test]
fn a_redirect_leads_back_and_no_other_path_is_reachable() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/rpc", &[]);
    let call = tool_call(1, "t", json!({}));
    for path in ["/admin", "/mcp/via/rpc/", "/mcp/via/admin"] {
        assert_eq!(proxy.request(&format!("POST {path}"), &call).read().status(), 404);
    }
    let mut agent = proxy.request(POST, &call);
    let mut server = upstream.accept();
    server.read();
    server.respond(&format!("307 Temporary Redirect\nLocation: http://{}/rpc/", upstream.address()), "");
    let redirect = agent.read();
    assert!(upstream.is_untouched(), "the proxy follows no redirect");
    agent.request(&format!("POST {}", redirect.header("location").unwrap()), &call);
    assert_eq!(upstream.accept().read().start(), "POST /rpc/");
}

#[test]
fn the_status_says_whether_the_upstream_saw_the_call() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &[]);
    let call = tool_call(1, "t", json!({}));
    for reply in ["", "garbage\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"half"] {
        let mut agent = proxy.request(POST, &call);
        let mut server = upstream.accept();
        server.read();
        server.send(reply);
        drop(server);
        assert_eq!(agent.read().json()["error"]["data"]["onrecord/status"], "unknown", "{reply}");
        assert!(upstream.is_untouched(), "the proxy never retries");
    }
    upstream.close();
    assert_eq!(proxy.request(POST, &call).read().json()["error"]["data"]["onrecord/status"], "unsent");
    let probe = proxy.request(POST, r#"{"jsonrpc":"2.0","id":1,"method":"server/discover"}"#).read();
    assert_eq!(probe.status(), 502, "a 200 would pass for the upstream's verdict on the revision");
    assert_eq!(lab.column("r", "status"), ["unknown", "unknown", "unknown", "unsent", "unsent"]);
}

#[test]
fn too_much_is_refused_whether_sent_announced_or_compressed() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "/mcp", &["--max-message", "64KiB"]);
    let big = tool_call(1, "t", json!({"text": "x".repeat(3_000_000)}));
    assert_eq!(refusal_code(&proxy.request(POST, &big).read().json()), "too-large");
    assert_eq!(proxy.request(&format!("{POST}\nContent-Length: 9000000000"), "").read().status(), 413);
    let bomb = proxy.request(&format!("{POST}\nContent-Encoding: gzip"), gzip(&big)).read();
    assert!(bomb.text().contains("too-large"));
    assert!(upstream.is_untouched());
    assert!(lab.journal("r").len() < 10_000);
}

#[test]
fn a_listener_keeps_strangers_out_and_seals_on_a_signal() {
    let lab = Lab::new();
    let (mut proxy, upstream) = lab.listen("mcp", "/mcp", &[]);
    for header in ["Host: other.example", "Origin: http://other.example"] {
        assert_eq!(proxy.request(&format!("{POST}\n{header}"), "{}").read().status(), 403);
    }
    assert!(upstream.is_untouched());
    proxy.process.signal("INT");
    assert_eq!(proxy.process.exit_code(), Some(0));
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
    let open = lab.run(&["mcp", "--url", "http://127.0.0.1:1", "--listen", "0.0.0.0:0"]);
    assert!(open.code == 2 && open.stderr.contains("--no-auth"), "{open:?}");
}
