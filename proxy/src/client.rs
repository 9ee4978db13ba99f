//! The proxy as a client in its own right, for sweeps and for reading a server's catalog.
//!
//! Its requests take the same way as an agent's, so they are recorded, locked and guarded.

use std::sync::Arc;
use std::time::Duration;

use onrecord_guard::{Answer, OwnRequest};
use onrecord_wire::json::quote;
use onrecord_wire::{FIRST_WITHOUT_HANDSHAKE, Json, LAST_WITH_HANDSHAKE, Message, TOOLS_CALL, TOOLS_LIST};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinHandle;

use crate::os::Signal;
use crate::pipeline::{answer_in, fetch_pages, own_request};
use crate::rest::RestRelay;
use crate::{Error, Pipeline, Remote, Upstream, stdio};

pub struct Client(Inner, Arc<Pipeline>);

enum Inner {
    Mcp(Box<McpClient>),
    Rest(Box<RestRelay>, Duration),
}

struct McpClient {
    /// With the number of the last request.
    connection: Mutex<(DuplexStream, BufReader<DuplexStream>, u64)>,
    revision: Option<&'static str>,
    patience: Duration,
    /// The result of `initialize` or `server/discover`.
    hello: String,
    stop: oneshot::Sender<()>,
    relay: JoinHandle<Result<i32, Error>>,
}

impl Client {
    /// Connects, with the handshake if the server has one. Each answer may take up to `patience`.
    pub async fn mcp(
        pipeline: Arc<Pipeline>,
        upstream: Upstream,
        patience: Duration,
    ) -> Result<Self, String> {
        let ((requests, input), (output, answers)) =
            (tokio::io::duplex(64 * 1024), tokio::io::duplex(64 * 1024));
        let (stop, stopped) = oneshot::channel();
        let stopped = async move {
            _ = stopped.await;
            Signal::TERMINATE
        };
        let relay = tokio::spawn(stdio::relay(
            Arc::clone(&pipeline),
            (Box::new(input), Box::new(output)),
            upstream,
            Duration::ZERO,
            stopped,
        ));
        let connection = Mutex::new((requests, BufReader::new(answers), 0));
        let mut client =
            McpClient { connection, revision: None, patience, hello: String::new(), stop, relay };
        match client.greet().await {
            Ok(()) => Ok(Self(Inner::Mcp(Box::new(client)), pipeline)),
            Err(cause) => Err(client.abort().await.unwrap_or(cause)),
        }
    }

    pub fn rest(pipeline: Arc<Pipeline>, remote: Remote, patience: Duration) -> Self {
        Self(
            Inner::Rest(
                Box::new(RestRelay::new(Arc::clone(&pipeline), remote, "http://localhost".into())),
                patience,
            ),
            pipeline,
        )
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.1
    }

    /// What an MCP server said of itself, as JSON text.
    pub fn hello(&self) -> Option<&str> {
        if let Inner::Mcp(client) = &self.0 { Some(&client.hello) } else { None }
    }

    /// Each tool's definition, as JSON text.
    pub async fn tools(&self) -> Result<Vec<String>, String> {
        let Inner::Mcp(client) = &self.0 else { return Ok(Vec::new()) };
        let pages = fetch_pages(|params| async move { client.ask(TOOLS_LIST, &params).await }).await?;
        Ok(pages
            .iter()
            .filter_map(|page| Json::parse(page))
            .flat_map(Json::items)
            .map(|tool| tool.raw().to_owned())
            .collect())
    }

    pub async fn ask(&self, request: &OwnRequest) -> Answer {
        let answer = match (&self.0, request) {
            (Inner::Rest(relay, patience), _) => tokio::time::timeout(*patience, relay.ask(request))
                .await
                .unwrap_or_else(|_| Err(no_answer(*patience))),
            (Inner::Mcp(client), OwnRequest::Tool { name, arguments }) => client
                .ask(TOOLS_CALL, &format!(r#""name":{},"arguments":{arguments}"#, quote(name)))
                .await
                .map(|text| answer_in(&text)),
            (Inner::Mcp(_), OwnRequest::Rest { .. }) => {
                Err("the policy names a REST request, and this is an MCP server".into())
            }
        };
        answer.unwrap_or_else(|cause| Answer::lost(&cause))
    }

    /// Ends the upstream's process or session, and seals the journal.
    pub async fn close(self) {
        match self.0 {
            Inner::Rest(..) => self.1.seal("the proxy's own requests are done"),
            Inner::Mcp(client) => {
                drop(client.connection.into_inner().0);
                _ = client.relay.await;
            }
        }
    }
}

impl McpClient {
    /// The handshake comes first, since some older servers die of a request that they do not know.
    async fn greet(&mut self) -> Result<(), String> {
        let version = env!("CARGO_PKG_VERSION");
        let params = format!(
            r#""protocolVersion":"{LAST_WITH_HANDSHAKE}","capabilities":{{}},"clientInfo":{{"name":"onrecord","version":"{version}"}}"#
        );
        let refused = match result_in(&self.ask("initialize", &params).await?) {
            Ok(hello) => {
                self.hello = hello;
                return write(
                    &mut self.connection.get_mut().0,
                    r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
                )
                .await;
            }
            Err(refused) => refused,
        };
        self.revision = Some(FIRST_WITHOUT_HANDSHAKE);
        self.hello = self
            .ask("server/discover", "")
            .await
            .and_then(|answer| result_in(&answer))
            .map_err(|_| refused)?;
        Ok(())
    }

    async fn ask(&self, method: &str, params: &str) -> Result<String, String> {
        let (requests, answers, last_id) = &mut *self.connection.lock().await;
        *last_id += 1;
        let id = last_id.to_string();
        let exchange = async {
            write(requests, &own_request(&id, method, params, self.revision)).await?;
            let mut line = Vec::new();
            while answers.read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
                let text = onrecord_wire::text_of(&line.split_off(0)).into_owned();
                let message = Json::parse(&text).map(Message::read).unwrap_or_default();
                match message.id {
                    Some(theirs) if message.is_request() => {
                        let is_ping = message.method.as_deref() == Some("ping");
                        let outcome = if is_ping {
                            r#""result":{}"#
                        } else {
                            r#""error":{"code":-32601,"message":"Method not found"}"#
                        };
                        write(requests, &format!(r#"{{"jsonrpc":"2.0","id":{},{outcome}}}"#, theirs.raw()))
                            .await?;
                    }
                    Some(theirs) if theirs.raw() == id => return Ok(text),
                    _ => {}
                }
            }
            Err(GONE.to_owned())
        };
        tokio::time::timeout(self.patience, exchange)
            .await
            .unwrap_or_else(|_| Err(format!("{} to {method}", no_answer(self.patience))))
    }

    /// Stops the relay, and says why it had already stopped, if it had.
    async fn abort(self) -> Option<String> {
        let had_stopped = self.relay.is_finished();
        _ = self.stop.send(());
        match self.relay.await.ok()? {
            Ok(code) => (had_stopped || !matches!(code, 0 | 137 | 143))
                .then(|| format!("it exited with code {code} before it answered")),
            Err(error) => Some(error.to_string()),
        }
    }
}

const GONE: &str = "it ended the connection before it answered";

async fn write(requests: &mut DuplexStream, message: &str) -> Result<(), String> {
    requests.write_all(format!("{message}\n").as_bytes()).await.map_err(|_| GONE.to_owned())
}

fn result_in(answer: &str) -> Result<String, String> {
    let message = Json::parse(answer).map(Message::read).unwrap_or_default();
    let failure = || {
        message
            .error
            .and_then(|error| error.get("message")?.string())
            .unwrap_or("its answer has no result".into())
            .into_owned()
    };
    message.result.map(|result| result.raw().to_owned()).ok_or_else(failure)
}

fn no_answer(patience: Duration) -> String {
    format!("no answer came in {patience:?}")
}
