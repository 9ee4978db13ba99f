//! One process of the upstream, from its start until it is reaped.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, LineFramer};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStdin;
use tokio::sync::{Notify, OwnedSemaphorePermit, mpsc, watch};
use tokio::time::{sleep, timeout};

use super::Caller;
use super::dispatch::Traffic;
use super::mail::Inbox;
use super::pool::Audience;
use super::sessions::Session;
use crate::os::{Child as ProcessGroup, Input, Pipes, Signal};
use crate::stdio::{KILL_WAIT, LAST_WORDS, READ_SIZE, carry_stderr, spawn};
use crate::{Error, Pipeline};

/// How long a session waits for the calls of another on a process that may ask questions.
const TURN_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Child {
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) traffic: Mutex<Traffic>,
    pub(super) handshake: tokio::sync::Mutex<Handshake>,
    /// Told whenever a request stops being active.
    pub(super) settled: Notify,
    input: mpsc::Sender<String>,
    /// Why it was stopped, once it is.
    stopped: watch::Sender<Option<String>>,
}

/// Kept with the process, so that it goes on if the client that began it leaves.
#[derive(Default)]
pub(super) enum Handshake {
    #[default]
    NotBegun,
    Sent(Inbox),
    Answered(String),
}

impl Child {
    pub(super) fn start(
        pipeline: Arc<Pipeline>,
        command: &[OsString],
        place: OwnedSemaphorePermit,
    ) -> Result<Arc<Self>, Error> {
        let (group, pipes) = spawn(command)?;
        pipeline.note("a process of the upstream started");
        let (input, lines) = mpsc::channel(16);
        let (traffic, handshake, settled, stopped) = Default::default();
        let child = Arc::new(Self { pipeline, traffic, handshake, settled, input, stopped });
        tokio::spawn(Arc::clone(&child).supervise(group, pipes, lines, place));
        Ok(child)
    }

    pub(super) fn is_running(&self) -> bool {
        self.stopped.borrow().is_none()
    }

    pub(super) fn stop(&self, cause: &str) {
        self.stopped
            .send_if_modified(|stopped| stopped.is_none() && stopped.replace(cause.to_owned()).is_none());
    }

    pub(super) fn audience(&self) -> Audience {
        self.traffic.lock().audience.clone()
    }

    pub(super) fn serve(&self, audience: Audience) {
        let mut traffic = self.traffic.lock();
        (traffic.audience, traffic.used_at) = (audience, Some(Instant::now()));
    }

    /// `None` while it has a request to answer.
    pub(super) fn idle_since(&self) -> Option<Option<Instant>> {
        let traffic = self.traffic.lock();
        traffic.is_idle().then_some(traffic.used_at)
    }

    pub(super) fn admit(&self, session: &Arc<Session>) {
        self.traffic.lock().sessions.insert(Arc::clone(&session.id), Arc::clone(session));
    }

    /// Cancels a caller's requests, and forgets its session.
    pub(super) fn dismiss(&self, caller: &Caller) {
        let cancelled = self.traffic.lock().dismiss(caller);
        self.settled.notify_waiters();
        cancelled.into_iter().for_each(|number| self.say(cancellation(number, None)));
    }

    /// Room for one line. A line is written whole, whatever becomes of its sender.
    pub(super) async fn reserve(&self) -> Result<mpsc::Permit<'_, String>, Stop> {
        self.input.reserve().await.map_err(|_| Stop::Unsent("its process has ended".into()))
    }

    /// On stdio a question does not say which call it is for. So where questions can come, sessions take turns.
    pub(super) async fn wait_for_turn(&self, caller: &Caller) {
        let turn = async {
            loop {
                let settled = self.settled.notified();
                if self.traffic.lock().is_turn_of(caller) {
                    return;
                }
                let errors = self.traffic.lock().drop_deserted_questions();
                errors.into_iter().for_each(|error| self.say(error));
                settled.await;
            }
        };
        _ = timeout(TURN_WAIT, turn).await;
    }

    /// Sends a message of the bridge's own. It does not wait, since the process may be waiting for its output to be read.
    pub(super) fn say(&self, message: String) {
        if self.pipeline.record_own(&message) {
            let input = self.input.clone();
            tokio::spawn(async move { input.send(message).await });
        }
    }

    async fn supervise(
        self: Arc<Self>,
        mut group: ProcessGroup,
        pipes: Pipes,
        lines: mpsc::Receiver<String>,
        _place: OwnedSemaphorePermit,
    ) {
        let errors = tokio::spawn(carry_stderr(Arc::clone(&self.pipeline), pipes.errors));
        let mut reading = tokio::spawn(Arc::clone(&self).read(pipes.output));
        let mut stopped = self.stopped.subscribe();
        let failure = tokio::select! {
            biased;
            _ = stopped.wait_for(Option::is_some) => None,
            _ = &mut reading => Some("the upstream closed its output"),
            _ = group.wait() => Some("the upstream exited"),
            () = write(pipes.input, lines) => Some("the upstream closed its input"),
        };
        failure.inspect(|failure| self.stop(failure));
        // Its input is closed now, which is how a server is asked to exit.
        let code = timeout(LAST_WORDS, group.wait()).await.ok().and_then(Result::ok);
        let cause = match failure.and(code) {
            Some(code) => format!("the upstream exited with code {code}"),
            None => self.stopped.borrow().clone().unwrap_or_default(),
        };
        group.signal(Signal::TERMINATE);
        let last_words = async {
            _ = tokio::join!(group.wait(), errors);
            while !reading.is_finished() {
                sleep(Duration::from_millis(2)).await;
            }
        };
        _ = timeout(KILL_WAIT, last_words).await;
        reading.abort();
        _ = group.kill().await;
        if failure.is_some() {
            tracing::warn!("{cause}; the next client that connects starts it again");
        }
        self.pipeline.note(&cause);
        self.traffic.lock().end(&cause);
        self.settled.notify_waiters();
    }

    async fn read(self: Arc<Self>, mut output: Input) {
        let (mut framer, mut buffer) = (LineFramer::new(self.pipeline.max_message()), vec![0; READ_SIZE]);
        while let Ok(count @ 1..) = output.read(&mut buffer).await {
            let mut unread = &buffer[..count];
            while let Some(line) = framer.next(&mut unread) {
                self.dispatch(line).await;
            }
        }
        if let Some(line) = framer.rest() {
            self.dispatch(line).await;
        }
    }
}

async fn write(mut input: ChildStdin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        if input.write_all((line + "\n").as_bytes()).await.is_err() {
            return;
        }
    }
}

pub(super) fn cancellation(number: u64, reason: Option<Json<'_>>) -> String {
    let reason = reason.map(|reason| format!(r#","reason":{}"#, reason.compact())).unwrap_or_default();
    format!(
        r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{number}{reason}}}}}"#
    )
}
