//! An upstream that knows the truth: which calls it saw, and whose each thing is. Some of its tools misbehave.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::world::Way;
use crate::support::{MAX_WAIT, tool_result};

const JSON: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n";
const EVENTS: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/event-stream\r\n\r\n";
const NEWS: &str = r#"{"jsonrpc":"2.0","method":"notifications/resources/updated"}"#;

#[derive(Clone, Debug, Default)]
pub(super) struct Truth {
    /// The marks of the calls that came.
    pub(super) seen: Vec<u64>,
    /// Every other id is a stranger's, who also takes each id that the agent frees.
    pub(super) agents_things: BTreeSet<u64>,
    pub(super) trespasses: Vec<u64>,
    is_closed: bool,
}

pub(super) struct Store {
    pub(super) address: SocketAddr,
    truth: Arc<Mutex<Truth>>,
}

struct Request {
    id: Value,
    tool: String,
    thing: u64,
    mark: u64,
}

/// What only the store's answer to this call holds.
pub(super) fn receipt(mark: u64) -> String {
    format!("receipt-{mark}-")
}

impl Store {
    pub(super) fn open(way: Way) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let store = Self { address: listener.local_addr().unwrap(), truth: Arc::default() };
        let truth = Arc::clone(&store.truth);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !truth.lock().unwrap().is_closed) {
                let truth = Arc::clone(&truth);
                socket.set_nodelay(true).unwrap();
                std::thread::spawn(move || match way {
                    Way::Stdio | Way::ToStdio => serve_lines(&socket, &truth),
                    _ => serve_http(&socket, &truth),
                });
            }
        });
        store
    }

    pub(super) fn truth(&self) -> Truth {
        self.truth.lock().unwrap().clone()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.truth.lock().unwrap().is_closed = true;
        _ = TcpStream::connect(self.address);
    }
}

impl Request {
    fn in_rpc(text: &str) -> Option<Self> {
        let call: Value = serde_json::from_str(text).ok()?;
        let (tool, arguments) = (call["params"]["name"].as_str()?.into(), &call["params"]["arguments"]);
        let (thing, mark) = (arguments["id"].as_u64()?, arguments["mark"].as_u64()?);
        Some(Self { id: call["id"].clone(), tool, thing, mark })
    }

    /// From `POST /TOOL/THING?mark=MARK`.
    fn in_path(start: &str) -> Option<Self> {
        let [_, _, tool, thing, _, mark, ..] = start.split([' ', '/', '?', '=']).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            id: Value::Null,
            tool: tool.into(),
            thing: thing.parse().ok()?,
            mark: mark.parse().ok()?,
        })
    }

    /// Returns the answer. A new thing's id is its call's mark.
    fn run(&self, truth: &Mutex<Truth>) -> String {
        let mut truth = truth.lock().unwrap();
        truth.seen.push(self.mark);
        match &*self.tool {
            "create" => _ = truth.agents_things.insert(self.mark),
            "delete" if !truth.agents_things.remove(&self.thing) => truth.trespasses.push(self.thing),
            _ => {}
        }
        let answer = json!({"id": self.mark, "says": receipt(self.mark)}).to_string();
        if self.id.is_null() { answer } else { tool_result(self.id.clone(), &answer) }
    }
}

fn serve_lines(mut socket: &TcpStream, truth: &Mutex<Truth>) -> io::Result<()> {
    for line in BufReader::new(socket).lines() {
        let Some(request) = Request::in_rpc(&line?) else { continue };
        let answer = request.run(truth) + "\n";
        match &*request.tool {
            "close" => break,
            "half" => return socket.write_all(&answer.as_bytes()[..20]),
            "garbage" => return socket.write_all(b"\0\xff]} nonsense\n"),
            "stall" => {}
            "chatter" => {
                let socket = socket.try_clone()?;
                std::thread::spawn(move || go_on(&socket, &format!("{NEWS}\n")));
            }
            _ => socket.write_all(answer.as_bytes())?,
        }
    }
    Ok(())
}

fn serve_http(mut socket: &TcpStream, truth: &Mutex<Truth>) -> io::Result<()> {
    // Closing a socket with unread bytes resets it, so the request is only looked at until it is whole.
    let mut buffer = [0; 4096];
    let (length, request) = loop {
        let length @ 1.. = socket.peek(&mut buffer)? else { return Ok(()) };
        let text = String::from_utf8_lossy(&buffer[..length]);
        let whole = text.split_once("\r\n\r\n");
        if let Some(request) = whole.and_then(|(head, body)| Request::in_rpc(body).or(Request::in_path(head)))
        {
            break (length, request);
        }
        assert!(whole.is_none_or(|(_, body)| body.is_empty()), "the store cannot read {text}");
        std::thread::yield_now();
    };
    let answer = request.run(truth);
    if request.tool == "reset" {
        return Ok(());
    }
    socket.read_exact(&mut buffer[..length])?;
    let whole = |body: &str| format!("{JSON}Content-Length: {}\r\n\r\n{body}", body.len());
    let response = match &*request.tool {
        "close" => String::new(),
        "garbage" => "\0]} nonsense\r\n\r\n".into(),
        "half-head" => JSON.into(),
        "half" => whole(&answer).strip_suffix('}').unwrap().into(),
        "half-event" => format!("{EVENTS}data: {}", &answer[..20]),
        "bad-chunk" => format!("{JSON}Transfer-Encoding: chunked\r\n\r\nzz\r\n"),
        "page" => whole("<html>"),
        "stall" => return socket.read(&mut buffer).map(drop),
        "chatter" => {
            return socket.write_all(EVENTS.as_bytes()).and(go_on(socket, &format!("data: {NEWS}\n\n")));
        }
        "bottomless" => {
            return socket.write_all(format!("{JSON}\r\n").as_bytes()).and(go_on(socket, &" ".repeat(999)));
        }
        _ => whole(&answer),
    };
    socket.write_all(response.as_bytes())
}

/// Sends `piece` until the other end leaves.
pub(super) fn go_on(mut socket: &TcpStream, piece: &str) -> io::Result<()> {
    let deadline = Instant::now() + 2 * MAX_WAIT;
    while Instant::now() < deadline {
        socket.write_all(piece.as_bytes())?;
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
