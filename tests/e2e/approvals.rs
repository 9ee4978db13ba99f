//! How a person settles a refusal, and sees what was changed.

use serde_json::{Value, json};

use crate::guard::{guarded, owned};
use crate::support::{Lab, tool_call, tool_result, until};

fn latest_refusal(lab: &Lab) -> String {
    let refusals = lab.run(&["approve", "--format", "json"]).json();
    refusals.as_array().unwrap().last().unwrap()["call"].as_str().unwrap().to_owned()
}

#[test]
fn an_approval_lets_that_owner_make_that_call_once_and_grants_nothing() {
    let lab = Lab::new();
    let [mut ana, mut bo] = ["ana", "bo"].map(|owner| guarded(&lab, &["--owner", owner, "--prefix", "t-"]));
    let calls = [
        ("delete", json!({"id": 9, "why": "old"}), "not-owned"),
        ("wipe", json!({}), "no-rule"),
        ("create", json!({"name": "plain"}), "prefix"),
    ];
    for (tool, arguments, code) in calls {
        let call = tool_call(1, tool, arguments);
        ana.agent.say(&call);
        let refusal = ana.agent.hear_json().to_string();
        assert!(refusal.contains("a person can allow it") && !refusal.contains("approve"), "{refusal}");
        assert_eq!(lab.run(&["approve", "r", &latest_refusal(&lab)]).code, 0);

        assert_eq!(bo.refused(&call), code);
        assert_eq!(ana.refused(&tool_call(1, tool, json!({"id": 8, "name": "other"}))), code);
        ana.converse(&call, &tool_result(1, r#"{"id":5}"#));
        assert_eq!(ana.refused(&call), code);
    }
    assert!(owned(&lab).is_empty());
    let notes = lab.column("r", "note");
    assert_eq!(notes.iter().filter_map(Value::as_str).filter(|note| note.contains("approved")).count(), 3);
}

#[test]
fn an_approval_runs_out_and_a_call_with_two_readings_gets_none() {
    let lab = Lab::new();
    let mut proxy = guarded(&lab, &[]);
    let delete = tool_call(1, "delete", json!({"id": 9}));
    assert_eq!(proxy.refused(&delete), "not-owned");
    assert_eq!(lab.run(&["approve", "r", "1.1", "--for", "1ms"]).code, 0);
    until("the approval to run out", || (!lab.run(&["approve"]).stdout.contains("  approved")).then_some(()));
    assert_eq!(proxy.refused(&delete), "not-owned");

    assert_eq!(proxy.refused(&tool_call(1, "delete", json!({"id": 9, "ID": 8}))), "ambiguous");
    let ran = lab.run(&["approve", "r", "1.3"]);
    assert!(ran.code == 2 && ran.stderr.contains("no refusal at call 1.3 that can be approved"), "{ran:?}");
}

#[test]
fn changes_lists_what_each_owner_did_oldest_first() {
    let lab = Lab::new();
    let [mut ana, mut bo] = ["ana", "bo"].map(|owner| guarded(&lab, &["--owner", owner, "--workspace", "w"]));
    ana.converse(&tool_call(1, "create", json!({})), &tool_result(1, r#"{"id":1}"#));
    bo.converse(&tool_call(1, "create", json!({})), &tool_result(1, r#"{"id":2}"#));
    assert_eq!(bo.refused(&tool_call(2, "delete", json!({"id": 1}))), "not-owned");
    ana.converse(&tool_call(2, "delete", json!({"id": 1})), &tool_result(2, ""));

    let changes = |flags: &[&str]| -> Value {
        let rows = lab.run(&[&["changes", "--format", "json"], flags].concat()).json();
        let brief = |row: &Value| json!([row["owner"], row["effect"], row["resource"], row["call"]]);
        rows.as_array().unwrap().iter().map(brief).collect()
    };
    assert_eq!(
        changes(&["--since", "1h", "--workspace", "w"]),
        json!([
            ["ana", "created", "thing/1", "1.1"],
            ["bo", "created", "thing/2", "2.1"],
            ["ana", "deleted", "thing/1", "1.2"]
        ])
    );
    assert_eq!(changes(&["--owner", "bo"]), json!([["bo", "created", "thing/2", "2.1"]]));
    assert_eq!(changes(&["--workspace", "other"]), json!([]));
}

#[test]
fn a_grant_warns_of_what_looks_like_a_slip() {
    let lab = Lab::new();
    guarded(&lab, &["--owner", "ana", "--workspace", "w"]).refused(&tool_call(1, "delete", json!({"id": 9})));
    for (resource, owner, workspace, warning) in [
        ("thing/9", "ana", "w", None),
        ("thing/*", "ana", "w", Some("no wildcard")),
        ("thing/9", "anna", "w", Some("nobody has acted as anna")),
        ("thing/9", "ana", "v", Some("no proxy has used the workspace v")),
    ] {
        let said = lab.run(&["owned", "grant", resource, "--owner", owner, "--workspace", workspace]).stderr;
        assert!(warning.map_or(!said.contains("warning"), |warning| said.contains(warning)), "{said}");
    }
}
