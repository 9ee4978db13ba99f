//! The actions in a JSON-RPC payload.

use std::borrow::Cow;

use onrecord_wire::reply::Refusal;
use onrecord_wire::{Json, Message, Payload};

use super::{Action, Target, Unclear, brief, fold};

/// The requests of all five revisions and their extensions that change nothing but the session.
const PROTOCOL_METHODS: [&str; 22] = [
    "initialize",
    "ping",
    "server/discover",
    "tools/list",
    "prompts/list",
    "prompts/get",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "resources/directory/read",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
    "tasks/get",
    "tasks/list",
    "tasks/result",
    "tasks/update",
    "tasks/cancel",
    "skills/list",
    "skills/get",
];

impl<'a> Action<'a> {
    /// For each message of the payload, its action if it has one. `bytes` is what `payload` was read from.
    pub fn in_payload(bytes: &[u8], payload: &Payload<'a>) -> Result<Vec<Option<Self>>, Refusal> {
        read(bytes, payload).map_err(|unclear| unclear.refusal("the message"))
    }

    /// Checks a line of stdio. Python ends a line at a carriage return too, and would find other messages in it.
    pub fn check_line(bytes: &[u8]) -> Result<(), Refusal> {
        if bytes.trim_ascii().contains(&b'\r') {
            return Err(Unclear("it has a carriage return inside its line".into()).refusal("the message"));
        }
        Ok(())
    }

    /// Checks an HTTP message's type. A server that obeys another charset would read other text.
    pub fn check_charset(headers: &http::HeaderMap) -> Result<(), Refusal> {
        let types = headers
            .get_all(http::header::CONTENT_TYPE)
            .iter()
            .map(|kind| String::from_utf8_lossy(kind.as_bytes()).to_lowercase());
        let is_foreign = |kind: &String| {
            kind.split("charset")
                .skip(1)
                .any(|rest| !rest.trim_start_matches([' ', '=', '"']).replace('-', "").starts_with("utf8"))
        };
        types
            .into_iter()
            .find(is_foreign)
            .map_or(Ok(()), |_| Err(Unclear("its charset is not UTF-8".into()).refusal("the message")))
    }

    /// The tool calls as a lenient server reads them, for locks and rates where no policy needs more.
    pub fn tool_calls_in(payload: &Payload<'a>) -> Vec<Option<Self>> {
        let action = |message: &Message<'a>| Self {
            target: Target::Tool(message.name.clone().unwrap_or_default()),
            arguments: message.arguments.map(|json| json.raw().into()),
        };
        payload.messages.iter().map(|message| message.is_tool_call().then(|| action(message))).collect()
    }

    pub fn of_tool(name: &'a str, arguments: Option<Json<'a>>) -> Self {
        Self { target: Target::Tool(name.into()), arguments: arguments.map(|json| json.raw().into()) }
    }

    /// `None` for one of the protocol's own methods.
    pub fn of_method(method: Cow<'a, str>, params: Option<Json<'a>>) -> Option<Self> {
        let is_own = PROTOCOL_METHODS.contains(&&*method) || method.starts_with("notifications/");
        (!is_own)
            .then(|| Self { target: Target::Method(method), arguments: params.map(|json| json.raw().into()) })
    }
}

fn read<'a>(bytes: &[u8], payload: &Payload<'a>) -> Result<Vec<Option<Action<'a>>>, Unclear> {
    if bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    // A lenient parser may find a call in it: Python takes NaN, and Go reads on into the next line.
    let (Some(json), Ok(_)) = (payload.json, str::from_utf8(bytes)) else {
        return Err(Unclear("it is not one JSON value in UTF-8".into()));
    };
    if payload.is_batch() {
        json.items().zip(&payload.messages).map(|(envelope, message)| read_one(envelope, message)).collect()
    } else {
        payload.messages.iter().map(|message| read_one(json, message)).collect()
    }
}

fn read_one<'a>(envelope: Json<'a>, message: &Message<'a>) -> Result<Option<Action<'a>>, Unclear> {
    if !envelope.is_object() {
        return Err(Unclear("it is not a JSON-RPC message".into()));
    }
    let has_method = spelled_once(envelope, &["method", "id", "params", "jsonrpc"])?;
    let Some(method) = &message.method else {
        return if has_method { Err(Unclear("its method is not a string".into())) } else { Ok(None) };
    };
    if !message.is_tool_call() {
        return Ok(Action::of_method(method.clone(), message.params));
    }
    let has_name = message.params.map(|params| spelled_once(params, &["name", "arguments"])).transpose()?;
    let (Some(name), Some(true)) = (message.name.clone(), has_name) else {
        return Err(Unclear("it does not name its tool".into()));
    };
    let arguments = message.arguments.filter(|arguments| !arguments.is_null());
    if arguments.is_some_and(|arguments| !arguments.is_object()) {
        return Err(Unclear("its arguments are not an object".into()));
    }
    Ok(Some(Action { target: Target::Tool(name), arguments: arguments.map(|json| json.raw().into()) }))
}

/// Checks in one pass that each of `keys` is there at most once and in no other spelling.
/// Returns whether the first of them is there.
fn spelled_once(object: Json<'_>, keys: &[&str]) -> Result<bool, Unclear> {
    let mut seen = 0_u8;
    for (name, _) in object.members() {
        if let Some(at) = keys.iter().position(|key| *key == name) {
            if seen & (1 << at) != 0 {
                return Err(Unclear(format!("it has `{name}` twice")));
            }
            seen |= 1 << at;
        } else if let Some(key) =
            keys.iter().find(|key| name.len() >= key.len() && fold(&name).eq(key.chars()))
        {
            return Err(Unclear(format!("it has `{}`, which a server may take for `{key}`", brief(&name))));
        }
    }
    Ok(seen & 1 != 0)
}
