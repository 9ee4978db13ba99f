//! HTTP agents in front of a stdio upstream.

use serde_json::{Value, json};

use crate::support::{End, Lab, Peer, hello, modern, tool_call, tool_result, until};

const MODERN_CALL: &str = "POST /mcp\nMCP-Protocol-Version: 2026-07-28\nMcp-Method: tools/call\nMcp-Name: t";
const PROBE: &str = "POST /mcp\nMCP-Protocol-Version: 2026-07-28\nMcp-Method: server/discover";

fn next_event(agent: &mut Peer) -> Value {
    serde_json::from_str(agent.read_event().split_once("data: ").unwrap().1).unwrap()
}

fn notify(server: &mut End, method: &str, params: Value) {
    server.say(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
}

#[test]
fn sessions_share_one_process_and_their_ids_and_progress_never_cross() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (first, mut server) = host.first_session(json!({}));
    let second = host.another_session(json!({}));
    let call = |who: &str| json!({"id": 1, "method": "tools/call", "params": {"name": who, "_meta": {"progressToken": "p"}}});
    let mut ana = host.post(&first, call("ana"));
    let anas = server.hear_json();
    let mut bo = host.post(&second, call("bo"));
    let bos = server.hear_json();

    notify(&mut server, "notifications/message", json!({"data": "whose?"}));
    notify(
        &mut server,
        "notifications/progress",
        json!({"progressToken": bos["params"]["_meta"]["progressToken"]}),
    );
    server.say(r#"{"jsonrpc":"2.0","id":9,"method":"roots/list"}"#);
    assert!(server.hear_json()["error"]["message"].as_str().unwrap().contains("more than one client"));
    server.say(&tool_result(bos["id"].clone(), "for bo"));
    server.say(&tool_result(anas["id"].clone(), "for ana"));

    assert_eq!(ana.read().text(), tool_result(1, "for ana"));
    bo.read_head();
    assert_eq!(next_event(&mut bo)["params"], json!({"progressToken": "p"}));
    assert_eq!(next_event(&mut bo).to_string(), tool_result(1, "for bo"));
    assert_eq!(host.started().len(), 1);
    assert_eq!(lab.column("r", "status"), ["ok"; 4]);
    assert!(lab.journal("r").contains("whose?"));
}

#[test]
fn a_question_goes_to_the_session_that_is_calling_and_only_it_may_answer() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (first, mut server) = host.first_session(json!({"elicitation": {}}));
    let second = host.another_session(json!({"elicitation": {}}));
    let mut agent = host.post(&second, tool_call(1, "t", json!({})));
    let call = server.hear_json();
    server.say(r#"{"jsonrpc":"2.0","id":"q","method":"elicitation/create"}"#);
    agent.read_head();
    assert_eq!(next_event(&mut agent)["id"], "q");

    let mut waiting = host.post(&first, tool_call(1, "later", json!({})));
    for (session, word) in [(&first, "forged"), (&second, "real")] {
        assert_eq!(host.post(session, json!({"id": "q", "result": word})).read().status(), 202);
    }
    assert_eq!(server.hear_json()["result"], "real");
    server.say(&tool_result(call["id"].clone(), "done"));
    let later = server.hear_json();
    server.say(&tool_result(later["id"].clone(), "its turn"));
    assert_eq!(waiting.read().text(), tool_result(1, "its turn"));
}

#[test]
fn a_session_can_cancel_only_its_own_call_and_a_late_answer_is_recorded() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (first, mut server) = host.first_session(json!({}));
    let second = host.another_session(json!({}));
    let mut agent = host.post(&first, tool_call("mine", "t", json!({})));
    let number = server.hear_json()["id"].take();
    let cancel =
        |id: Value| json!({"method": "notifications/cancelled", "params": {"requestId": id, "reason": "r"}});
    host.post(&second, cancel(number.clone())).read();
    host.post(&second, cancel("mine".into())).read();
    assert_eq!(host.post(&second, r#"{"ID":2,"method":"ping"}"#).read().status(), 400);
    host.post(&first, r#"{"method":"marker"}"#).read();
    assert_eq!(server.hear_json()["method"], "marker");

    host.post(&first, cancel("mine".into())).read();
    assert_eq!(server.hear_json()["params"], json!({"requestId": number, "reason": "r"}));
    assert_eq!(agent.read().status(), 202);
    server.say(&tool_result(number, "all the same"));
    let call = until("the late answer", || lab.calls("r").pop().filter(|call| call["status"] == "ok"));
    assert_eq!(call["cancelled"], true);
}

#[test]
fn a_question_to_a_client_that_left_fails_and_a_call_cancelled_in_the_queue_is_not_sent() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (first, mut server) = host.first_session(json!({"elicitation": {}}));
    let second = host.another_session(json!({"elicitation": {}}));
    let mut leaver = host.post(&first, tool_call(1, "t", json!({})));
    let call = server.hear_json();
    server.say(r#"{"jsonrpc":"2.0","id":"q","method":"elicitation/create"}"#);
    leaver.read_head();
    drop(leaver);
    until("it to be missed", || lab.journal("r").contains("the connection closed").then_some(()));

    let mut waiting = host.post(&second, tool_call(1, "withdrawn", json!({})));
    assert!(server.hear_json()["error"]["message"].as_str().unwrap().contains("has left"));
    host.post(&second, json!({"method": "notifications/cancelled", "params": {"requestId": 1}})).read();
    server.say(&tool_result(call["id"].clone(), "done"));
    assert_eq!(waiting.read().status(), 202);
    let _next = host.post(&second, tool_call(2, "wanted", json!({})));
    assert_eq!(server.hear_json()["params"]["name"], "wanted");
}

#[test]
fn a_process_that_asked_for_one_sessions_roots_serves_no_other() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (first, mut server) = host.first_session(json!({"roots": {}}));
    let mut agent = host.post(&first, tool_call(1, "t", json!({})));
    server.hear();
    server.say(r#"{"jsonrpc":"2.0","id":"q","method":"roots/list"}"#);
    agent.read_head();
    let _second = host.first_session(json!({"roots": {}}));
    assert_eq!(host.started().len(), 2);
}

#[test]
fn a_probe_that_the_server_ignores_or_dies_of_is_answered_so_that_the_client_falls_back() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let mut server = host.next_process();
    for attempt in ["ignored", "fatal", "not passed on"] {
        let mut agent = host.proxy.request(PROBE, modern(1, "server/discover", json!({})));
        if attempt == "fatal" {
            (0..3).for_each(|_probe_cancellation_probe| _ = server.hear());
            server.close();
        }
        assert_eq!(agent.read().json()["error"]["code"], -32601, "{attempt}");
    }
    assert_eq!(host.started().len(), 1);
    host.first_session(json!({}));
}

#[test]
fn unasked_notifications_reach_the_streams_that_they_concern() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (first, mut server) = host.first_session(json!({}));
    let sessions = [first, host.another_session(json!({}))];
    let mut streams =
        sessions.each_ref().map(|id| host.proxy.request(&format!("GET /mcp\nMcp-Session-Id: {id}"), ""));
    streams.iter_mut().for_each(|stream| assert_eq!(stream.read_head().status(), 200));
    let mut agent =
        host.post(&sessions[0], json!({"id": 1, "method": "resources/subscribe", "params": {"uri": "a:b"}}));
    let id = server.hear_json()["id"].take();
    server.say(&json!({"id": id, "result": {}}).to_string());
    agent.read();
    let unsubscribe = json!({"id": 1, "method": "resources/unsubscribe", "params": {"uri": "a:b"}});
    assert_eq!(host.post(&sessions[1], unsubscribe).read().json()["result"], json!({}));

    notify(&mut server, "notifications/resources/updated", json!({"uri": "a:b"}));
    notify(&mut server, "notifications/tools/list_changed", json!({}));
    assert_eq!(next_event(&mut streams[0])["method"], "notifications/resources/updated");
    for stream in &mut streams {
        assert_eq!(next_event(stream)["method"], "notifications/tools/list_changed");
    }
    assert_eq!(
        host.proxy.request(&format!("DELETE /mcp\nMcp-Session-Id: {}", sessions[1]), "").read().status(),
        200
    );
    assert!(streams[1].read_chunk().is_empty());
    assert_eq!(host.post(&sessions[1], tool_call(2, "t", json!({}))).read().status(), 404);
}

#[test]
fn a_dead_process_ends_its_calls_and_sessions_and_the_next_client_gets_a_new_one() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (session, mut server) = host.first_session(json!({}));
    let mut agent = host.post(&session, tool_call(1, "t", json!({})));
    server.hear();
    server.close();
    assert!(agent.read().json()["error"]["message"].as_str().unwrap().contains("outcome is unknown"));
    assert_eq!(host.post(&session, tool_call(2, "t", json!({}))).read().status(), 404);
    host.first_session(json!({}));
    assert_eq!(lab.column("r", "status"), ["ok", "unknown", "unsent", "ok"]);
}

#[test]
fn processes_are_bounded_in_number_and_none_outlives_the_proxy() {
    let lab = Lab::new();
    let mut host = lab.host(&["--max-children", "1"]);
    let (old, mut first) = host.first_session(json!({}));
    let mut agent = host.post(&old, tool_call(1, "t", json!({})));
    let id = first.hear_json()["id"].take();
    assert!(
        host.proxy.request("POST /mcp", hello(json!({"roots": {}}))).read().text().contains("--max-children")
    );
    first.say(&tool_result(id, "done"));
    agent.read();

    let _second = host.first_session(json!({"roots": {}}));
    let is_alive = |pid: &String| {
        lab.program("sh").args(["-c", &format!("kill -0 {pid}")]).output().unwrap().status.success()
    };
    assert_eq!(host.started().iter().map(is_alive).collect::<Vec<_>>(), [false, true]);
    assert_eq!(host.post(&old, tool_call(2, "t", json!({}))).read().status(), 404);
    host.proxy.process.signal("TERM");
    assert_eq!(host.proxy.process.exit_code(), Some(0));
    assert!(!host.started().iter().any(is_alive));
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}

#[test]
fn a_modern_request_needs_its_headers_and_is_cancelled_by_leaving() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let (mut server, call) = (host.next_process(), modern(7, "tools/call", json!({"name": "t"})));
    let mismatched = host.proxy.request(&MODERN_CALL.replace("Name: t", "Name: u"), &call).read();
    assert_eq!((mismatched.status(), &mismatched.json()["error"]["code"]), (400, &json!(-32020)));

    let mut agent = host.proxy.request(MODERN_CALL, &call);
    let id = server.hear_json()["id"].take();
    server.say(&json!({"id": id, "error": {"code": -32601, "message": "no"}}).to_string());
    assert_eq!(agent.read().status(), 404);

    let agent = host.proxy.request(MODERN_CALL, &call);
    let id = server.hear_json()["id"].take();
    drop(agent);
    assert_eq!(server.hear_json()["params"], json!({"requestId": id}));
}

#[test]
fn an_old_server_is_probed_once_and_keeps_its_one_process() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let probe = |host: &crate::support::Hosted, id| {
        host.proxy.request(PROBE, modern(id, "server/discover", json!({})))
    };
    let (mut agent, mut server) = (probe(&host, 1), host.next_process());
    let id = server.hear_json()["id"].take();
    server.say(&json!({"id": id, "error": {"code": -32601, "message": "no"}}).to_string());
    agent.read();
    let mut agent = host.proxy.request("POST /mcp", hello(json!({})));
    let id = server.hear_json()["id"].take();
    server.say(&json!({"id": id, "result": {}}).to_string());
    agent.read();
    assert_eq!(probe(&host, 2).read().json(), json!({"id": 2, "error": {"code": -32601, "message": "no"}}));
    assert_eq!(host.started().len(), 1);
}

#[test]
fn a_client_of_2024_gets_its_answers_and_batches_on_its_stream() {
    let lab = Lab::new();
    let mut host = lab.host(&[]);
    let _first = host.first_session(json!({}));
    let (mut server, mut stream) = (_first.1, host.proxy.request("GET /mcp", ""));
    stream.read_head();
    let post = format!("POST {}", stream.read_event().split_once("data: ").unwrap().1.trim());
    assert_eq!(host.proxy.request(&post, hello(json!({}))).read().status(), 202);
    assert_eq!(next_event(&mut stream)["id"], "hi");
    host.proxy
        .request(&post, format!("[{},\n{}]", tool_call("a", "t", json!({})), tool_call("b", "t", json!({}))))
        .read();
    let batch = server.hear_json();
    server.say(&format!(
        "[{},{}]",
        tool_result(batch[1]["id"].clone(), ""),
        tool_result(batch[0]["id"].clone(), "")
    ));
    assert_eq!([next_event(&mut stream)["id"].take(), next_event(&mut stream)["id"].take()], ["b", "a"]);
}

#[test]
fn an_answer_over_the_limit_is_unknown_and_a_wrong_command_stops_the_start() {
    let lab = Lab::new();
    let mut host = lab.host(&["--max-message", "1000"]);
    let (session, mut server) = host.first_session(json!({}));
    let mut agent = host.post(&session, tool_call(1, "t", json!({})));
    let id = server.hear_json()["id"].take();
    server.say(&tool_result(id, &"x".repeat(2000)));
    assert!(agent.read().text().contains("--max-message"));
    assert_eq!(lab.column("r", "status"), ["ok", "unknown"]);

    let ran = lab.run(&["mcp", "--listen", "0", "--", "no-such-server"]);
    assert!(ran.code == 2 && ran.stderr.contains("cannot start `no-such-server`"), "{ran:?}");
}
