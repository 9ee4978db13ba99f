//! Starting a wrapped server, greeting it, and listing its tools. No tool is called.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use onrecord_recorder::Run;
use onrecord_wire::{FIRST_WITHOUT_HANDSHAKE, LAST_WITH_HANDSHAKE};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time;

use super::launch::Launch;

/// Longer than the proxy takes to end a server that ignores it.
const EXIT_WAIT: Duration = Duration::from_secs(5);
const MAX_STDOUT: u64 = 64 * 1024 * 1024;
const STDERR_KEPT: usize = 16 * 1024;
const MAX_PAGES: usize = 100;

pub(super) struct Trial {
    /// How many tools it lists.
    pub(super) outcome: Result<usize, Failure>,
    /// The first line on stdout that was no message.
    pub(super) noise: Option<String>,
    /// Its end.
    pub(super) stderr: String,
    pub(super) exit_code: Option<i32>,
    /// Of the first answer from a hosted server that was no success.
    pub(super) http_status: Option<u16>,
}

pub(super) enum Failure {
    Ended,
    Silent { method: &'static str },
    Error { method: &'static str, error: Value },
}

/// The run is in the real home, where logins are, and is deleted however the trial ends.
struct TemporaryRun(Run);

impl Drop for TemporaryRun {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(self.0.folder());
    }
}

pub(super) async fn run(launch: &Launch, run: Run, timeout: Duration) -> io::Result<Trial> {
    let (run, mut invocation) = (TemporaryRun(run), launch.invocation.clone());
    invocation.set("--run", &run.0.name());
    invocation.set("--drain", "100ms");
    let mut proxy = Command::new(launch.find(&launch.binary).ok_or(io::ErrorKind::NotFound)?)
        .args(invocation.arguments())
        .env_clear()
        .envs(&launch.environment)
        .current_dir(&launch.directory)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let pipes = proxy.stdin.take().zip(proxy.stdout.take()).zip(proxy.stderr.take());
    let ((requests, answers), errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let errors = tokio::spawn(read_end(errors));
    let answers = BufReader::new(answers.take(MAX_STDOUT));
    let mut connection = Connection { requests, answers, timeout, last_id: 0, is_modern: false, noise: None };

    let outcome = connection.count_tools().await;
    let Connection { requests, mut answers, noise, .. } = connection;
    drop(requests);
    let ended = async {
        _ = tokio::io::copy(&mut answers, &mut tokio::io::sink()).await;
        proxy.wait().await
    };
    let exit_code = time::timeout(EXIT_WAIT, ended).await.ok().and_then(|status| status.ok()?.code());
    _ = proxy.kill().await;
    let stderr = time::timeout(EXIT_WAIT, errors).await.ok().and_then(Result::ok).unwrap_or_default();
    let http_status = run.0.survey().ok().and_then(|survey| {
        survey.calls().flatten().find_map(|call| call.http_status.filter(|status| *status >= 400))
    });
    Ok(Trial { outcome, noise, stderr, exit_code, http_status })
}

struct Connection {
    requests: ChildStdin,
    answers: BufReader<Take<ChildStdout>>,
    timeout: Duration,
    last_id: u64,
    is_modern: bool,
    noise: Option<String>,
}

impl Connection {
    async fn count_tools(&mut self) -> Result<usize, Failure> {
        if self.greet().await?["capabilities"].get("tools").is_none() {
            return Ok(0);
        }
        let (mut count, mut params) = (0, json!({}));
        for _ in 0..MAX_PAGES {
            let page = self.ask("tools/list", params).await?;
            count += page["tools"].as_array().map_or(0, Vec::len);
            let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else { break };
            params = json!({"cursor": cursor});
        }
        Ok(count)
    }

    /// The handshake comes first, since some older servers die of a request that they do not know.
    async fn greet(&mut self) -> Result<Value, Failure> {
        let client = json!({"name": "onrecord", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": LAST_WITH_HANDSHAKE, "capabilities": {}, "clientInfo": client});
        match self.ask("initialize", hello).await {
            Ok(hello) => {
                self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
                Ok(hello)
            }
            Err(refused @ Failure::Error { .. }) => {
                self.is_modern = true;
                self.ask("server/discover", json!({})).await.map_err(|_| refused)
            }
            Err(failure) => Err(failure),
        }
    }

    async fn ask(&mut self, method: &'static str, mut params: Value) -> Result<Value, Failure> {
        if self.is_modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": FIRST_WITHOUT_HANDSHAKE,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        self.last_id += 1;
        let (id, timeout) = (self.last_id, self.timeout);
        let exchange = async {
            self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await;
            loop {
                let mut message = self.hear().await.ok_or(Failure::Ended)?;
                match (message.get("method"), message.get("id")) {
                    (Some(asked), Some(theirs)) => self.send(reply_to(asked, theirs)).await,
                    (None, Some(answered)) if *answered == id => {
                        let result = message.get_mut("result").map(Value::take);
                        return result
                            .ok_or_else(|| Failure::Error { method, error: message["error"].take() });
                    }
                    _ => {}
                }
            }
        };
        time::timeout(timeout, exchange).await.unwrap_or(Err(Failure::Silent { method }))
    }

    /// A proxy that takes no more has ended, which its output tells.
    async fn send(&mut self, message: Value) {
        _ = self.requests.write_all(format!("{message}\n").as_bytes()).await;
    }

    async fn hear(&mut self) -> Option<Value> {
        let mut line = Vec::new();
        while self.answers.read_until(b'\n', &mut line).await.ok()? > 0 {
            match serde_json::from_slice::<Value>(&line) {
                Ok(message) if message.get("jsonrpc").is_some() => return Some(message),
                _ if line.trim_ascii().is_empty() => {}
                _ => {
                    _ = self
                        .noise
                        .get_or_insert_with(|| String::from_utf8_lossy(line.trim_ascii()).into_owned())
                }
            }
            line.clear();
        }
        None
    }
}

fn reply_to(method: &Value, id: &Value) -> Value {
    if method == "ping" {
        json!({"jsonrpc": "2.0", "id": id, "result": {}})
    } else {
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
    }
}

async fn read_end(mut errors: ChildStderr) -> String {
    let (mut end, mut is_cut) = (Vec::with_capacity(2 * STDERR_KEPT), false);
    while matches!(errors.read_buf(&mut end).await, Ok(1..)) {
        is_cut |= end.drain(..end.len().saturating_sub(STDERR_KEPT)).len() > 0;
    }
    // The rest of a line that was cut may be half of a secret, which no redactor would know.
    let lines = end.split_inclusive(|byte| *byte == b'\n').skip(is_cut.into());
    lines.map(String::from_utf8_lossy).collect()
}
