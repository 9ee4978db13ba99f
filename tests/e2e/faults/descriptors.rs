//! A thousand open streams, and what is left of them afterwards.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{End, Lab, Listening, Peer, Process, Upstream, tool_call, tool_result, until};

const STREAMS: usize = 1000;
/// Unlike `Peer::start_events`, it keeps the connection for another request.
const EVENTS: &str =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

/// The test holds both ends of each stream, which is more than the usual limit allows.
fn make_room() {
    let pid = std::process::id().to_string();
    assert!(Command::new("prlimit").args(["--pid", &pid, "--nofile=8192:"]).status().unwrap().success());
}

fn descriptors(process: &Process) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", process.0.id())).unwrap().count()
}

fn wait_until_flat(process: &Process, before: usize) {
    until("the descriptors to close", || (descriptors(process) <= before).then_some(()));
}

fn open_stream(upstream: &Upstream) -> Peer {
    let mut server = upstream.accept();
    server.read();
    server.send(EVENTS);
    server
}

fn through_door(door: &str) {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen(door, "/mcp", &[]);
    let before = descriptors(&proxy.process);
    let open = |_| {
        let (mut agent, server) = (proxy.request("GET /mcp", ""), open_stream(&upstream));
        agent.read_head();
        (agent, server)
    };
    let streams: Vec<_> = (0..STREAMS).map(open).collect();
    assert_eq!(descriptors(&proxy.process), before + 2 * STREAMS);
    // A third are left by the agent, a third break, and a third end well. The upstream closes only the broken ones.
    let end = |(at, (mut agent, mut server)): (usize, (Peer, Peer))| {
        if at % 3 == 2 {
            server.send_chunk("");
            assert!(agent.read_chunks().is_empty());
        }
        ((at % 3 == 1).then_some(agent), (at % 3 != 1).then_some(server))
    };
    let _kept: Vec<_> = streams.into_iter().enumerate().map(end).collect();
    wait_until_flat(&proxy.process, before);
}

fn through_bridge_to_stdio() {
    let lab = Lab::new();
    let proxy = Listening::started(&mut lab.onrecord(&["mcp", "--listen", "127.0.0.1:0", "--", "cat"]));
    let before = descriptors(&proxy.process);
    let mut agents: Vec<_> = (0..STREAMS).map(|_| proxy.request("GET /mcp", "")).collect();
    assert!(agents.iter_mut().all(|agent| agent.read_head().status() == 200));
    assert_eq!(descriptors(&proxy.process), before + STREAMS);
    drop(agents);
    wait_until_flat(&proxy.process, before);
}

/// It starts with as few descriptors as macOS gives a program.
fn through_bridge_to_http() {
    let (lab, upstream) = (Lab::new(), Upstream::new());
    let mut command = lab.program("sh");
    command.args(["-c", r#"ulimit -S -n 256; exec "$@""#, "sh", crate::support::BINARY, "mcp", "--url"]);
    command.arg(format!("http://{}", upstream.address()));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut agent, process) =
        (End::new(child.stdout.take().unwrap(), child.stdin.take().unwrap()), Process(child));
    let open = |id| {
        agent.say(&tool_call(id, "t", json!({})));
        open_stream(&upstream)
    };
    let mut servers: Vec<_> = (0..STREAMS).map(open).collect();
    let before = descriptors(&process) - STREAMS;
    for (id, server) in servers.iter_mut().enumerate() {
        server.send_chunk(format!("data: {}\n\n", tool_result(id, "done")));
        assert_eq!(agent.hear_json()["id"], id);
        if id % 2 == 0 {
            server.send_chunk("");
        }
    }
    wait_until_flat(&process, before);
}

#[test]
fn a_thousand_streams_leave_no_descriptor_behind() {
    make_room();
    std::thread::scope(|scope| {
        scope.spawn(|| through_door("mcp"));
        scope.spawn(|| through_door("rest"));
        scope.spawn(through_bridge_to_stdio);
        scope.spawn(through_bridge_to_http);
    });
}
