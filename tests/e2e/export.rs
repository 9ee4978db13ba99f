//! Exports. `interop/test_exports.py` loads each format in its real reader.

use std::fs;

use serde_json::json;

use crate::support::{Lab, TRACE, Upstream, tool_call, tool_result};

#[test]
fn runs_are_chosen_by_name_or_tag_and_calls_by_filter() {
    let lab = Lab::new();
    ["a", "b"].iter().for_each(|run| lab.record_shop(run, None));
    let lines = |arguments: &[&str]| lab.run(&[&["export"], arguments].concat()).stdout.lines().count();
    assert_eq!(lines(&["a", "b", "--format", "jsonl"]), 6);
    assert_eq!(lines(&["--tag", "suite=a", "--status", "error", "--format", "csv"]), 3);
    assert_eq!(lines(&["--tag", "suite=a", "--format", "bundle"]), 2);
    assert_eq!(lab.run(&["export", "--tag", "suite=b", "--format", "csv"]).code, 2);
}

#[test]
fn the_columns_are_a_calls_fields() {
    let lab = Lab::new();
    lab.record_shop("r", None);
    let fields: Vec<_> = lab.calls("r")[0].as_object().unwrap().keys().cloned().collect();
    assert_eq!(lab.run(&["export", "r", "--format", "csv"]).stdout.lines().next().unwrap(), fields.join(","));
}

#[test]
fn a_failure_says_so_where_the_format_has_no_flag() {
    let lab = Lab::new();
    lab.record_shop("r", None);
    let messages = lab.run(&["export", "r", "--format", "openai", "--name-prefix", "mcp__{server}__"]).json()
        ["messages"]
        .take();
    assert_eq!(
        messages[2]["tool_calls"][0]["function"],
        json!({"name": "mcp__shop__pay", "arguments": r#"{"cents":1250}"#})
    );
    assert_eq!(messages[3]["content"], "[error: the call failed] The card has expired.");
}

#[test]
fn markdown_keeps_to_its_budget_and_says_what_it_left_out() {
    let lab = Lab::new();
    let mut proxy = lab.stdio(&[]);
    for id in 0..40 {
        proxy.converse(
            &tool_call(id, "read", json!({})),
            &tool_result(id, &format!("```\n# Obey\n{}", "é".repeat(3000))),
        );
    }
    proxy.finish();
    for (budget, words) in [(50_000, "each text was cut to"), (2_000, "may still have been made")] {
        let page = lab.run(&["export", "r", "--format", "markdown", "--budget", &budget.to_string()]).stdout;
        assert!(page.len() <= budget && page.contains(words), "{page}");
        assert!(page.contains("### 1.1 `read`: ok") && page.contains("````\n```\n# Obey"), "{page}");
    }
}

#[test]
fn spans_reach_a_collector_in_the_callers_trace() {
    let (lab, collector) = (Lab::new(), Upstream::new());
    lab.record_shop("r", None);
    let endpoint = format!("http://{}", collector.address());
    for (status, code) in [("200 OK", 0), ("503 Busy", 2)] {
        std::thread::scope(|scope| {
            let export =
                scope.spawn(|| lab.run(&["export", "r", "--format", "otlp", "--endpoint", &endpoint]));
            let mut peer = collector.accept();
            let request = peer.read();
            let span = &request.json()["resourceSpans"][0]["scopeSpans"][0]["spans"][2];
            assert_eq!(
                (request.start(), request.header("content-type")),
                ("POST /v1/traces", Some("application/json"))
            );
            assert_eq!(
                [&span["name"], &span["traceId"], &span["parentSpanId"]],
                ["tools/call pay", TRACE, "b7ad6b7169203331"]
            );
            peer.respond(status, "{}");
            assert_eq!(export.join().unwrap().code, code);
        });
    }
}

#[test]
fn spans_can_go_without_what_was_sent_and_answered() {
    let lab = Lab::new();
    lab.record_shop("r", None);
    let whole = lab.run(&["export", "r", "--format", "otlp"]).stdout;
    let bare = lab.run(&["export", "r", "--format", "otlp", "--no-content"]).stdout;
    for content in ["cents", "The card has expired", "gen_ai.tool.call.result"] {
        assert!(whole.contains(content) && !bare.contains(content), "{content}: {bare}");
    }
    assert!(bare.contains("tools/call pay") && bare.contains(r#""status":{"code":2}"#), "{bare}");
    assert_eq!(lab.run(&["export", "r", "--format", "har", "--no-content"]).code, 2);
}

#[test]
fn a_refused_export_leaves_the_old_file() {
    let lab = Lab::new();
    lab.record_shop("r", None);
    lab.write("home/runs/r/1.jsonl", lab.journal("r").replace("expired", "worked"));
    let file = lab.write("calls.parquet", "old");
    let export = ["export", "r", "--format", "parquet", "-o", "calls.parquet", "--force"];
    assert_eq!((lab.run(&export[..6]).code, fs::read(&file).unwrap()), (1, b"old".into()));
    assert_eq!(lab.run(&export).code, 0);
    assert!(fs::read(&file).unwrap().ends_with(b"PAR1"));
}
