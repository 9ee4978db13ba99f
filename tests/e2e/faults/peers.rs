//! Upstreams and agents that reset, stall, stop halfway, talk nonsense or never stop.

use std::io::Write;
use std::net::{Shutdown, TcpStream};

use super::agent::Agent;
use super::store::go_on;
use super::world::{Way, World};
use crate::support::{MAX_WAIT, Peer, until};

#[test]
fn a_broken_answer_is_unknown_and_the_agent_is_told() {
    Way::each(&Way::ALL, |way| {
        let mut faults = vec!["close", "garbage", "half"];
        if !matches!(way, Way::Stdio | Way::ToStdio) {
            faults.extend(["reset", "half-head", "bad-chunk"]);
        }
        // To the REST door, these are answers like any other.
        if matches!(way, Way::Http | Way::ToHttp) {
            faults.extend(["half-event", "bottomless"]);
        }
        // An HTTP agent gets the page itself.
        faults.extend((way == Way::ToHttp).then_some("page"));
        let world = World::new(way);
        for fault in &faults {
            let mut proxy = world.start(&["--max-message", "4KB"]);
            let (_, reply) = world.call(&proxy.agent, fault, 0);
            assert!(reply.contains("it may have taken effect"), "{fault}: {reply}");
            // A wrapper ends with its upstream.
            assert!(way == Way::Stdio || world.is_answered(&proxy.agent, "create"), "after {fault}");
            proxy.stop();
        }
        let calls = world.lab.calls("r");
        let broken = calls.iter().filter(|call| !call["name"].as_str().unwrap().contains("create"));
        assert_eq!(broken.map(|call| &call["status"]).collect::<Vec<_>>(), vec!["unknown"; faults.len()]);
        world.audit("broken answers");
        assert_eq!(world.read_with_every_tool("broken answers"), 0);
    });
}

#[test]
fn an_upstream_that_stalls_or_never_stops_holds_up_no_other_call_and_no_stop() {
    Way::each(&Way::ALL, |way| {
        let world = World::new(way);
        let mut proxy = world.start(&[]);
        std::thread::scope(|scope| {
            for fault in ["stall", "chatter"] {
                scope.spawn(|| world.call(&proxy.agent, fault, 0));
            }
            until("both calls", || (world.store.truth().seen.len() == 2).then_some(()));
            until("chatter", || world.lab.journal("r").contains("resources/updated").then_some(()));
            let is_answered = world.is_answered(&proxy.agent, "create");
            proxy.process.signal("TERM");
            assert!(is_answered);
        });
        proxy.stop();
        assert_eq!(world.lab.column("r", "status"), ["unknown", "unknown", "ok"]);
        world.audit("stall");
        assert_eq!(world.read_with_every_tool("stall"), 0);
    });
}

#[test]
fn a_broken_request_reaches_no_upstream_and_holds_up_no_other() {
    Way::each(&[Way::Http, Way::Rest, Way::ToStdio], |way| {
        let world = World::new(way);
        let mut proxy = world.start(&["--max-message", "4KB"]);
        let (Agent::Mcp(address) | Agent::Rest(address)) = proxy.agent else { panic!("it listens") };
        let target = if way == Way::Rest { "/create/0?mark=99" } else { "/mcp" };
        let head = format!("POST {target} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n");
        let begin = |text: &str| {
            let mut socket = TcpStream::connect(address).unwrap();
            socket.set_read_timeout(Some(MAX_WAIT)).unwrap();
            socket.write_all(text.as_bytes()).unwrap();
            socket
        };
        let half = format!("{head}Content-Length: 99\r\n\r\n{{\"id\":1,");
        let chunked = format!("{head}Transfer-Encoding: chunked\r\n\r\n");
        let _stalled = [begin(""), begin(&head), begin(&half)];
        for text in ["\0]} nonsense\r\n\r\n", &head, &half, &format!("{chunked}zz\r\n")] {
            let socket = begin(text);
            _ = socket.shutdown(Shutdown::Write);
            let response = Peer::from(socket).read_to_close();
            assert!(response.is_empty() || response.starts_with(b"HTTP/1.1 400"), "{text}");
        }
        // Closing with the interim response unread resets the connection.
        begin(&format!("{head}Expect: 100-continue\r\nContent-Length: 99\r\n\r\n")).peek(&mut [0]).unwrap();
        // An upload that the guard allows would stream through, for as long as the upstream takes it.
        let endless = begin(&chunked.replace("/create/", "/delete/"));
        std::thread::scope(|scope| {
            scope.spawn(|| go_on(&endless, &format!("400\r\n{}\r\n", " ".repeat(1024))));
            assert!(world.is_answered(&proxy.agent, "create"));
            assert!((400..500).contains(&Peer::from(endless.try_clone().unwrap()).read().status()));
            _ = endless.shutdown(Shutdown::Both);
        });
        proxy.stop();
        assert_eq!(world.store.truth().seen, [1]);
        world.audit("broken requests");
        assert_eq!(world.read_with_every_tool("broken requests"), 0);
    });
}

#[test]
fn a_stdio_agent_may_talk_nonsense_and_leave_halfway_through_a_line() {
    Way::each(&[Way::Stdio, Way::ToHttp], |way| {
        let world = World::new(way);
        let mut proxy = world.start(&["--max-message", "4KB"]);
        proxy.agent.send(b"\0\xff]} nonsense\n");
        proxy.agent.send(&[vec![b'['; 1 << 20], vec![b'\n']].concat());
        assert!(world.is_answered(&proxy.agent, "create"));
        proxy.agent.send(br#"{"id":2,"method":"tools/call","params":{"name":"create","#);
        proxy.agent.close();
        assert_eq!(proxy.process.exit_code(), Some(0));
        assert_eq!(world.store.truth().seen, [1]);
        assert_eq!(world.read_with_every_tool("nonsense"), 0);
    });
}
