//! What operators need of a listener: limits, a graceful stop, health, metrics and settings from the environment.

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Lab, Listening, Peer, Upstream, address_after, tool_call, tool_result, until};

#[test]
fn connections_past_the_limit_and_slow_requests_are_turned_away() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("mcp", "", &["--max-connections", "1"]);
    let (_agent, _server) = (proxy.request("POST /mcp", "{}"), upstream.accept());
    assert!(proxy.request("POST /mcp", "").read().text().contains("--max-connections"));

    let (proxy, upstream) = lab.listen("mcp", "", &["--request-timeout", "500ms"]);
    let mut no_head = proxy.connect();
    no_head.send("POST /mcp HTTP/1.1\r\n");
    assert_eq!(proxy.request("POST /mcp\nContent-Length: 9", "{").read().status(), 408);
    assert!(no_head.read_to_close().is_empty() && upstream.is_untouched());
}

#[test]
fn a_stop_waits_for_calls_in_flight_and_not_for_endless_streams() {
    let lab = Lab::new();
    let (mut proxy, upstream) = lab.listen("mcp", "", &["--drain", "1h", "--threads", "2"]);
    let (mut listening, mut stream) = (proxy.request("GET /mcp", ""), upstream.accept());
    stream.read();
    stream.start_events();
    listening.read_head();
    let (mut agent, mut server) =
        (proxy.request("POST /mcp", tool_call(1, "t", json!({}))), upstream.accept());
    server.read();
    proxy.process.signal("TERM");
    until("the port to close", || TcpStream::connect(proxy.address).err());
    server.respond("200 OK", tool_result(1, "in time"));
    assert_eq!(agent.read().text(), tool_result(1, "in time"));
    assert_eq!(proxy.process.exit_code(), Some(0));
    assert_eq!((lab.column("r", "status"), lab.run(&["verify", "r"]).code), (vec![json!("ok")], 0));
}

#[test]
fn a_second_signal_stops_at_once() {
    let lab = Lab::new();
    let (mut proxy, upstream) = lab.listen("rest", "", &["--drain", "1h"]);
    let (_agent, _server) = (proxy.request("GET /a", ""), upstream.accept());
    proxy.process.signal("TERM");
    until("the port to close", || TcpStream::connect(proxy.address).err());
    proxy.process.signal("INT");
    assert_eq!(proxy.process.exit_code(), Some(0));
    assert_eq!(lab.run(&["verify", "r"]).code, 0);
}

#[test]
fn variables_stand_for_flags_and_the_admin_address_counts_calls() {
    let (lab, upstream) = (Lab::new(), Upstream::new());
    let url = format!("http://{}", upstream.address());
    let variables = [
        ("URL", &*url),
        ("LISTEN", "0"),
        ("ADMIN", "0"),
        ("GUARD", "auto"),
        ("LOCK", "1"),
        ("AUDIT", "false"),
        ("OWNER", ""),
        ("LOG_FORMAT", "json"),
    ];
    let proxy = Listening::started(
        lab.onrecord(&["rest"]).envs(variables.map(|(name, value)| (format!("ONRECORD_{name}"), value))),
    );
    assert!(proxy.said.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["level"] == "info"));
    assert_eq!(proxy.request("DELETE /things/1", "").read().status(), 403);
    assert_eq!(lab.run(&["locks", "--format", "json"]).json().as_array().unwrap().len(), 1);

    let admin = |path: &str| {
        let mut client =
            Peer::from(TcpStream::connect(address_after("/metrics are at ", &proxy.said).unwrap()).unwrap());
        client.request(&format!("GET {path}"), "");
        client.read()
    };
    assert_eq!(admin("/healthz").status(), 200);
    let metrics = admin("/metrics");
    for line in [
        r#"onrecord_calls_total{status="refused"} 1"#,
        r#"onrecord_refusals_total{code="not-owned",enforced="true"} 1"#,
    ] {
        assert!(metrics.text().contains(line), "{}", metrics.text());
    }
}

#[test]
fn an_upstream_does_not_inherit_the_variables_that_stand_for_flags() {
    let lab = Lab::new();
    let mut command = lab.onrecord(&["mcp", "--", "sh", "-c", "echo ${ONRECORD_SERVER-none} $ONRECORD_RUN"]);
    let output = command.env("ONRECORD_SERVER", "shop").env("ONRECORD_RUN", "r").output().unwrap();
    assert_eq!(output.stdout, b"none r\n");
    assert!(lab.journal("r").contains(r#""server":"shop""#));
}

#[test]
fn completions_are_a_script_that_the_shell_takes() {
    let lab = Lab::new();
    let script = lab.run(&["completions", "bash"]).stdout;
    assert!(script.contains("--lock-wait"));
    assert!(lab.program("bash").arg(lab.write("completions", script)).status().unwrap().success());
}
