//! The proxy's own requests, made on the agent's connection. Their answers never reach the agent.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use onrecord_guard::{Answer, OwnRequest};
use onrecord_wire::json::quote;
use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Message, Payload, REVISION_KEY, TOOLS_CALL};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Listing;
use crate::Pipeline;
use crate::pipeline::guard::{ERRAND_TIMEOUT, Runner};

/// A transport's way to send an errand.
pub(crate) trait Courier: Sync {
    /// Admits and sends one request. `Err` says why no answer can come any more.
    fn send(&self, request: String) -> impl Future<Output = Result<(), String>> + Send;

    /// What to tell the agent in place of a refusal, if an errand failed for want of a session or a credential.
    fn setback(&self) -> Option<Stop> {
        None
    }
}

#[derive(Default)]
pub(super) struct Errands {
    /// The start of their ids, which no agent can guess.
    prefix: OnceLock<String>,
    last: AtomicU64,
    waiting: Mutex<HashMap<String, oneshot::Sender<Result<String, String>>>>,
}

impl Errands {
    pub(super) fn is_ours(&self, id: &str) -> bool {
        self.prefix.get().is_some_and(|prefix| id.starts_with(prefix))
    }

    /// Hands an answer, or the reason that it is lost, to its errand. Returns whether the payload was one.
    pub(super) fn take_answer(&self, payload: &Payload<'_>, lost: Option<&Stop>) -> bool {
        let ([message], Some(json)) = (&payload.messages[..], payload.json) else { return false };
        let Some(id) = message.id.filter(|id| message.is_response() && self.is_ours(id.raw())) else {
            return false;
        };
        if let Some(errand) = self.waiting.lock().remove(id.raw()) {
            _ = errand
                .send(lost.map_or_else(|| Ok(json.raw().to_owned()), |stop| Err(stop.cause().to_owned())));
        }
        true
    }

    fn open(&self) -> (String, oneshot::Receiver<Result<String, String>>) {
        let prefix = self.prefix.get_or_init(|| {
            format!("\"onrecord-{}-", hex::encode(onrecord_recorder::random::<8>().unwrap_or_default()))
        });
        let id = format!("{prefix}{}\"", self.last.fetch_add(1, Ordering::Relaxed) + 1);
        let (sender, receiver) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        waiting.retain(|_, errand| !errand.is_closed());
        waiting.insert(id.clone(), sender);
        (id, receiver)
    }
}

pub(crate) struct RpcErrands<'a, C> {
    pub(crate) pipeline: &'a Pipeline,
    pub(crate) courier: &'a C,
    /// The revision to name in each request, where the agent names one.
    pub(crate) revision: Option<String>,
}

impl<C: Courier> RpcErrands<'_, C> {
    /// The whole answer. `params` is the inside of a JSON object.
    pub(crate) async fn ask(&self, method: &str, params: &str) -> Result<String, String> {
        let (id, mut answer) = self.pipeline.in_flight.errands.open();
        let sent = self.courier.send(own_request(&id, method, params, self.revision.as_deref()));
        let answered = async {
            tokio::select! {
                biased;
                answer = &mut answer => answer.ok(),
                Err(cause) = sent => Some(answer.try_recv().unwrap_or(Err(cause))),
            }
        };
        let answer = tokio::time::timeout(ERRAND_TIMEOUT, answered).await.ok().flatten();
        answer.unwrap_or_else(|| Err(format!("no answer in {} s", ERRAND_TIMEOUT.as_secs())))
    }
}

impl<C: Courier> Runner for RpcErrands<'_, C> {
    async fn run(&self, request: &OwnRequest) -> Answer {
        let OwnRequest::Tool { name, arguments } = request else {
            return Answer::lost("the policy's probe is for a REST API");
        };
        match self.ask(TOOLS_CALL, &format!(r#""name":{},"arguments":{arguments}"#, quote(name))).await {
            Ok(text) => answer_in(&text),
            Err(cause) => Answer::lost(&cause),
        }
    }

    async fn list_tools(&self) -> Result<Arc<Listing>, String> {
        self.pipeline.in_flight.catalog.fetch(self).await
    }
}

pub(crate) fn answer_in(response: &str) -> Answer {
    let message = Json::parse(response).map(Message::read).unwrap_or_default();
    Answer::of_rpc(message.result, message.error)
}

/// With no capabilities declared, a modern server answers with neither a question nor a task.
pub(crate) fn own_request(id: &str, method: &str, params: &str, revision: Option<&str>) -> String {
    let meta = revision.map(|revision| {
        format!(
            r#""_meta":{{"{REVISION_KEY}":{},"io.modelcontextprotocol/clientCapabilities":{{}}}}"#,
            quote(revision)
        )
    });
    let members: Vec<_> =
        [params, meta.as_deref().unwrap_or("")].into_iter().filter(|part| !part.is_empty()).collect();
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{{{}}}}}"#, quote(method), members.join(","))
}
