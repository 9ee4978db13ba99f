//! A stdio proxy whose upstream is the test itself, reached through two FIFOs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use serde_json::Value;

use super::{Lab, MAX_WAIT, Process};

pub(crate) struct StdioProxy {
    pub(crate) process: Process,
    pub(crate) agent: End,
    pub(crate) upstream: End,
}

pub(crate) struct End {
    output: Option<Box<dyn Write + Send>>,
    lines: Receiver<Vec<u8>>,
}

impl Lab {
    /// Records run `r`.
    pub(crate) fn stdio(&self, flags: &[&str]) -> StdioProxy {
        self.stdio_with(self.onrecord(&["mcp", "--run", "r"]).args(flags))
    }

    pub(crate) fn stdio_with(&self, command: &mut Command) -> StdioProxy {
        static PAIRS: AtomicU32 = AtomicU32::new(0);
        let pair = PAIRS.fetch_add(1, Ordering::Relaxed);
        let [requests, answers] = ["requests", "answers"].map(|name| self.path(&format!("{name}{pair}")));
        assert!(Command::new("mkfifo").args([&requests, &answers]).status().unwrap().success());
        // The paths go by the environment, so that all upstreams in a lab have one command.
        command.args(["--", "sh", "-c", r#"exec 3<&0; cat <&3 >"$REQUESTS" & exec cat <"$ANSWERS""#]);
        command.env("REQUESTS", &requests).env("ANSWERS", &answers);
        let log = File::options().create(true).append(true).open(self.path("stderr")).unwrap();
        let mut process =
            Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let agent = End::new(process.0.stdout.take().unwrap(), process.0.stdin.take().unwrap());
        StdioProxy { process, agent, upstream: End::at_fifos(requests, answers) }
    }
}

impl StdioProxy {
    /// A request and its answer, both of which must pass unchanged.
    pub(crate) fn converse(&mut self, request: &str, answer: &str) {
        self.ask(request);
        self.answer(answer);
    }

    pub(crate) fn ask(&mut self, line: &str) {
        self.agent.say(line);
        assert_eq!(String::from_utf8_lossy(&self.upstream.hear()), format!("{line}\n"));
    }

    pub(crate) fn answer(&mut self, line: &str) {
        self.upstream.say(line);
        assert_eq!(String::from_utf8_lossy(&self.agent.hear()), format!("{line}\n"));
    }

    /// Answers a request that the proxy made by itself, and returns it.
    pub(crate) fn answer_own_request(&mut self, result: Value) -> Value {
        let request = self.upstream.hear_json();
        assert!(request["id"].as_str().is_some_and(|id| id.starts_with("onrecord-")), "{request}");
        self.upstream
            .say(&serde_json::json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string());
        request
    }

    /// Sends a call that must be refused, and returns the code.
    pub(crate) fn refused(&mut self, line: &str) -> Value {
        self.agent.say(line);
        super::refusal_code(&self.agent.hear_json()).clone()
    }

    /// Ends the conversation in good order.
    pub(crate) fn finish(mut self) {
        self.agent.close();
        assert!(self.upstream.hear().is_empty(), "the upstream got more than the test read");
        self.upstream.close();
        assert_eq!(self.process.exit_code(), Some(0));
    }
}

impl End {
    pub(super) fn at_fifos(requests: PathBuf, answers: PathBuf) -> Self {
        let (opened, end) = mpsc::channel();
        std::thread::spawn(move || {
            opened.send(Self::new(File::open(requests).unwrap(), File::create(answers).unwrap())).is_ok()
        });
        end.recv_timeout(MAX_WAIT).expect("the upstream did not start")
    }

    pub(crate) fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let (mut input, mut line) = (BufReader::new(input), Vec::new());
            while input.read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
                && sender.send(line.split_off(0)).is_ok()
            {}
        });
        Self { output: Some(Box::new(output)), lines }
    }

    pub(crate) fn send(&mut self, bytes: &[u8]) {
        self.output.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub(crate) fn say(&mut self, line: &str) {
        self.send(format!("{line}\n").as_bytes());
    }

    /// The next line. Empty once the other side has closed.
    pub(crate) fn hear(&mut self) -> Vec<u8> {
        match self.lines.recv_timeout(MAX_WAIT) {
            Err(RecvTimeoutError::Timeout) => panic!("no line came"),
            heard => heard.unwrap_or_default(),
        }
    }

    pub(crate) fn hear_json(&mut self) -> Value {
        serde_json::from_slice(&self.hear()).unwrap()
    }

    pub(crate) fn close(&mut self) {
        self.output = None;
    }
}
