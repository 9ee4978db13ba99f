use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::{BINARY, End, Lab, Process, Ran, refusal_code, tool_call, tool_result};

#[test]
fn any_bytes_pass_both_ways_and_can_be_recovered() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&[]);
    let deep = "[".repeat(5000) + &"]".repeat(5000) + "\n";
    let lines: [&[u8]; 6] = [
        b"starting up...\n",
        b"\xff\xfe\x00\n",
        b"\n",
        b"\xef\xbb\xbf{ \"a\" : 1.10 }\r\n",
        b"null\n",
        deep.as_bytes(),
    ];
    for line in lines {
        proxy.agent.send(line);
        assert_eq!(proxy.upstream.hear(), line);
        proxy.upstream.send(line);
        assert_eq!(proxy.agent.hear(), line);
    }
    proxy.finish();
    let journal = lab.journal("r");
    let recorded =
        journal.lines().filter_map(|line| onrecord_recorder::journal::Line::parse(line.as_bytes()));
    let recorded: Vec<_> = recorded.filter(|line| line.bytes.is_some()).map(|line| line.content()).collect();
    assert_eq!(recorded, lines.iter().flat_map(|line| [*line, line]).collect::<Vec<_>>());
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}

#[test]
fn batches_questions_retries_and_tasks_each_end_as_one_call() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&["--sync"]);
    proxy.ask(&format!("[{},{}]", tool_call(1, "first", json!({})), tool_call("1", "second", json!({}))));
    proxy.answer(r#"{"jsonrpc":"2.0","id":1,"method":"roots/list"}"#);
    proxy.ask(r#"{"jsonrpc":"2.0","id":1,"result":{"roots":[]}}"#);
    proxy.answer(&format!("[{},{}]", tool_result("1", "for second"), tool_result(1, "for first")));

    proxy.converse(
        &tool_call(2, "asks", json!({})),
        r#"{"id":2,"result":{"resultType":"input_required","requestState":"s"}}"#,
    );
    let retry =
        r#"{"id":3,"method":"tools/call","params":{"name":"asks","arguments":{},"requestState":"s"}}"#;
    proxy.converse(retry, r#"{"id":3,"result":{"resultType":"task","taskId":"t","status":"working"}}"#);
    let done =
        r#"{"id":4,"result":{"taskId":"t","status":"completed","result":{"content":[{"text":"at last"}]}}}"#;
    proxy.converse(r#"{"id":4,"method":"tasks/get","params":{"taskId":"t"}}"#, done);

    proxy.ask(&tool_call(5, "dropped", json!({})));
    proxy.ask(r#"{"method":"notifications/cancelled","params":{"requestId":5}}"#);
    proxy.finish();

    let summary = |call: &serde_json::Value| {
        json!([call["name"], call["status"], call["cancelled"], call["result"]["content"][0]["text"]])
    };
    assert_eq!(
        json!(lab.calls("r").iter().map(summary).collect::<Vec<_>>()),
        json!([
            ["first", "ok", false, "for first"],
            ["second", "ok", false, "for second"],
            ["asks", "ok", false, "at last"],
            ["dropped", "unknown", true, null],
        ])
    );
}

#[test]
fn an_oversize_message_ends_only_its_own_call() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&["--max-message", "1KiB"]);
    let bulk = "x".repeat(200_000);
    proxy.agent.say(&format!(
        r#"{{"method":"tools/call","params":{{"name":"big","arguments":{{"a":"{bulk}"}}}},"id":"last"}}"#
    ));
    let refused = proxy.agent.hear_json();
    assert_eq!((&refused["id"], refusal_code(&refused)), (&json!("last"), &json!("too-large")));

    proxy.ask(&tool_call(2, "wordy", json!({})));
    proxy.upstream.say(&tool_result(2, &bulk));
    let withheld = proxy.agent.hear_json();
    assert!(
        withheld["id"] == 2
            && withheld["error"]["message"].as_str().unwrap().contains("may have taken effect")
    );

    proxy.converse(&tool_call(3, "small", json!({})), &tool_result(3, "fine"));
    proxy.finish();
    assert_eq!(lab.column("r", "status"), ["refused", "unknown", "ok"]);
}

#[test]
fn an_upstream_whose_question_or_its_answer_is_oversize_is_told() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&["--max-message", "1KiB"]);
    let bulk = "x".repeat(2000);
    proxy
        .upstream
        .say(&json!({"id": 1, "method": "sampling/createMessage", "params": {"text": bulk}}).to_string());
    proxy.answer(r#"{"id":2,"method":"roots/list"}"#);
    assert_eq!(proxy.upstream.hear_json()["id"], 1);
    proxy.agent.say(&tool_result(2, &bulk));
    let error = proxy.upstream.hear_json();
    assert!(
        error["id"] == 2 && error["error"]["message"].as_str().unwrap().contains("--max-message"),
        "{error}"
    );
}

#[test]
fn the_end_of_input_is_noticed_while_the_upstream_takes_nothing() {
    let lab = Lab::new();
    let mut command = lab.onrecord(&["mcp", "--run", "r", "--drain", "50ms", "--", "sleep", "60"]);
    let mut proxy =
        Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut agent = End::new(proxy.0.stdout.take().unwrap(), proxy.0.stdin.take().unwrap());
    agent.say(&tool_call(1, "write", json!({"text": "x".repeat(1_000_000)})));
    agent.close();
    assert_eq!(proxy.exit_code(), Some(143));
    assert_eq!(lab.column("r", "status"), ["unknown"]);
}

#[test]
fn a_dying_upstream_leaves_its_calls_unknown_and_the_agent_told() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&[]);
    proxy.ask(&tool_call(1, "write", json!({})));
    proxy.upstream.send(b"{\"half\":");
    proxy.upstream.close();
    assert_eq!(proxy.agent.hear(), b"{\"half\":\n");
    assert_eq!(proxy.agent.hear_json()["error"]["data"]["onrecord/status"], "unknown");
    assert_eq!(proxy.process.exit_code(), Some(0));
    assert_eq!(lab.column("r", "status"), ["unknown"]);
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}

#[test]
fn a_call_to_an_upstream_that_no_longer_reads_is_unsent() {
    let lab = Lab::new();
    let mut command =
        lab.onrecord(&["mcp", "--run", "r", "--", "sh", "-c", "exec <&-; echo deaf; exec sleep 60"]);
    let mut proxy =
        Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut agent = End::new(proxy.0.stdout.take().unwrap(), proxy.0.stdin.take().unwrap());
    assert_eq!(agent.hear(), b"deaf\n");
    agent.say(&tool_call(1, "write", json!({})));
    assert_eq!(agent.hear_json()["error"]["data"]["onrecord/status"], "unsent");
    assert_eq!(lab.column("r", "status"), ["unsent"]);
}

#[test]
fn answers_that_are_due_come_after_the_end_of_input() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&[]);
    proxy.ask(&tool_call(1, "slow", json!({})));
    proxy.agent.close();
    assert!(proxy.upstream.hear().is_empty());
    proxy.answer(&tool_result(1, "late"));
    proxy.finish();
    assert_eq!(lab.column("r", "status"), ["ok"]);
}

#[test]
fn a_silent_upstream_is_ended_after_the_drain() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&["--drain", "50ms"]);
    proxy.ask(&tool_call(1, "hangs", json!({})));
    proxy.agent.close();
    assert!(proxy.agent.hear_json()["error"]["message"].as_str().unwrap().contains("--drain"));
    assert_eq!(proxy.process.exit_code(), Some(143));
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}

#[test]
fn no_child_outlives_the_proxy_however_it_ends() {
    for (signal, verdict) in [("INT", 0), ("TERM", 0), ("KILL", 3)] {
        let lab = Lab::new();
        assert!(lab.program("mkfifo").arg("held").status().unwrap().success());
        let stubborn = "trap '' INT TERM; (echo up; exec sleep 60) >held & wait";
        let mut command = lab.onrecord(&["mcp", "--run", "r", "--", "sh", "-c", stubborn]);
        let mut proxy = Process(
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
        );
        let mut grandchild = End::new(std::fs::File::open(lab.path("held")).unwrap(), std::io::sink());
        assert_eq!(grandchild.hear(), b"up\n");
        proxy.signal(signal);
        assert!(grandchild.hear().is_empty(), "the FIFO closes only when the grandchild ends");
        proxy.exit_code();
        assert_eq!(lab.run(&["verify", "r"]).code, verdict, "after SIG{signal}");
    }
}

#[test]
fn stderr_passes_whole_and_is_recorded_without_its_secrets() {
    let lab = Lab::new();
    let mut command = lab.onrecord(&[
        "mcp",
        "--run",
        "r",
        "--credential-env",
        "LOGIN",
        "--",
        "sh",
        "-c",
        "echo \"using $LOGIN\" >&2; exit 7",
    ]);
    let ran = Ran::from(command.env("LOGIN", "plain-words-here").output().unwrap());
    assert_eq!((ran.code, &*ran.stdout), (7, ""));
    assert!(ran.stderr.contains("using plain-words-here\n"));
    assert!(
        lab.journal("r").contains(r#""text":"using [redacted:"#) && !lab.stored().contains("plain-words")
    );
}

#[test]
fn the_proxys_own_failures_exit_125_and_keep_off_stdout() {
    let lab = Lab::new();
    for (arguments, words) in [
        (&["mcp", "--", "no-such-program"][..], "no-such-program"),
        (&["mcp", "--run", "../up", "--", "cat"], "not a run id"),
        (&["mcp", "--credential-env", "UNSET", "--", "cat"], "UNSET is not set"),
        (&["--home", "/dev/null/home", "mcp", "--", "cat"], "cannot create the folder"),
    ] {
        let ran = lab.run(arguments);
        assert!(ran.code == 125 && ran.stdout.is_empty() && ran.stderr.contains(words), "{ran:?}");
    }
}

#[test]
fn a_full_disk_refuses_what_does_not_fit_and_records_what_does() {
    let lab = Lab::new();
    let mut limited = lab.program("sh");
    limited.args(["-c", r#"ulimit -f 40; exec "$@""#, "sh", BINARY, "mcp", "--run", "r"]);
    let mut proxy = lab.stdio_with(&mut limited);
    let bulk = "x".repeat(50_000);
    proxy.agent.say(&tool_call(1, "big", json!({"text": bulk})));
    assert_eq!(refusal_code(&proxy.agent.hear_json()), "unrecorded");
    proxy.ask(&tool_call(2, "wordy", json!({})));
    proxy.upstream.say(&tool_result(2, &bulk));
    assert_eq!(proxy.agent.hear_json()["error"]["data"]["onrecord/status"], "unknown");
    proxy.converse(&tool_call(3, "small", json!({})), &tool_result(3, "fine"));
    proxy.finish();
    assert_eq!(lab.column("r", "status"), ["refused", "unknown", "ok"]);
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}

#[test]
fn an_agent_that_does_not_read_holds_the_upstream_back() {
    let lab = Lab::new();
    let mut command = lab.onrecord(&["mcp", "--run", "r", "--", "yes", &"x".repeat(999)]);
    let mut proxy =
        Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut agent = BufReader::new(proxy.0.stdout.take().unwrap()).lines();
    assert_eq!(agent.by_ref().take(5000).count(), 5000);
    let ahead = lab.journal("r").lines().count() - 5000;
    assert!(ahead < 1200, "the proxy ran {ahead} lines ahead, which is more than a pipe holds");
    drop(agent);
    assert_eq!(
        proxy.exit_code(),
        Some(141),
        "the upstream meets the closed pipe, as it would without the proxy"
    );
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}
