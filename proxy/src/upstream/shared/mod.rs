//! Child processes that many agents share. Requests get the proxy's ids on the way in, and the agent's on the way out.

mod audience;
mod discovery;
mod pool;
mod process;
mod renumber;
mod routing;
mod traffic;
mod translate;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use onrecord_process::{Program, Signal};
use onrecord_wire::http::mirror::names_modern_revision;
use onrecord_wire::reply::{Stop, join};
use onrecord_wire::{Json, Message, Payload, Route, text_of};
use tokio::time::timeout;

use crate::call::{Call, Caller, Cleared, OwnReply, Pipeline, Reply, Sent, Upstream};
use crate::error::Error;
use audience::Audience;
use discovery::{DISCOVERY_WAIT, is_discovery};
use pool::Pool;
use process::{Process, pass_on};
use renumber::{cancellation, readdress};
use routing::{Routed, unasked};
use traffic::{Agent, Handshake, Purpose, Traffic};
use translate::Translated;

/// How long a session waits for the calls of another on a process that may ask questions.
const TURN_WAIT: Duration = Duration::from_secs(10);

pub(super) struct SharedProcesses(Pool);

/// An error is the reply to a call that did not reach a process.
type Outcome = Result<Call<Sent>, OwnReply>;

impl SharedProcesses {
    /// Starts the first process at once, so that a wrong command is known before any agent comes.
    pub(super) async fn start(
        pipeline: &Arc<Pipeline>,
        program: Program,
        max_children: usize,
    ) -> Result<Self, Error> {
        Pool::start(Arc::clone(pipeline), program, max_children).await.map(Self)
    }

    async fn send_payload(&self, call: Call<Cleared>, payload: &Payload<'_>) -> Outcome {
        let request = call.request();
        let is_modern = request.headers().is_some_and(names_modern_revision)
            || payload.messages.iter().any(|one| one.is_modern);
        let process = match (&payload.messages[..], &request.caller.session, self.0.discovery.refusal()) {
            ([hello], ..) if hello.is_handshake() => return self.greet(call, payload, hello).await,
            ([probe], _, Some(refusal)) if is_modern && is_discovery(probe) => {
                return repeat(call, refusal, probe).await;
            }
            _ if is_modern => self.0.for_modern().await,
            (_, Some(session), _) => self.0.for_session(session),
            (_, None, _) => self.0.for_sessionless().await,
        };
        let process = match process {
            Ok(process) => process,
            Err(stop) => return Err(call.stop(&stop)),
        };
        let may_ask = |method: &str| method != "ping" && !method.ends_with("/list");
        if payload.messages.iter().any(|one| one.is_request() && one.method.as_deref().is_some_and(may_ask)) {
            wait_for_turn(&process, &Agent::of(&call.exchange().route)).await;
        }
        let call = write(&process, call, payload).await?;
        if payload.messages.iter().any(is_discovery) {
            wait_for_discovery(&process, &call).await;
        }
        Ok(call)
    }

    /// A process has one handshake. Later sessions of its audience get the answer that the first got.
    async fn greet(&self, call: Call<Cleared>, payload: &Payload<'_>, hello: &Message<'_>) -> Outcome {
        let caller = &call.request().caller;
        let audience = Audience::of(hello, caller.owner.as_deref());
        let process = match self.0.for_handshake(&audience).await {
            Ok(process) => process,
            Err(stop) => return Err(call.stop(&stop)),
        };
        let _greeting = process.greeting.lock().await;
        process.wait_until(|traffic| !matches!(traffic.handshake, Handshake::Sent)).await;
        let earlier = {
            let mut traffic = process.traffic.lock();
            if let Handshake::Answered(answer) = &traffic.handshake {
                let answer = answer.clone();
                traffic.join(caller);
                Some(answer)
            } else {
                traffic.serve(audience);
                None
            }
        };
        match earlier {
            Some(answer) => repeat(call, &answer, hello).await,
            None => write(&process, call, payload).await,
        }
    }
}

impl Upstream for SharedProcesses {
    fn send(&self, call: Call<Cleared>) -> BoxFuture<'_, Reply> {
        Box::pin(async {
            let content = call.request().content(call.pipeline().max_message).unwrap_or_default();
            let text = text_of(&content.bytes).into_owned();
            self.send_payload(call, &Payload::parse(&text)).await.map_or_else(Reply::Own, Reply::Underway)
        })
    }

    fn dismiss(&self, route: &Route) {
        self.0.running().iter().for_each(|process| process.dismiss(&Agent::of(route)));
    }

    fn stop(&self, _signal: Signal) -> BoxFuture<'_, io::Result<i32>> {
        Box::pin(async {
            self.0.close().await;
            Ok(0)
        })
    }
}

/// On stdio a question does not say which call it is for. So where questions can come, sessions take turns.
async fn wait_for_turn(process: &Process, agent: &Agent) {
    let is_turn = |traffic: &mut Traffic| {
        let is_turn = traffic.is_turn_of(agent);
        if !is_turn {
            traffic
                .take_deserted_questions()
                .iter()
                .for_each(|id| process.say(unasked(id, "the client has left")));
        }
        is_turn
    };
    _ = timeout(TURN_WAIT, process.wait_until(is_turn)).await;
}

async fn write(process: &Process, call: Call<Cleared>, payload: &Payload<'_>) -> Outcome {
    let room = match process.reserve().await {
        Ok(room) => room,
        Err(stop) => return Err(call.stop(&stop)),
    };
    let (mut lines, mut answers) = (Vec::new(), Vec::new());
    let (call, request) = {
        let mut traffic = process.traffic.lock();
        if let Some(cause) = &traffic.end {
            return Err(call.stop(&Stop::Unsent(cause.clone())));
        }
        let (call, request) = call.send()?;
        for (envelope, message) in payload.envelopes() {
            match traffic.translate(&call, &request.caller, envelope, message) {
                Translated::Line(line) => lines.push(line),
                Translated::Answer(answer) => answers.push(answer),
                Translated::Nothing => {}
            }
        }
        if let Some(line) = join(lines, payload.is_batch()) {
            room.send(line);
        }
        (call, request)
    };
    process.settled.notify_waiters();
    for answer in answers {
        call.pipeline().note("resources/unsubscribe is answered by the proxy: another session is subscribed");
        answer_for_process(&call, &request.caller, answer).await;
    }
    Ok(call)
}

async fn wait_for_discovery(process: &Process, call: &Call<Sent>) {
    let number_of = |traffic: &Traffic| {
        let mut active = traffic.active.iter();
        let (number, _) = active.find(|(_, request)| {
            request.exchange.number == call.exchange().number
                && matches!(request.purpose, Purpose::Discovery { is_first: true })
        })?;
        Some(*number)
    };
    _ = timeout(DISCOVERY_WAIT, process.wait_until(|traffic| number_of(traffic).is_none())).await;
    let unanswered = {
        let mut traffic = process.traffic.lock();
        number_of(&traffic).and_then(|number| Some((number, traffic.take_request(number)?)))
    };
    if let Some((number, request)) = unanswered {
        process.say(cancellation(number, None));
        process.give_up_discovery(request).await;
    }
}

async fn repeat(call: Call<Cleared>, answer: &str, request: &Message<'_>) -> Outcome {
    let (call, sent) = call.send()?;
    let method = request.method.as_deref().unwrap_or("");
    call.pipeline().note(&format!("{method} is answered with what the upstream said to an earlier one"));
    answer_for_process(&call, &sent.caller, readdress(answer, request.id.map_or("null", Json::raw))).await;
    Ok(call)
}

async fn answer_for_process(call: &Call<Sent>, caller: &Caller, text: String) {
    let (exchange, recipients) = (call.exchange().clone(), caller.recipient.iter().cloned().collect());
    pass_on(call.pipeline(), Routed { text, exchange, recipients, ..Routed::default() }, None).await;
}
