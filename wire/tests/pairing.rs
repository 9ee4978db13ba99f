//! Scripted dialogues. Each line is `> message` from the agent or `< message` from the upstream, then `=>` and its links.

use onrecord_wire::{Link, Pairing, Payload, Route};

fn describe(links: &[Link<'_>]) -> String {
    let one = |link: &Link<'_>| {
        let status = link.status.map(|status| format!(" {}", status.as_str())).unwrap_or_default();
        format!("{} {}{status}", link.call, link.role.as_str())
    };
    links.iter().map(one).collect::<Vec<_>>().join(", ")
}

/// A digit after the arrow is the HTTP exchange; without one the dialogue is over stdio.
#[track_caller]
fn check(session: Option<&str>, script: &str) {
    let mut pairing = Pairing::default();
    for (number, line) in (1..).zip(script.trim().lines().map(str::trim)) {
        let (said, expected) = line.split_once("=>").unwrap_or((line, ""));
        let (arrow, text) = said.split_at(2);
        let is_agent = arrow.starts_with('>');
        let exchange = arrow[1..].parse().unwrap_or(if is_agent { number } else { 0 });
        let route = Route { session: session.map(Into::into), exchange, seat: None };
        let payload = Payload::parse(text);
        let links = if is_agent {
            pairing.agent_sent(&route, &payload)
        } else {
            pairing.upstream_sent(&route, &payload)
        };
        assert_eq!(describe(&links), expected.trim(), "at: {line}");
    }
}

const STDIO: Option<&str> = Some("");

#[test]
fn each_direction_has_its_own_ids() {
    check(
        STDIO,
        r#"
        > {"id":1,"method":"tools/call","params":{"name":"a","_meta":{"progressToken":"p"}}} => 1 request
        > {"id":"1","method":"never/heard-of"} => 2 request
        < {"id":1,"method":"sampling/createMessage"}
        > {"id":1,"result":{}}
        < {"method":"notifications/progress","params":{"progressToken":"p"}} => 1 related
        < not JSON
        < {"id":"1","error":{"code":-32601}} => 2 answer error
        < {"id":1,"result":{"isError":true}} => 1 answer error
        < {"id":1,"result":{}}
        "#,
    );
}

#[test]
fn a_batch_is_one_call_for_each_request() {
    check(
        STDIO,
        r#"
        > [{"id":1,"method":"ping"},{"method":"notifications/initialized"},7,{"id":2,"method":"ping"}] => 1 request, 2 request
        < [{"id":2,"result":{},"error":null},{"id":1,"error":{}}] => 2 answer ok, 1 answer error
        "#,
    );
}

#[test]
fn an_answer_after_a_cancel_still_counts() {
    check(
        STDIO,
        r#"
        > {"id":1,"method":"tools/call","params":{"name":"a"}} => 1 request
        > {"method":"notifications/cancelled","params":{"requestId":1}} => 1 cancel
        < {"id":1,"result":{}} => 1 answer ok
        "#,
    );
}

#[test]
fn clients_that_use_one_id_are_kept_apart() {
    for session in [None, Some("shared")] {
        check(
            session,
            r#"
            >1 {"id":1,"method":"tools/call"} => 1 request
            >2 {"id":1,"method":"tools/call"} => 2 request
            <2 {"id":0,"method":"elicitation/create"} => 2 related
            >3 {"id":0,"result":{}} => 2 related
            <2 {"id":1,"error":{}} => 2 answer error
            <1 {"id":1,"result":{}} => 1 answer ok
            "#,
        );
    }
}

#[test]
fn a_retry_with_input_continues_its_call_unless_it_asks_for_something_else() {
    check(
        STDIO,
        r#"
        > {"id":1,"method":"tools/call","params":{"name":"a","arguments":{"x":1,"y":2}}} => 1 request
        < {"id":1,"result":{"resultType":"input_required","requestState":"s"}} => 1 related
        > {"id":2,"method":"tools/call","params":{"name":"a","arguments":{"x":9},"requestState":"s"}} => 2 request
        > {"id":3,"method":"tools/call","params":{"name":"a","arguments":{"y":2,"x":1},"requestState":"s"}} => 1 retry
        < {"id":3,"result":{"resultType":"input_required","inputRequests":{}}} => 1 related
        > {"id":4,"method":"tools/call","params":{"name":"a","arguments":{"x":1,"y":2},"inputResponses":{}}} => 1 retry
        < {"id":4,"result":{"resultType":"complete"}} => 1 answer ok
        "#,
    );
}

#[test]
fn a_task_ends_in_a_poll_or_a_notification() {
    check(
        None,
        r#"
        >1 {"id":1,"method":"tools/call","params":{"name":"a"}} => 1 request
        <1 {"id":1,"result":{"resultType":"task","taskId":"t","status":"working"}} => 1 related
        >2 {"id":1,"method":"tasks/get","params":{"taskId":"t"}} => 1 related
        <2 {"id":1,"error":{"code":-32603}} => 1 related
        >3 {"id":1,"method":"tasks/get","params":{"taskId":"t"}} => 1 related
        <3 {"id":1,"result":{"taskId":"t","status":"completed","result":{"isError":true}}} => 1 task-answer error
        <9 {"method":"notifications/tasks","params":{"taskId":"t","status":"completed","result":{}}} => 1 related
        >4 {"id":1,"method":"tasks/get","params":{"taskId":"another"}} => 2 request
        >5 {"id":1,"method":"tools/call","params":{"name":"a"}} => 3 request
        <5 {"id":1,"result":{"resultType":"task","taskId":"u","status":"working"}} => 3 related
        >6 {"id":1,"method":"tasks/cancel","params":{"taskId":"u"}} => 3 cancel
        <9 {"method":"notifications/tasks","params":{"taskId":"u","status":"completed","result":{}}} => 3 task-answer ok
        "#,
    );
}

#[test]
fn an_older_task_ends_in_its_result() {
    check(
        STDIO,
        r#"
        > {"id":1,"method":"tools/call","params":{"name":"a","task":{"ttl":1}}} => 1 request
        < {"id":1,"result":{"task":{"taskId":"t","status":"working"}}} => 1 related
        < {"method":"notifications/tasks/status","params":{"taskId":"t","status":"completed"}} => 1 related
        > {"id":2,"method":"tasks/result","params":{"taskId":"t"}} => 1 related
        < {"id":2,"result":{"content":[]}} => 1 answer ok
        "#,
    );
}

#[test]
fn a_subscription_collects_its_notifications() {
    check(
        STDIO,
        r#"
        > {"id":5,"method":"subscriptions/listen"} => 1 request
        < {"method":"notifications/tools/list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":5}}} => 1 related
        < {"method":"notifications/message","params":{}}
        "#,
    );
}
