use serde_json::json;

use crate::support::{Lab, StdioProxy, tool_call, tool_result, until};

fn start(lab: &Lab, owner: &str, flags: &[&str]) -> StdioProxy {
    lab.stdio_with(lab.onrecord(&["mcp", "--run", owner, "--owner", owner, "--lock"]).args(flags))
}

fn holders(lab: &Lab) -> Vec<String> {
    let locks = lab.run(&["locks", "--format", "json"]).json();
    locks.as_array().unwrap().iter().map(|lock| lock["owner"].as_str().unwrap().to_owned()).collect()
}

fn call(id: u32) -> String {
    tool_call(id, "t", json!({}))
}

#[test]
fn a_wait_holds_up_nothing_else_and_ends_when_cancelled_or_when_the_holder_dies() {
    let lab = Lab::new();
    let (mut ana, mut bo) = (start(&lab, "ana", &[]), start(&lab, "bo", &[]));
    ana.converse(&call(1), &tool_result(1, ""));
    assert_eq!(holders(&lab), ["ana"]);

    bo.agent.say(&call(1));
    bo.agent.say(&call(2));
    bo.converse(r#"{"id":3,"method":"tools/list"}"#, r#"{"id":3,"result":{}}"#);
    bo.ask(r#"{"method":"notifications/cancelled","params":{"requestId":1}}"#);
    until("the wait to end", || (lab.column("bo", "status")[0] == "unsent").then_some(()));
    drop(ana);
    assert_eq!(bo.upstream.hear_json()["id"], 2);
    assert_eq!(holders(&lab), ["bo"]);
}

#[test]
fn a_lock_goes_idle_only_when_no_call_is_outstanding() {
    let lab = Lab::new();
    let mut ana = start(&lab, "ana", &["--lock-idle", "1ms"]);
    let mut bo = start(&lab, "bo", &["--lock-wait", "100ms"]);
    ana.ask(&call(1));
    assert_eq!(bo.refused(&call(1)), "locked");
    ana.answer(&tool_result(1, ""));
    until("the lock to go idle", || holders(&lab).is_empty().then_some(()));
    bo.converse(&call(2), &tool_result(2, ""));
    assert!(lab.journal("ana").contains("ana took the lock"));
}

#[test]
fn an_http_agent_that_leaves_while_it_waits_has_sent_nothing() {
    let lab = Lab::new();
    let mut ana = start(&lab, "ana", &["--lock-name", "shared"]);
    ana.converse(&call(1), &tool_result(1, ""));
    let (proxy, upstream) = lab.listen("rest", "", &["--lock-name", "shared"]);
    let agent = proxy.request("DELETE /a", "");
    until("the wait", || lab.journal("r").contains("waits for the lock").then_some(()));
    drop(agent);
    until("the call to end", || (lab.column("r", "status") == ["unsent"]).then_some(()));
    assert!(upstream.is_untouched());
}
