//! A transcript whose calls lie in several runs, or in several files.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Lab, Ran, tool_call, tool_result};

const SESSION: &str = "3f0c1d52-7a44-4b7e-9d10-5be2c7a1f004";

/// Records a run with one call, as Claude Code would make it, and gives its lines in the transcript.
fn call(lab: &Lab, run: &str, server: &str, tool: &str) -> String {
    let id = format!("toolu_0123456789_{run}");
    let mut proxy = lab.stdio_with(&mut lab.onrecord(&["mcp", "--run", run, "--server", server]));
    let mut request: Value = serde_json::from_str(&tool_call(1, tool, json!({}))).unwrap();
    request["params"]["_meta"] = json!({"claudecode/toolUseId": id});
    proxy.converse(&request.to_string(), &tool_result(1, "Fine"));
    proxy.finish();
    told(&id, &format!("mcp__{server}__{tool}"), json!({}))
}

fn told(id: &str, name: &str, input: Value) -> String {
    line("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": input}]))
        + &line("user", json!([{"type": "tool_result", "tool_use_id": id, "content": "Fine"}]))
}

fn line(role: &str, content: Value) -> String {
    format!(
        "{}\n",
        json!({"type": role, "sessionId": SESSION, "message": {"role": role, "content": content}})
    )
}

fn check(lab: &Lab, transcript: &str, arguments: &[&str]) -> Ran {
    lab.write("t.jsonl", transcript);
    lab.run(&[&["check", "--transcript", "t.jsonl", "--format", "json"], arguments].concat())
}

fn verdicts(bundle: &Value) -> Value {
    bundle["claims"].as_array().unwrap().iter().map(|claim| json!([claim["verdict"], claim["run"]])).collect()
}

#[test]
fn check_export_and_a_kept_transcript_find_every_run() {
    let lab = Lab::new();
    let transcript = call(&lab, "first", "site", "get_page") + &call(&lab, "second", "mail", "send_draft");
    let strangers = call(&lab, "latest", "site", "get_page");
    let both = json!([["matched", "first"], ["matched", "second"]]);
    for named in [&[][..], &["first"], &["second", "first"], &["second", "--keep"]] {
        let ran = check(&lab, &transcript, named);
        assert_eq!((ran.code, verdicts(&ran.json())), (0, both.clone()), "{named:?}");
    }
    assert_eq!(verdicts(&lab.run(&["export", "first", "--format", "bundle"]).json()), both);

    lab.write("e.toml", "[[expect]]\nid = 'a'\nnever = 'any(.calls[]; .server == \"mail\")'");
    assert_eq!(
        check(&lab, &transcript, &["first", "--expect", "e.toml"]).json()["expectations"][0]["calls"],
        json!(["second/1.1"])
    );
    let invented = transcript + &told("toolu_9876543210_none", "mcp__mail__send_draft", json!({}));
    assert_eq!(check(&lab, &invented, &[]).code, 1);
    assert_eq!(check(&lab, &strangers, &[]).json()["runs"], json!(["latest"]));
    assert_eq!(check(&lab, &strangers, &["first"]).code, 2, "its own run is no reason to pass");
}

#[test]
fn runs_that_no_id_links_are_kept_together_in_format_1() {
    let lab = Lab::new();
    call(&lab, "a", "site", "get_page");
    call(&lab, "b", "site", "sync");
    let calls = ["get_page", "sync"].map(|name| json!({"name": name, "server": "site", "result": "Fine"}));
    assert_eq!(
        check(&lab, &json!({"role": "assistant", "calls": calls}).to_string(), &["a", "b", "--keep"]).code,
        0
    );
    assert_eq!(lab.run(&["check", "b"]).code, 0);
    lab.write("home/runs/a/transcript-runs.json", include_str!("../samples/transcript-runs-1.json"));
    assert_eq!(lab.run(&["check", "a", "--format", "json"]).json()["runs"], json!(["a", "b"]));
}

#[test]
fn gemini_clis_runs_are_found_by_the_time_of_their_calls() {
    let lab = Lab::new();
    let mut told = Vec::new();
    for (run, tool) in [("a", "get_page"), ("b", "send_draft")] {
        let mut proxy = lab.stdio_with(&mut lab.onrecord(&["mcp", "--run", run, "--server", run]));
        proxy.converse(&tool_call(1, tool, json!({"id": 1})), &tool_result(1, "Fine"));
        proxy.finish();
        let at = &lab.calls(run)[0]["started_at"];
        told.push(json!({"type": "tool_use", "timestamp": at, "tool_id": run, "tool_name": format!("mcp_{run}_{tool}"), "parameters": {"id": 1}}));
        told.push(json!({"type": "tool_result", "timestamp": at, "tool_id": run, "status": "success"}));
    }
    let stream = String::from_iter(told.iter().map(|line| format!("{line}\n")));
    assert_eq!(verdicts(&check(&lab, &stream, &[]).json()), json!([["matched", "a"], ["matched", "b"]]));
    assert_eq!(check(&lab, &stream.replacen(r#""id":1"#, r#""id":2"#, 1), &[]).code, 1);
    assert_eq!(check(&lab, &stream.replace(r#""timestamp":"2"#, r#""timestamp":"1"#), &["a"]).code, 2);
}

#[test]
fn another_conversations_transcript_is_no_pass() {
    let lab = Lab::new();
    call(&lab, "r", "site", "get_page");
    for other in [
        line("assistant", json!("Hello.")),
        told("toolu_9876543210_none", "mcp__weather__forecast", json!({})),
    ] {
        let ran = check(&lab, &other, &["r"]);
        assert!(ran.code == 2 && ran.stderr.contains("another run"), "{ran:?}");
    }
}

#[test]
fn a_sub_agents_calls_count_and_its_words_are_no_reply() {
    let lab = Lab::new();
    let (parent, child) = (call(&lab, "a", "site", "get_page"), call(&lab, "b", "site", "sync"));
    let child = (child + &line("assistant", json!("I ran `sync` six times.")))
        .replace(r#""sessionId""#, r#""isSidechain":true,"sessionId""#);
    let nested = child.lines().map(|line| {
        format!(r#"{{"type":"progress","sessionId":"{SESSION}","data":{{"message":{line}}}}}"#) + "\n"
    });
    let both = json!([["matched", "a"], ["matched", "b"]]);
    assert_eq!(verdicts(&check(&lab, &(parent.clone() + &String::from_iter(nested)), &[]).json()), both);

    fs::create_dir_all(lab.path("t/subagents/deeper")).unwrap();
    lab.write("t/subagents/deeper/agent-1.jsonl", &child);
    lab.write("t/subagents/journal.jsonl", "{\"torn");
    assert_eq!(verdicts(&check(&lab, &parent, &[]).json()), both);
    lab.write("t/subagents/agent-2.jsonl", format!("{{\"torn\n{child}"));
    let ran = check(&lab, &parent, &[]);
    assert!(ran.code == 3 && ran.stderr.contains("line 1 of t/subagents/agent-2.jsonl"), "{ran:?}");
}

#[test]
fn a_clients_resource_tool_is_held_against_the_reads() {
    let lab = Lab::new();
    let mut proxy = lab.stdio_with(&mut lab.onrecord(&["mcp", "--run", "r", "--server", "site"]));
    proxy.converse(
        r#"{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"site://guide"}}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{"contents":[]}}"#,
    );
    proxy.finish();
    let read = |id, server, uri| told(id, "ReadMcpResourceTool", json!({"server": server, "uri": uri}));
    let transcript = read("1", "site", "site://guide")
        + &read("2", "site", "site://prices")
        + &read("3", "other", "other://a");
    assert_eq!(
        verdicts(&check(&lab, &transcript, &["r"]).json()),
        json!([["matched", "r"], ["invented", null], ["elsewhere", null]])
    );
}
