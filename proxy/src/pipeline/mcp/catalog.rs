//! The upstream's tool list, as it was last seen going by. It is parsed only when something needs it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use onrecord_wire::{Json, Link, Message, Payload, Role, TOOLS_LIST};
use parking_lot::Mutex;
use serde_json::Value;

use super::{Courier, RpcErrands};
use crate::Pipeline;

/// A server whose cursor never ends is given up on here.
const MAX_PAGES: usize = 1000;
/// A modern server tells of changes only those who subscribe.
const MAX_AGE: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub(crate) struct Listing {
    /// Each page's `tools`, as JSON text.
    pages: Vec<String>,
    tools: OnceLock<Vec<Value>>,
    taken_at: Instant,
}

/// Is told what a server says of itself. It runs on the request path, so it must only hand that on.
pub type Observer = Box<dyn Fn(Seen) + Send + Sync>;

/// As JSON text.
#[derive(Hash)]
pub enum Seen {
    /// The result of `initialize` or `server/discover`.
    Hello(String),
    /// The `tools` of each page.
    Tools(Vec<String>),
}

#[derive(Default)]
pub(in crate::pipeline) struct Catalog {
    pub(in crate::pipeline) observer: Option<Observer>,
    /// The latest call that asked for the instructions, or 0.
    hello: AtomicU64,
    state: Mutex<State>,
    /// Lets all other traffic skip the lock.
    is_asked: AtomicBool,
}

#[derive(Default)]
struct State {
    current: Option<Arc<Listing>>,
    /// The latest request for a page, and the pages before it.
    asked: Option<u64>,
    pages: Vec<String>,
    next_cursor: Option<String>,
}

impl Listing {
    fn new(pages: Vec<String>) -> Arc<Self> {
        Arc::new(Self { pages, tools: OnceLock::new(), taken_at: Instant::now() })
    }

    /// A tool that cannot be parsed is left out, and does not hide the others.
    pub(crate) fn tools(&self) -> &[Value] {
        self.tools.get_or_init(|| {
            let tools = self.pages.iter().filter_map(|page| Json::parse(page)).flat_map(Json::items);
            tools.filter_map(|tool| serde_json::from_str(tool.raw()).ok()).collect()
        })
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Value> {
        self.tools().iter().find(|tool| tool["name"] == name)
    }
}

impl Pipeline {
    pub(crate) fn listing(&self) -> Option<Arc<Listing>> {
        self.in_flight
            .catalog
            .state
            .lock()
            .current
            .clone()
            .filter(|listing| listing.taken_at.elapsed() < MAX_AGE)
    }
}

impl Catalog {
    pub(super) fn note_requests(&self, payload: &Payload<'_>, links: &[Link<'_>]) {
        if let Some(link) =
            links.iter().find(|link| matches!(link.method, Some("initialize" | "server/discover")))
        {
            self.hello.store(link.call, Ordering::Relaxed);
        }
        for link in links.iter().filter(|link| link.method == Some(TOOLS_LIST)) {
            let cursor = payload.messages[link.item.unwrap_or(0)]
                .params
                .and_then(|params| cursor_in(params, "cursor"));
            let mut state = self.state.lock();
            if cursor.is_none() {
                state.pages.clear();
            }
            state.asked = (cursor.is_none() || cursor == state.next_cursor).then_some(link.call);
            self.is_asked.store(true, Ordering::Relaxed);
        }
    }

    pub(super) fn note_answers(&self, payload: &Payload<'_>, links: &[Link<'_>]) {
        if payload
            .messages
            .iter()
            .any(|message| message.method.as_deref() == Some("notifications/tools/list_changed"))
        {
            *self.state.lock() = State::default();
        }
        let hello = links
            .iter()
            .find(|link| link.role == Role::Answer && link.call == self.hello.load(Ordering::Relaxed));
        if let Some((observer, result)) = self
            .observer
            .as_ref()
            .zip(hello.and_then(|link| payload.messages.get(link.item.unwrap_or(0))?.result))
        {
            observer(Seen::Hello(result.raw().to_owned()));
        }
        if !self.is_asked.load(Ordering::Relaxed) {
            return;
        }
        let mut state = self.state.lock();
        let Some(link) =
            links.iter().find(|link| link.role == Role::Answer && Some(link.call) == state.asked)
        else {
            return;
        };
        self.is_asked.store(false, Ordering::Relaxed);
        let page = payload.messages.get(link.item.unwrap_or(0)).and_then(|message| page_in(message).ok());
        let Some((tools, next_cursor)) = page.filter(|_| state.pages.len() < MAX_PAGES) else { return };
        state.pages.push(tools);
        state.next_cursor = next_cursor;
        if state.next_cursor.is_none() {
            self.observer.iter().for_each(|observer| observer(Seen::Tools(state.pages.clone())));
            state.current = Some(Listing::new(std::mem::take(&mut state.pages)));
        }
    }

    pub(super) async fn fetch(&self, errands: &RpcErrands<'_, impl Courier>) -> Result<Arc<Listing>, String> {
        let listing =
            Listing::new(fetch_pages(|params| async move { errands.ask(TOOLS_LIST, &params).await }).await?);
        self.state.lock().current = Some(Arc::clone(&listing));
        Ok(listing)
    }
}

/// Follows the cursor to the end. `ask` takes the inside of `params`, and gives the whole answer.
pub(crate) async fn fetch_pages<F: Future<Output = Result<String, String>>>(
    ask: impl Fn(String) -> F,
) -> Result<Vec<String>, String> {
    let (mut pages, mut cursors) = (Vec::new(), Vec::new());
    while pages.len() < MAX_PAGES {
        let answer =
            ask(cursors.last().map(|cursor| format!(r#""cursor":{cursor}"#)).unwrap_or_default()).await?;
        let (tools, next_cursor) = page_in(&Json::parse(&answer).map(Message::read).unwrap_or_default())?;
        pages.push(tools);
        match next_cursor {
            None => return Ok(pages),
            Some(cursor) if cursors.contains(&cursor) => {
                return Err("its tool list never ends: it gave the same nextCursor twice".into());
            }
            Some(cursor) => cursors.push(cursor),
        }
    }
    Err(format!("its tool list never ends: it still had a nextCursor after the limit of {MAX_PAGES} pages"))
}

fn page_in(answer: &Message<'_>) -> Result<(String, Option<String>), String> {
    let found = answer
        .result
        .and_then(|result| Some((result.get("tools").filter(|tools| tools.is_array())?, result)));
    let (tools, result) =
        found.ok_or_else(|| match answer.error.and_then(|error| error.get("message")?.string()) {
            Some(message) => format!("it answered tools/list with an error: {message}"),
            None => "its answer to tools/list has no list of tools".to_owned(),
        })?;
    Ok((tools.raw().to_owned(), cursor_in(result, "nextCursor")))
}

pub(super) fn cursor_in(object: Json<'_>, key: &str) -> Option<String> {
    object.get(key).map(Json::raw).filter(|cursor| !matches!(*cursor, "null" | "\"\"")).map(str::to_owned)
}
