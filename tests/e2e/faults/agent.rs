//! An agent that takes a dead proxy in its stride. Many threads can call through one.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, ChildStdin};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{MAX_WAIT, tool_call};

/// Who waits for which id. `None` once the proxy's output has ended.
type Waiting = Arc<Mutex<Option<HashMap<u64, Sender<String>>>>>;

pub(super) enum Agent {
    Lines(Mutex<Option<ChildStdin>>, Waiting),
    Mcp(SocketAddr),
    Rest(SocketAddr),
}

impl Agent {
    pub(super) fn on_stdio(proxy: &mut Child) -> Self {
        let waiting: Waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let (output, theirs) = (BufReader::new(proxy.stdout.take().unwrap()), Arc::clone(&waiting));
        std::thread::spawn(move || {
            for line in output.split(b'\n').map_while(Result::ok) {
                let reply: Value = serde_json::from_slice(&line).unwrap_or_default();
                let caller = reply["id"].as_u64().and_then(|id| theirs.lock().unwrap().as_mut()?.remove(&id));
                _ = caller.map(|caller| caller.send(reply.to_string()));
            }
            *theirs.lock().unwrap() = None;
        });
        Self::Lines(proxy.stdin.take().into(), waiting)
    }

    /// All that came back, which is nothing if the proxy has gone.
    pub(super) fn call(&self, mark: u64, tool: &str, thing: u64) -> String {
        let rpc = tool_call(mark, tool, json!({"id": thing, "mark": mark}));
        match self {
            Self::Mcp(address) => post(*address, "/mcp", &rpc),
            Self::Rest(address) => post(*address, &format!("/{tool}/{thing}?mark={mark}"), ""),
            Self::Lines(_, waiting) => {
                let (sender, reply) = mpsc::channel();
                waiting.lock().unwrap().as_mut().map(move |waiting| waiting.insert(mark, sender));
                self.send(format!("{rpc}\n").as_bytes());
                let reply = reply.recv_timeout(MAX_WAIT);
                assert_ne!(reply, Err(RecvTimeoutError::Timeout), "{tool} got no reply");
                reply.unwrap_or_default()
            }
        }
    }

    pub(super) fn send(&self, bytes: &[u8]) {
        let Self::Lines(input, _) = self else { panic!("only a stdio agent has an input") };
        _ = input.lock().unwrap().as_mut().unwrap().write_all(bytes);
    }

    pub(super) fn close(&self) {
        if let Self::Lines(input, _) = self {
            input.lock().unwrap().take();
        }
    }
}

fn post(address: SocketAddr, target: &str, body: &str) -> String {
    let head = format!("POST {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n");
    let mut response = Vec::new();
    let outcome = TcpStream::connect(address).and_then(|mut socket| {
        socket.set_read_timeout(Some(MAX_WAIT))?;
        socket.write_all(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
        socket.read_to_end(&mut response)
    });
    assert!(
        !outcome.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock),
        "{target} got no reply"
    );
    String::from_utf8_lossy(&response).into_owned()
}
