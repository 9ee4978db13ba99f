//! The two directions of a stdio connection. Each reads only as fast as its reader takes, so nothing piles up.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use onrecord_wire::reply::Stop;
use onrecord_wire::{Frame, LineFramer, Route};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use tokio::time::sleep;

use crate::Pipeline;
use crate::os::{Input, Output};
use crate::pipeline::{Course, Permit, Readable, Sighting};

const READ_SIZE: usize = 64 * 1024;

pub(super) struct Relay {
    pipeline: Arc<Pipeline>,
    /// The whole connection, which is one space of ids.
    session: Course,
    agent: Mutex<Agent>,
    has_agent_left: AtomicBool,
    /// Goes up before and after each read from the upstream, so it is odd while the relay waits for one.
    pulse: AtomicU64,
}

struct Agent {
    output: Output,
    /// Whether the upstream's last bytes had no line end.
    is_mid_line: bool,
}

impl Relay {
    pub(super) fn new(pipeline: Arc<Pipeline>, output: Output) -> Self {
        Self {
            pipeline,
            session: Course::new(Route { session: Some("".into()), exchange: 0 }, None),
            agent: Mutex::new(Agent { output, is_mid_line: false }),
            has_agent_left: false.into(),
            pulse: 0.into(),
        }
    }

    /// Ends with the agent's input, and closes the upstream's.
    pub(super) async fn carry_requests(self: Arc<Self>, mut input: Input, mut upstream: ChildStdin) {
        let mut framer = LineFramer::new(self.pipeline.max_message());
        let mut buffer = vec![0; READ_SIZE];
        while let Ok(count @ 1..) = input.read(&mut buffer).await {
            let mut unread = &buffer[..count];
            while let Some(line) = framer.next(&mut unread) {
                self.carry_request(line, &mut upstream).await;
            }
        }
        if let Some(line) = framer.rest() {
            self.carry_request(line, &mut upstream).await;
        }
    }

    /// Ends with the upstream's output, or when the agent no longer reads.
    pub(super) async fn carry_answers(self: Arc<Self>, mut upstream: ChildStdout) {
        let mut framer = LineFramer::new(self.pipeline.max_message());
        let mut buffer = vec![0; READ_SIZE];
        while !self.has_agent_left.load(Relaxed) {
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

    pub(super) fn why_answers_ended(&self) -> &'static str {
        if self.has_agent_left.load(Relaxed) {
            "the agent stopped reading"
        } else {
            "the upstream closed its output"
        }
    }

    /// Waits for the answers that are due, and says why the wait ended.
    pub(super) async fn drained(&self, patience: Duration) -> &'static str {
        let answered = async {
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

    /// Gives up on all unanswered requests, and returns the replies that say so.
    pub(super) fn stop_waiting(&self, cause: &str) -> Vec<String> {
        self.pipeline.stop_session(&self.session, &Stop::Unknown(cause.to_owned()))
    }

    /// Sends replies of the proxy's own.
    pub(super) async fn tell(&self, replies: &[String]) {
        for reply in replies {
            self.write(format!("{reply}\n").as_bytes()).await;
        }
    }

    async fn carry_request(&self, line: Frame<'_>, upstream: &mut ChildStdin) {
        let line = Readable::from(line);
        let mut course = self.session.clone();
        course.route.exchange = self.pipeline.new_exchange();
        let stopped = match self.pipeline.admit(&mut course, Sighting::line(&line)).await {
            Ok(permit) => match forward(permit, &line.content, upstream).await {
                Ok(()) => return,
                Err(stop) => self.pipeline.stop_exchange(&course, &stop),
            },
            Err(stopped) => stopped,
        };
        // The sender of an oversize line may be waiting under an id that its outline does not show.
        if stopped.answers_a_request || line.is_truncated {
            self.tell(&[stopped.reply]).await;
        }
    }

    async fn carry_answer(&self, line: Frame<'_>) {
        let line = Readable::from(line);
        match self.pipeline.deliver(&self.session, Sighting::line(&line)).await {
            Ok(()) => self.write(&line.content).await,
            Err(withheld) => self.tell(withheld.reply.as_slice()).await,
        }
    }

    async fn write(&self, line: &[u8]) {
        if self.agent.lock().await.write(line).await.is_err() {
            self.has_agent_left.store(true, Relaxed);
        }
    }
}

impl Agent {
    async fn write(&mut self, line: &[u8]) -> io::Result<()> {
        if std::mem::replace(&mut self.is_mid_line, !line.ends_with(b"\n")) {
            self.output.write_all(b"\n").await?;
        }
        self.output.write_all(line).await?;
        self.output.flush().await
    }
}

async fn forward(_: Permit, line: &[u8], upstream: &mut ChildStdin) -> Result<(), Stop> {
    let written = upstream.write(line).await.map_err(|_| Stop::Unsent("it has closed its input".into()))?;
    let rest = async {
        upstream.write_all(&line[written..]).await?;
        upstream.flush().await
    };
    rest.await.map_err(|_| Stop::Unknown("the upstream closed its input while reading it".into()))
}
