//! Getting a server's catalog from a file, or from the server itself.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use onrecord_lint::Server;
use onrecord_recorder::journal::Door;
use onrecord_recorder::{decode_text, read_text};
use onrecord_wire::sse::{Event, Framer};
use onrecord_wire::{Frame, Json, text_of};

use crate::commands::setup::{Scratch, UpstreamArgs, parse_document};

/// Leaves the file's text in `kept`, unless it came from stdin.
pub(super) fn read_file(file: &str, kept: &mut Option<String>) -> Result<Server> {
    let from_stdin = || {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).and_then(|_| decode_text(bytes))
    };
    let text = if file == "-" { from_stdin() } else { read_text(Path::new(file)) }
        .with_context(|| format!("cannot read {file}"))?;
    let name = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
    let server = parse(&name, &text).with_context(|| format!("cannot lint {file}"));
    if file != "-" {
        *kept = Some(text);
    }
    server
}

fn parse(name: &str, text: &str) -> Result<Server> {
    ensure!(!text.trim().is_empty(), "it is empty");
    let in_event = answer_in_events(text);
    let text = in_event.as_deref().unwrap_or(text);
    let converted = Json::parse(text)
        .is_none()
        .then(|| parse_document(text))
        .transpose()?
        .map(|document| document.to_string());
    let document = Json::parse(converted.as_deref().unwrap_or(text)).context("it is not JSON")?;
    Server::read(name, document).map_err(|cause| anyhow!(cause))
}

/// What curl saves from a Streamable HTTP server is a stream, where comments and notifications may come first.
fn answer_in_events(text: &str) -> Option<String> {
    let text = text.trim_start();
    let is_stream = ["event:", "data:", "id:", "retry:", ":"].iter().any(|start| text.starts_with(start));
    let stream = is_stream.then(|| format!("{text}\n\n"))?;
    let (mut framer, mut unread, mut answer) = (Framer::new(usize::MAX), stream.as_bytes(), None);
    while let Some(Frame::Whole(event)) = framer.next(&mut unread) {
        let data = Event::parse(&text_of(&event)).data.map(String::from);
        let is_aside = |data: &str| Json::parse(data).is_some_and(|json| json.get("method").is_some());
        answer = data.filter(|data| !data.trim().is_empty() && !is_aside(data)).or(answer);
    }
    answer
}

pub(super) async fn ask_server(upstream: &UpstreamArgs, timeout: Duration) -> Result<Server> {
    let scratch =
        Scratch::connect(Door::Mcp, upstream, timeout).await.map_err(|error| match upstream.url {
            Some(_) => error.context(
                "cannot ask it as an MCP server (for a REST API, lint its OpenAPI document or a run)",
            ),
            None => error,
        })?;
    let (client, name) = (scratch.client, scratch.server);
    let mut server = Server::named(&name);
    let hello = client.hello().and_then(Json::parse);
    hello.into_iter().for_each(|hello| server.read_hello(hello));
    let has_tools = hello
        .and_then(|hello| hello.get("capabilities"))
        .is_none_or(|capabilities| capabilities.get("tools").is_some());
    let tools = client.tools().await.or_else(|cause| if has_tools { Err(cause) } else { Ok(Vec::new()) });
    client.close().await;
    let tools = tools.map_err(|cause| anyhow!("cannot list the tools of {name}: {cause}"))?;
    server.set_tools(tools.iter().filter_map(|tool| Json::parse(tool)));
    Ok(server)
}
