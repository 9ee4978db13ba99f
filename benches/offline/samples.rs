//! Inputs of any size.

use anyhow::Result;
use onrecord_recorder::Home;
use onrecord_recorder::journal::{Body, Entry, Header, Journal, Party};
use onrecord_recorder::redact::Redactor;
use onrecord_wire::{Pairing, Payload, Route};
use serde_json::{Value, json};

/// Each tool differs from the others, and has eight described parameters.
pub(crate) fn tool_list(tools: u32) -> Value {
    let tool = |number| {
        let parameter = |at| {
            (
                format!("field_{at}"),
                json!({"type": "string", "maxLength": 100 + number, "description": format!("Keeps the records of kind {number} whose field {at} has this text.")}),
            )
        };
        json!({
            "name": format!("find_records_{number}"),
            "description": format!("Finds records of kind {number}. The answer lists each with its id and its fields, the newest first."),
            "inputSchema": {"type": "object", "properties": Value::Object((0..8).map(parameter).collect())},
        })
    };
    json!({"tools": (0..tools).map(tool).collect::<Vec<_>>()})
}

/// A sealed run with a tool list, and small calls that all differ.
pub(crate) fn record(home: &Home, run: &str, calls: u32) -> Result<()> {
    let header = Header { run: run.into(), server: "records".into(), owner: run.into(), ..Header::default() };
    let journal = Journal::create(
        &home.run(&run.parse()?),
        header,
        Redactor::new(home.fingerprint_key()?, Vec::new()),
        false,
    )?;
    let (mut pairing, route) = (Pairing::default(), Route::default());
    let mut write = |from, message: Value| {
        let line = format!("{message}\n");
        let payload = Payload::parse(&line);
        let links = if from == Party::Agent {
            pairing.agent_sent(&route, &payload)
        } else {
            pairing.upstream_sent(&route, &payload)
        };
        let body = Some(Body::whole(line.as_bytes(), payload.json));
        journal.commit(&journal.queue(&Entry { from, links: &links, body, ..Entry::default() }))
    };
    write(Party::Agent, json!({"jsonrpc": "2.0", "id": 0, "method": "tools/list"}))?;
    write(Party::Upstream, json!({"jsonrpc": "2.0", "id": 0, "result": tool_list(10)}))?;
    for id in 1..calls {
        let params = json!({"name": format!("find_records_{}", id % 10), "arguments": {"field_1": format!("text {id}")}});
        write(Party::Agent, json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}))?;
        let text = json!({"records": [{"id": id, "field_1": format!("text {id}")}]}).to_string();
        write(
            Party::Upstream,
            json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": text}]}}),
        )?;
    }
    Ok(journal.seal("done")?)
}
