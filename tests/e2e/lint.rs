use serde_json::{Value, json};

use crate::support::{BINARY, Lab, Ran, Upstream, tool_call, tool_result};

const BROKEN: &str = r#"{"name":"sync","description":"Sync.","inputSchema":{"type":"object","properties":{"all":{"type":"boolean","enum":["true"]}}}}"#;

fn grave(ran: &Ran) -> Vec<Value> {
    let findings = ran.json()["findings"].take();
    findings
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["severity"] != "note")
        .map(|finding| finding["rule"].clone())
        .collect()
}

#[test]
fn a_tool_list_is_read_however_it_was_saved() {
    let lab = Lab::new();
    let reply = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"tools":[{BROKEN}]}}}}"#);
    let utf16 = format!("\u{feff}[{BROKEN}]\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        reply.clone().into_bytes(),
        format!("event: message\r\ndata: {reply}\r\n\r\n").into_bytes(),
        format!("\n: ping\n\ndata: {{\"method\":\"log\"}}\n\ndata: {reply}").into_bytes(),
        utf16,
    ] {
        lab.write("tools.json", saved);
        let ran = lab.run(&["lint", "tools.json", "--format", "json"]);
        assert_eq!((ran.code, grave(&ran)), (1, vec![json!("enum-type-mismatch")]));
    }
    for (flags, code) in [
        (["--ignore", "enum-*:sync"], 0),
        (["--ignore", "enum-*:other"], 1),
        (["--fail-on", "never"], 0),
        (["--select", "no-such"], 2),
    ] {
        assert_eq!(lab.run(&["lint", "tools.json", flags[0], flags[1]]).code, code, "{flags:?}");
    }
    let sarif = lab
        .run(&["lint", "tools.json", "--format", "sarif", "--select", "budget-exceeded", "--max-tokens", "5"])
        .json();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "tools.json"
    );
}

#[test]
fn what_is_no_catalog_ends_with_its_cause() {
    let lab = Lab::new();
    for (content, words) in [
        (r#"{"name":"a package"}"#, "no tool list"),
        ("[1,2]", "no tool list"),
        ("{\"tools\":[", "not valid JSON"),
        ("", "empty"),
    ] {
        lab.write("f.json", content);
        let ran = lab.run(&["lint", "f.json"]);
        assert!(ran.code == 2 && ran.stderr.contains(words), "{ran:?}");
    }
    let endless = r#"read a; echo '{"id":1,"result":{}}'; read a; n=1; while read a; do n=$((n+1)); echo "{\"id\":$n,\"result\":{\"tools\":[],\"nextCursor\":\"$n\"}}"; done"#;
    for (script, timeout, words) in [
        ("exec sleep 60", "50ms", "no answer came in 50ms to initialize"),
        ("exit 3", "20s", "code 3"),
        (endless, "20s", "never ends"),
    ] {
        let ran = lab.run(&["lint", "--timeout", timeout, "--", "sh", "-c", script]);
        assert!(ran.code == 2 && ran.stderr.contains(words), "{ran:?}");
    }
}

#[test]
fn a_hosted_server_with_no_handshake_is_asked_in_its_own_way() {
    let (lab, upstream) = (Lab::new(), Upstream::new());
    let url = format!("http://{}/mcp", upstream.address());
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            for (method, status, body) in [
                (
                    None,
                    "400 Bad",
                    r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"Unsupported version"}}"#
                        .to_owned(),
                ),
                (None, "405 No", String::new()),
                (
                    Some("server/discover"),
                    "200 OK",
                    r#"{"id":2,"result":{"instructions":"Be brief."}}"#.to_owned(),
                ),
                (Some("tools/list"), "200 OK", format!("{{\"id\":3,\n\"result\":{{\"tools\":[{BROKEN}]}}}}")),
            ] {
                let mut server = upstream.accept();
                let request = server.read();
                assert_eq!(
                    (request.header("mcp-method"), request.header("x-api-key")),
                    (method, Some("secret"))
                );
                server.respond(status, body);
            }
        });
        lab.run(&["lint", "--url", &url, "--header", "X-Api-Key: secret", "--limit", "5", "--format", "json"])
    });
    assert_eq!(grave(&ran), ["instructions-truncated", "enum-type-mismatch"]);
    assert!(!lab.path("home/runs").exists(), "looking at a server leaves no run");
}

#[test]
fn the_demo_shows_its_three_faults_and_a_live_look_finds_the_first_two() {
    let lab = Lab::new();
    let demo = lab.run(&["demo"]).stdout;
    for fault in
        ["lost rule: Never change a widget", "error[enum-type-mismatch]", "warning[pagination-contradiction]"]
    {
        assert!(demo.contains(fault), "{demo}");
    }
    assert_eq!(
        grave(&lab.run(&["lint", "--format", "json", "--", BINARY, "demo-server"])),
        ["instructions-truncated", "enum-type-mismatch"]
    );
}

#[test]
fn a_run_is_linted_for_its_own_client_with_its_traffic_and_its_feedback() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&["--feedback"]);
    let hello = r#"{"id":1,"method":"initialize","params":{"clientInfo":{"name":"claude-code","version":"2.1.300"}}}"#;
    proxy.converse(hello, &json!({"id": 1, "result": {"instructions": "x".repeat(3000)}}).to_string());
    proxy.answer("listening on stdio");
    proxy.ask(r#"{"id":2,"method":"tools/list"}"#);
    proxy.upstream.say(&format!(r#"{{"id":2,"result":{{"tools":[{BROKEN}]}}}}"#));
    assert_eq!(proxy.agent.hear_json()["result"]["tools"][1]["name"], "send_feedback");
    proxy.converse(&tool_call(3, "sync", json!({})), &tool_result(3, " "));
    proxy.agent.say(&tool_call(4, "send_feedback", json!({"expected": "a count", "happened": "nothing"})));
    assert!(proxy.agent.hear_json()["result"]["content"].is_array());
    crate::support::until("the summary", || {
        std::fs::read_to_string(lab.path("stderr"))
            .unwrap()
            .contains("1 error, 0 warnings (enum-type-mismatch)")
            .then_some(())
    });
    proxy.finish();

    let ran = lab.run(&["lint", "--run", "r", "--format", "json"]);
    assert_eq!(grave(&ran), ["enum-type-mismatch", "empty-result", "agent-feedback", "stdout-noise"]);
    let report = ran.json();
    let feedback = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["rule"] == "agent-feedback")
        .unwrap();
    assert_eq!(feedback["calls"], json!(["1.3", "1.4"]));
    assert!(lab.calls("r")[3]["note"].as_str().unwrap().ends_with("before it: 1.3"));
    assert_eq!(report["servers"][0]["results"][1]["name"], "sync");
}

#[test]
fn rest_traffic_is_linted_too() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &[]);
    for (request, body, status, answer) in [
        ("GET /users/1", "", "200 OK", r#"{"id":1,"name":"Al","city":"Oslo"}"#),
        ("PATCH /users/1", r#"{"name":"Bo"}"#, "204 Done", ""),
        ("GET /users/1", "", "200 OK", r#"{"id":1,"name":"Al"}"#),
        ("POST /users", r#"{"name":7}"#, "500 Oops", ""),
    ] {
        let mut agent = proxy.request(request, body);
        let mut server = upstream.accept();
        server.read();
        server.respond(status, answer);
        agent.read();
    }
    assert_eq!(
        grave(&lab.run(&["lint", "--run", "r", "--format", "json"])),
        ["update-lost-field", "write-not-stored", "server-crash"]
    );
}

#[test]
fn a_declined_probe_is_no_error_and_a_failed_one_is() {
    for (code, errors) in [(-32601, 0), (-32603, 1)] {
        let lab = Lab::new();
        let mut proxy = lab.stdio(&[]);
        let answer = json!({"id": 1, "error": {"code": code, "message": "No."}});
        proxy.converse(r#"{"id":1,"method":"server/discover"}"#, &answer.to_string());
        proxy.finish();
        assert_eq!(lab.calls("r")[0]["status"], "error");
        assert_eq!(lab.run(&["runs", "--format", "json"]).json()[0]["errors"], errors);
        let failed = lab.run(&["export", "r", "--status", "error", "--format", "jsonl"]).stdout;
        assert_eq!(failed.lines().count(), errors);
        assert_eq!(lab.run(&["calls", "r"]).stdout.contains("declined"), errors == 0);
    }
}

#[test]
fn null_is_reported_in_any_answer_of_a_run() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&[]);
    proxy.converse(r#"{"id":1,"method":"initialize"}"#, r#"{"id":1,"result":{"instructions":null}}"#);
    proxy
        .converse(r#"{"id":2,"method":"tools/list"}"#, r#"{"id":2,"result":{"tools":[],"nextCursor":null}}"#);
    proxy
        .converse(r#"{"id":3,"method":"prompts/list"}"#, r#"{"id":3,"result":{"prompts":[{"title":null}]}}"#);
    proxy.finish();
    assert_eq!(grave(&lab.run(&["lint", "--run", "r", "--format", "json"])), ["null-field"; 3]);
}
