//! What the standards allow a peer to do, though few do it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::bridge_to_http::{JSON, answer, greet, start};
use crate::support::{Lab, Process, Upstream, hello, modern, tool_call, tool_result, until};

#[test]
fn chunks_outrank_a_length_in_both_directions() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &[]);
    let framing = "Content-Length: 2\nTransfer-Encoding: chunked";
    let mut agent = proxy.request(&format!("POST /a\n{framing}"), "5\r\nwhole\r\n0\r\n\r\n");
    let request = answer(&upstream, &format!("200 OK\n{framing}"), "4\r\nthis\r\n0\r\n\r\n");
    assert_eq!((request.text(), agent.read().text()), ("whole", "this"));
}

#[test]
fn a_get_keeps_a_body_that_streams() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &[]);
    let mut agent = proxy.request("GET /search\nTransfer-Encoding: chunked", "");
    agent.send_chunk("query");
    let mut server = upstream.accept();
    agent.send_chunk("");
    assert_eq!(server.read().text(), "query");
}

#[test]
fn the_bridge_listens_again_after_a_failed_connection() {
    let lab = Lab::new();
    let (_process, mut agent, upstream) = start(&lab);
    agent.say(&hello(json!({})));
    greet(&upstream, "one");
    agent.hear();
    agent.say(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    answer(&upstream, "202 Accepted", "");
    upstream.accept().read();
    // An empty id takes back the one before it.
    answer(
        &upstream,
        "200 OK\nContent-Type: text/event-stream",
        "id: 1\n\nid\ndata: {\"method\":\"news\"}\n\n",
    );
    assert_eq!(agent.hear_json()["method"], "news");
    assert_eq!(upstream.accept().read().header("last-event-id"), None);
}

#[test]
fn the_bridge_ends_with_a_stream_of_2024() {
    let lab = Lab::new();
    let (mut process, mut agent, upstream) = start(&lab);
    agent.say(&hello(json!({})));
    answer(&upstream, "405 No", "");
    let mut stream = upstream.accept();
    stream.read();
    stream.start_events();
    stream.send_chunk("event: endpoint\ndata: /post?id=1\n\n");
    assert_eq!(answer(&upstream, "202 Accepted", "").start(), "POST /post?id=1");
    drop(stream);
    assert_eq!(agent.hear_json()["error"]["data"]["onrecord/status"], "unknown");
    assert_eq!((process.exit_code(), lab.run(&["verify", "r"]).code), (Some(0), 0));
}

#[test]
fn cancelling_an_answer_that_is_half_written_spoils_no_other() {
    let (lab, upstream) = (Lab::new(), Upstream::new());
    let mut command =
        lab.onrecord(&["mcp", "--run", "r", "--url", &format!("http://{}", upstream.address())]);
    let mut proxy =
        Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let (mut input, mut output) =
        (proxy.0.stdin.take().unwrap(), BufReader::new(proxy.0.stdout.take().unwrap()));
    writeln!(input, "{}", modern(1, "prompts/list", json!({}))).unwrap();
    answer(&upstream, JSON, &tool_result(1, &"x".repeat(2 << 20)));
    output.fill_buf().unwrap();
    writeln!(input, r#"{{"method":"notifications/cancelled","params":{{"requestId":1}}}}"#).unwrap();
    writeln!(input, "{}", modern(2, "prompts/list", json!({}))).unwrap();
    answer(&upstream, JSON, &tool_result(2, "short"));
    drop(input);
    let id = |line: std::io::Result<String>| {
        serde_json::from_str::<Value>(&line.unwrap()).ok().map(|reply| reply["id"].clone())
    };
    assert_eq!(output.lines().map(id).collect::<Vec<_>>(), [Some(json!(1)), Some(json!(2))]);
}

#[test]
fn a_server_that_cancels_its_own_question_cancels_no_agents_call() {
    let lab = Lab::new();
    let mut hosted = lab.host(&[]);
    let (session, mut server) = hosted.first_session(json!({}));
    let mut agent = hosted.post(&session, tool_call(7, "t", json!({})));
    let number = server.hear_json()["id"].take();
    server.say(&json!({"method": "notifications/cancelled", "params": {"requestId": number}}).to_string());
    until("its line", || lab.journal("r").contains("notifications/cancelled").then_some(()));
    server.say(&tool_result(number, "done"));
    assert_eq!(agent.read().text(), tool_result(7, "done"));
}
