//! The guard over stdio.

use serde_json::{Value, json};

use crate::support::{Lab, StdioProxy, refusal_code, tool_call, tool_result};

pub(crate) const POLICY: &str = r#"
version = 1
[[rule]]
tool = "read"
[[rule]]
tool = "create"
name = "{args.name?}"
grants = ["thing/{result.id}"]
[[rule]]
tool = "write"
grants = ["file/{args.path}"]
probe = { tool = "stat", arguments = { path = "{args.path}" }, absent = "^ENOENT" }
[[rule]]
tool = "delete"
releases = ["thing/{args.id}"]
"#;

pub(crate) fn guarded(lab: &Lab, flags: &[&str]) -> StdioProxy {
    lab.write("p.toml", POLICY);
    lab.stdio(&[&["--guard", "p.toml"], flags].concat())
}

pub(crate) fn owned(lab: &Lab) -> Vec<String> {
    let report = lab.run(&["owned", "--format", "json"]).json();
    let rows = report["resources"].as_array().unwrap().iter().filter(|row| row["state"] == "owned");
    rows.map(|row| row["resource"].as_str().unwrap().to_owned()).collect()
}

fn create(proxy: &mut StdioProxy, id: u32) {
    proxy.converse(&tool_call(id, "create", json!({})), &tool_result(id, &json!({"id": id}).to_string()));
}

fn text(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

#[test]
fn auto_fetches_the_tool_list_unseen_and_follows_its_changes() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&["--guard", "auto"]);
    let modern = r#"{"id":1,"method":"tools/call","params":{"name":"peek","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}"#;
    proxy.agent.say(modern);
    let first = proxy.answer_own_request(json!({"tools": [], "nextCursor": "2"}));
    assert_eq!(first["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
    assert_eq!(
        proxy.answer_own_request(json!({"tools": [{"name": "peek", "annotations": {"readOnlyHint": true}}]}))
            ["params"]["cursor"],
        "2"
    );
    assert_eq!(proxy.upstream.hear_json()["id"], 1);
    proxy.answer(&tool_result(1, ""));

    proxy.answer(r#"{"method":"notifications/tools/list_changed"}"#);
    proxy.agent.say(modern);
    proxy.answer_own_request(json!({"tools": [{"name": "peek"}]}));
    let reply = proxy.agent.hear_json();
    assert_eq!(
        (refusal_code(&reply), &reply["result"]["resultType"]),
        (&json!("no-rule"), &json!("complete"))
    );
    proxy.finish();
    assert_eq!(lab.column("r", "origin"), ["agent", "proxy", "proxy", "agent", "proxy"]);
    let suggestion = "[[rule]]\ntool = \"peek\"";
    assert!(lab.calls("r")[3]["note"].as_str().unwrap().ends_with(suggestion));
    assert!(std::fs::read_to_string(lab.path("stderr")).unwrap().contains(suggestion));
}

#[test]
fn only_a_definite_not_found_lets_an_upsert_through() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    let write = tool_call(1, "write", json!({"path": "a"}));
    for finding in [text("size: 3", false), text("EACCES", true)] {
        proxy.agent.say(&write);
        proxy.answer_own_request(finding);
        assert_eq!(refusal_code(&proxy.agent.hear_json()), "not-owned");
    }
    proxy.agent.say(&write);
    assert_eq!(
        proxy.answer_own_request(text("ENOENT", true))["params"],
        json!({"name": "stat", "arguments": {"path": "a"}})
    );
    proxy.upstream.hear();
    proxy.answer(&tool_result(1, "written"));
    proxy.converse(&write, &tool_result(1, "its own file needs no probe"));
}

#[test]
fn two_processes_cannot_both_find_a_name_free() {
    let lab = Lab::new();
    let [mut ana, mut bo] = ["ana", "bo"].map(|owner| guarded(&lab, &["--owner", owner]));
    let write = tool_call(1, "write", json!({"path": "a"}));
    ana.agent.say(&write);
    ana.answer_own_request(text("ENOENT", true));
    ana.upstream.hear();
    bo.agent.say(&write);
    // Had the probe gone out, it would come before this read.
    bo.converse(&tool_call(2, "read", json!({})), &tool_result(2, ""));
    ana.answer(&tool_result(1, "written"));
    bo.answer_own_request(text("size: 7", false));
    assert_eq!(refusal_code(&bo.agent.hear_json()), "not-owned");
}

#[test]
fn a_created_id_counts_however_late_it_comes_and_a_handle_does_not() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    proxy.converse(
        &tool_call(1, "create", json!({})),
        r#"{"id":1,"result":{"resultType":"input_required","requestState":"s","id":91}}"#,
    );
    let retry =
        r#"{"id":2,"method":"tools/call","params":{"name":"create","arguments":{},"requestState":"s"}}"#;
    proxy.converse(
        retry,
        r#"{"id":2,"result":{"resultType":"task","taskId":"t","status":"working","id":92}}"#,
    );
    assert!(owned(&lab).is_empty());
    proxy.answer(r#"{"method":"notifications/tasks","params":{"taskId":"t","status":"completed","result":{"structuredContent":{"id":3}}}}"#);

    proxy.ask(&tool_call(4, "create", json!({})));
    proxy.ask(r#"{"method":"notifications/cancelled","params":{"requestId":4}}"#);
    proxy.answer(&tool_result(4, r#"{"id":4}"#));
    assert_eq!(owned(&lab), ["thing/3", "thing/4"]);
}

#[test]
fn a_kill_leaves_a_delete_unowned_and_a_create_a_possible_leftover() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    create(&mut proxy, 1);
    proxy.ask(&tool_call(2, "delete", json!({"id": 1})));
    proxy.ask(&tool_call(3, "create", json!({"name": "lost"})));
    drop(proxy);
    let report = lab.run(&["owned", "--format", "json"]).json();
    assert_eq!(
        json!([report["resources"][0]["state"], report["possible_leftovers"][0]["description"]]),
        json!(["in-doubt", "create lost"])
    );
    assert_eq!(guarded(&lab, &[]).refused(&tool_call(1, "delete", json!({"id": 1}))), "not-owned");
    assert_eq!(lab.run(&["owned", "dismiss", "--run", "r"]).code, 0);
    assert_eq!(lab.run(&["owned", "--format", "json"]).json()["possible_leftovers"], json!([]));
}

#[test]
fn a_refused_batch_gives_back_what_it_had_released() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    create(&mut proxy, 1);
    proxy.agent.say(&format!(
        "[{},{}]",
        tool_call(2, "delete", json!({"id": 1})),
        tool_call(3, "delete", json!({"id": 9}))
    ));
    let replies = proxy.agent.hear_json();
    assert_eq!([refusal_code(&replies[0]), refusal_code(&replies[1])], ["not-owned"; 2]);
    assert_eq!(owned(&lab), ["thing/1"]);
    proxy.finish();
}

#[test]
fn what_a_server_might_read_as_another_call_never_reaches_it() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    let delete = tool_call(5, "delete", json!({"id": 9}));
    proxy.ask(&tool_call(1, "create", json!({})));
    for line in [
        tool_call(1, "read", json!({})),
        delete.replace('9', "NaN"),
        format!("{{\"id\":6,\"method\":\"ping\",\"x\":\r{delete}\r}}"),
        delete.replace(r#""method":"tools/call""#, r#""method":"ping","METHOD":"tools/call""#),
    ] {
        proxy.agent.say(&line);
        let reply = String::from_utf8(proxy.agent.hear()).unwrap_or_default();
        assert!(reply.contains("ambiguous"), "{line}: {reply}");
    }
    proxy.answer(&tool_result(1, "{}"));
    proxy.finish();
}

#[test]
fn calls_keep_their_order_though_some_wait_for_the_ledger() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    let calls: Vec<_> =
        (0..40).map(|id| tool_call(id, ["create", "read"][id as usize % 2], json!({}))).collect();
    proxy.agent.say(&calls.join("\n"));
    proxy.agent.close();
    assert_eq!(
        (0..40).map(|_| proxy.upstream.hear_json()["id"].take()).collect::<Vec<_>>(),
        (0..40).collect::<Vec<_>>()
    );
}

#[test]
fn an_audit_and_a_policy_test_agree_with_enforcement() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &["--audit", "--prefix", "t-"]);
    proxy.converse(&tool_call(1, "create", json!({"name": "t-a"})), &tool_result(1, r#"{"id":1}"#));
    for (id, tool, arguments) in [
        (2, "create", json!({"name": "b"})),
        (3, "delete", json!({"id": 1})),
        (4, "delete", json!({"id": 9})),
        (5, "wipe", json!({})),
    ] {
        proxy.converse(&tool_call(id, tool, arguments), &tool_result(id, ""));
    }
    proxy.finish();
    let audited: Vec<_> = lab
        .calls("r")
        .iter()
        .filter(|call| call["refusal"]["enforced"] == false)
        .map(|call| json!([call["call"], call["refusal"]["code"]]))
        .collect();
    assert_eq!(json!(audited), json!([["1.2", "prefix"], ["1.4", "not-owned"], ["1.5", "no-rule"]]));
    let tested = lab.run(&["policy", "test", "p.toml", "r", "--prefix", "t-", "--format", "json"]);
    let refused: Vec<_> = tested.json()["refused"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["call"], row["code"]]))
        .collect();
    assert_eq!((tested.code, refused), (1, audited));
}

#[test]
fn a_person_can_grant_and_release_and_that_is_recorded() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &["--owner", "ana"]);
    let delete = tool_call(1, "delete", json!({"id": 9}));
    assert_eq!(proxy.refused(&delete), "not-owned");
    assert_eq!(lab.run(&["owned", "grant", "thing/9", "--owner", "ana"]).code, 0);
    proxy.converse(&delete, r#"{"id":1,"result":{"isError":true}}"#);
    assert_eq!(lab.run(&["owned", "release", "thing/9"]).code, 0);
    assert_eq!(proxy.refused(&delete), "not-owned");
    assert!(lab.stored().contains("granted thing/9 to ana") && lab.stored().contains("released thing/9 in"));
    assert!(lab.run(&["owned", "release", "thing/9"]).stderr.contains("nobody owns thing/9"));
}

#[test]
fn a_secret_that_is_an_id_stays_out_of_the_ledger() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    let token = format!("ghp_{}", "aB3".repeat(12));
    proxy.converse(
        &tool_call(1, "create", json!({"name": token})),
        &tool_result(1, &json!({"id": token}).to_string()),
    );
    assert!(!lab.stored().contains(&token));
    proxy.converse(&tool_call(2, "delete", json!({"id": token})), &tool_result(2, ""));
}

#[test]
fn an_id_in_a_field_that_is_named_like_a_secret_stays_owned_after_a_restart() {
    let lab = Lab::new();
    lab.write("p.toml", POLICY.replace("result.id", "result.token").replace("args.id", "args.key"));
    let start = || lab.stdio(&["--guard", "p.toml", "--owner", "ana"]);
    let (mut proxy, token) = (start(), "q7Zp2LxV9mT4wRb8");
    proxy.converse(&tool_call(1, "create", json!({})), &tool_result(1, &json!({"token": token}).to_string()));
    proxy.finish();
    start().converse(&tool_call(1, "delete", json!({"key": token})), &tool_result(1, ""));
    assert!(owned(&lab).is_empty());
}
