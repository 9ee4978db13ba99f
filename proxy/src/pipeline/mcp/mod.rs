//! The pipeline's steps for MCP messages, over any transport.

mod admit;
mod catalog;
mod deliver;
mod errands;
mod feedback;
mod stop;
mod tenancy;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use onrecord_recorder::journal::{Entry, Http, Kind, Party};
use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Route};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub(crate) use admit::Admission;
pub(crate) use catalog::{Listing, fetch_pages};
pub use catalog::{Observer, Seen};
pub(crate) use errands::{Courier, RpcErrands, answer_in, own_request};

use super::Readable;
use super::guard::Clearance;

/// The way of one request and of all that answers it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Course {
    pub(crate) route: Route,
    /// The HTTP exchange that the journal names. A resumed stream has its own, and the route of the first.
    pub(crate) exchange: Option<u64>,
    /// Whose request it is, where that is not the process's own owner.
    pub(crate) owner: Option<Arc<str>>,
    /// Whether the proxy asks this for its own needs. The guard does not decide such a request.
    pub(crate) is_errand: bool,
    is_batch: bool,
}

/// One line, event or HTTP message.
pub(crate) struct Sighting<'a> {
    pub(crate) kind: Kind,
    pub(crate) http: Option<Http<'a>>,
    pub(crate) body: &'a Readable<'a>,
}

/// What the agent gets from the proxy for requests that the upstream will not answer.
#[derive(Debug)]
pub(crate) struct Stopped {
    /// The JSON-RPC reply. It has a null id where there was no request to answer.
    pub(crate) reply: String,
    pub(crate) answers_a_request: bool,
    pub(crate) http_status: u16,
    /// The error for an upstream that waits for the answer that was stopped.
    pub(crate) to_upstream: Option<String>,
}

/// An upstream's message that is not passed on.
#[derive(Debug, Default)]
pub(crate) struct Withheld {
    /// `None` where the agent loses nothing: the answer to an errand, or a list that the proxy has added to.
    pub(crate) stop: Option<Stop>,
    /// What stands in for the answers in it.
    pub(crate) reply: Option<String>,
    /// The error for the upstream, if it was a request.
    pub(crate) to_upstream: Option<String>,
}

/// What is kept about calls between their request and their answer, beyond their pairing.
#[derive(Default)]
pub(super) struct InFlight {
    /// Calls that the guard has yet to clear, each with the signal that ends its wait.
    in_review: Mutex<HashMap<u64, Arc<Notify>>>,
    cleared: Mutex<BTreeMap<u64, Clearance>>,
    errands: errands::Errands,
    tenancy: tenancy::Tenancy,
    pub(super) catalog: catalog::Catalog,
    pub(super) feedback: Option<feedback::Feedback>,
}

impl Course {
    pub(crate) fn new(route: Route, exchange: Option<u64>) -> Self {
        Self { route, exchange, ..Self::default() }
    }
}

impl<'a> Sighting<'a> {
    pub(crate) fn line(body: &'a Readable<'a>) -> Self {
        Self { kind: Kind::Message, http: None, body }
    }

    fn entry(&self, from: Party, course: &Course, json: Option<Json<'a>>) -> Entry<'a> {
        let body = Some(self.body.stored(json));
        Entry { kind: self.kind, from, exchange: course.exchange, http: self.http, body, ..Entry::default() }
    }
}

fn join(mut replies: Vec<String>, is_batch: bool) -> Option<String> {
    match replies.len() {
        0 => None,
        1 if !is_batch => replies.pop(),
        _ => Some(format!("[{}]", replies.join(","))),
    }
}
