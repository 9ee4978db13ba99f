//! The two directions of a stdio connection. Each reads only as fast as its reader takes, so nothing piles up.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use onrecord_wire::reply::Stop;
use onrecord_wire::{Frame, LineFramer, Route};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStdin;
use tokio::sync::{Mutex, Notify};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::agent::Agent;
use crate::Pipeline;
use crate::os::{Input, Output};
use crate::pipeline::{Admission, Courier, Course, Permit, Readable, Sighting, Stopped};

pub(crate) const READ_SIZE: usize = 64 * 1024;
/// While the upstream takes nothing, this much more is read, so that the end of the input is noticed.
const MAX_READ_AHEAD: usize = 8 * 1024 * 1024;
/// With this many calls waiting for the guard, no more are read.
pub(super) const MAX_WAITING_CALLS: usize = 1024;

pub(super) struct Relay {
    pipeline: Arc<Pipeline>,
    /// The whole connection, which is one space of ids.
    session: Course,
    pub(super) agent: Agent,
    /// `None` once it is closed.
    upstream: Mutex<Option<ChildStdin>>,
    input_ended: Notify,
    /// Set once the agent has been told that no answers will come.
    has_given_up: AtomicBool,
    /// Goes up before and after each read from the upstream, so it is odd while the relay waits for one.
    pulse: AtomicU64,
}

impl Relay {
    pub(super) fn new(pipeline: Arc<Pipeline>, output: Output, upstream: ChildStdin) -> Self {
        Self {
            pipeline,
            session: Course::new(Route { session: Some("".into()), ..Route::default() }, None),
            agent: Agent::new(output),
            upstream: Mutex::new(Some(upstream)),
            input_ended: Notify::new(),
            has_given_up: false.into(),
            pulse: 0.into(),
        }
    }

    /// Ends with the agent's input, and closes the upstream's.
    pub(super) async fn carry_requests(self: Arc<Self>, mut input: Input) {
        let mut framer = LineFramer::new(self.pipeline.max_message());
        let (mut chunk, mut ahead) = (Vec::with_capacity(READ_SIZE), Vec::with_capacity(READ_SIZE));
        let mut waiting = JoinSet::new();
        while !chunk.is_empty() || matches!(input.read_buf(&mut chunk).await, Ok(1..)) {
            let carrying = async {
                let mut unread = &chunk[..];
                while let Some(line) = framer.next(&mut unread) {
                    self.carry_request(line, &mut waiting).await;
                }
            };
            let reading_ahead = async {
                while ahead.len() < MAX_READ_AHEAD && matches!(input.read_buf(&mut ahead).await, Ok(1..)) {}
                if ahead.len() < MAX_READ_AHEAD {
                    self.input_ended.notify_one();
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                () = carrying => {}
                () = reading_ahead => {}
            }
            chunk.clear();
            mem::swap(&mut chunk, &mut ahead);
        }
        if let Some(line) = framer.rest() {
            self.carry_request(line, &mut waiting).await;
        }
        self.input_ended.notify_one();
        waiting.join_all().await;
        self.close_upstream().await;
    }

    pub(super) async fn close_upstream(&self) {
        self.upstream.lock().await.take();
    }

    /// Ends with the upstream's output, or when the agent no longer reads.
    pub(super) async fn carry_answers(self: Arc<Self>, mut upstream: Input) {
        let mut framer = LineFramer::new(self.pipeline.max_message());
        let mut buffer = vec![0; READ_SIZE];
        while !self.agent.has_left() {
            self.pulse.fetch_add(1, Relaxed);
            let Ok(count @ 1..) = upstream.read(&mut buffer).await else { break };
            self.pulse.fetch_add(1, Relaxed);
            let mut unread = &buffer[..count];
            while let Some(line) = framer.next(&mut unread) {
                self.carry_answer(line).await;
            }
        }
        if let Some(line) = framer.rest() {
            self.carry_answer(line).await;
        }
    }

    /// Waits until `requests` have been carried and their answers are in, and says why the wait ended.
    pub(super) async fn drained(
        &self,
        requests: impl Future<Output = ()>,
        patience: Duration,
    ) -> &'static str {
        self.input_ended.notified().await;
        let answered = async {
            requests.await;
            while self.pipeline.is_answer_due(&self.session.route) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            () = answered => "the agent closed its input",
            () = self.silence(patience) => "the agent closed its input, and the upstream was silent for longer than --drain",
        }
    }

    /// Ends once the relay has waited this long for the upstream to say anything.
    pub(super) async fn silence(&self, length: Duration) {
        const STEPS: u32 = 10;
        let (mut last_pulse, mut silent_steps) = (self.pulse.load(Relaxed), 0);
        while silent_steps < STEPS {
            sleep(length / STEPS).await;
            let pulse = self.pulse.load(Relaxed);
            silent_steps = if pulse == last_pulse && pulse % 2 == 1 { silent_steps + 1 } else { 0 };
            last_pulse = pulse;
        }
    }

    /// Ends once the agent has taken all that has been read for it so far.
    pub(super) async fn caught_up(&self) {
        let pulse = self.pulse.load(Relaxed);
        while pulse.is_multiple_of(2) && self.pulse.load(Relaxed) == pulse {
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// Gives up on all unanswered requests, and returns the replies that say so.
    pub(super) fn give_up(&self, cause: &str) -> Vec<String> {
        self.has_given_up.store(true, Relaxed);
        self.pipeline.stop_session(&self.session, cause)
    }

    fn new_course(&self) -> Course {
        let mut course = self.session.clone();
        course.route.exchange = self.pipeline.new_exchange();
        course
    }

    async fn carry_request(self: &Arc<Self>, line: Frame<'_>, waiting: &mut JoinSet<()>) {
        let (line, mut course) = (Readable::from(line), self.new_course());
        match self.pipeline.admit(&mut course, Sighting::line(&line)).await {
            Ok(Admission::Permitted(permit)) => self.finish(&course, &line, Ok(permit)).await,
            Err(stopped) => self.finish(&course, &line, Err(stopped)).await,
            Ok(Admission::Pending(review)) => {
                while waiting.try_join_next().is_some()
                    || (waiting.len() >= MAX_WAITING_CALLS && waiting.join_next().await.is_some())
                {
                }
                let (relay, line) = (Arc::clone(self), line.into_owned());
                waiting.spawn(async move {
                    let verdict = relay.pipeline.review(&course, review, &*relay).await;
                    relay.finish(&course, &line, verdict).await;
                });
            }
        }
    }

    async fn finish(&self, course: &Course, line: &Readable<'_>, verdict: Result<Permit, Stopped>) {
        let stopped = match verdict {
            Ok(permit) => match self.forward(permit, &line.content).await {
                Ok(()) => return,
                Err(stop) => self.pipeline.stop_exchange(course, &stop),
            },
            Err(stopped) => stopped,
        };
        match stopped.to_upstream {
            Some(error) => _ = self.write_upstream(format!("{error}\n").as_bytes()).await,
            // The sender of a line that cannot be read may be waiting under an id that only it knows.
            None if stopped.answers_a_request || line.is_truncated || !line.is_json() => {
                self.agent.tell(&[stopped.reply]).await
            }
            None => {}
        }
    }

    async fn carry_answer(self: &Arc<Self>, line: Frame<'_>) {
        if self.has_given_up.load(Relaxed) {
            return;
        }
        let line = Readable::from(line);
        let Err(withheld) = self.pipeline.deliver(&self.session, Sighting::line(&line)).await else {
            return self.agent.write(&line.content).await;
        };
        self.agent.tell(withheld.reply.as_slice()).await;
        if let Some(error) = withheld.to_upstream {
            // The upstream may take no input until its output is read.
            let relay = Arc::clone(self);
            tokio::spawn(async move { relay.write_upstream(format!("{error}\n").as_bytes()).await });
        }
    }

    async fn forward(&self, _permit: Permit, line: &[u8]) -> Result<(), Stop> {
        self.write_upstream(line).await
    }

    async fn write_upstream(&self, line: &[u8]) -> Result<(), Stop> {
        let closed = || Stop::Unsent("it has closed its input".into());
        let mut upstream = self.upstream.lock().await;
        let upstream = upstream.as_mut().ok_or_else(closed)?;
        let written = upstream.write(line).await.map_err(|_| closed())?;
        let rest = async {
            upstream.write_all(&line[written..]).await?;
            upstream.flush().await
        };
        rest.await.map_err(|_| Stop::Unknown("the upstream closed its input while reading it".into()))
    }
}

impl Courier for Relay {
    async fn send(&self, request: String) -> Result<(), String> {
        let (line, mut course) = (request + "\n", self.new_course());
        course.is_errand = true;
        let Ok(Admission::Permitted(permit)) =
            self.pipeline.admit(&mut course, Sighting::line(&Readable::plain(line.as_bytes()))).await
        else {
            return Err("the request could not be recorded".into());
        };
        self.forward(permit, line.as_bytes()).await.map_err(|stop| {
            self.pipeline.stop_exchange(&course, &stop);
            stop.cause().to_owned()
        })
    }
}
