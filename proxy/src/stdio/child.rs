//! A child process as the upstream: starting it, and bringing it to an end.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::relay::Relay;
use super::stderr;
use crate::os::{self, Child as ProcessGroup, Input, Output, Program, Signal};
use crate::{Error, Pipeline};

/// How long an upstream has to exit by itself once its input is closed and no answer is due.
const EXIT_WAIT: Duration = Duration::from_secs(2);
/// How long it has after a signal. Some clients kill the proxy 500 ms after theirs, and the watchdog then takes over.
pub(crate) const KILL_WAIT: Duration = Duration::from_secs(1);
/// After the upstream's exit, how long its output may be silent. A process that it left behind can hold it open.
pub(crate) const LAST_WORDS: Duration = Duration::from_millis(100);

pub(super) async fn relay(
    pipeline: Arc<Pipeline>,
    (input, output): (Input, Output),
    command: &[OsString],
    drain: Duration,
    stop: impl Future<Output = Signal>,
) -> Result<i32, Error> {
    let (mut group, pipes) = spawn(command).inspect_err(|error| pipeline.seal(&error.to_string()))?;
    let relay = Arc::new(Relay::new(Arc::clone(&pipeline), output, pipes.input));
    let mut requests = Task::spawn(Arc::clone(&relay).carry_requests(input));
    let mut answers = Task::spawn(Arc::clone(&relay).carry_answers(pipes.output));
    let mut errors = Task::spawn(stderr::carry(Arc::clone(&pipeline), pipes.errors));

    let conversation = async {
        let cause = tokio::select! {
            biased;
            () = answers.done() => if relay.agent.has_left() { "the agent stopped reading" } else { "the upstream closed its output" },
            _ = group.wait() => "the upstream exited",
            cause = relay.drained(requests.done(), drain) => cause,
        };
        requests.abort();
        let exited = async {
            relay.close_upstream().await;
            group.wait().await
        };
        let exit_code = timeout(EXIT_WAIT, exited).await.ok().and_then(Result::ok);
        // A slow agent may take any time over what the upstream wrote before it went.
        let all_passed = async {
            match exit_code {
                Some(_) => _ = tokio::join!(relay.silence(LAST_WORDS), end_leftovers(&mut group)),
                None => relay.caught_up().await,
            }
        };
        tokio::select! {
            biased;
            () = answers.done() => {}
            () = all_passed => {}
        }
        _ = timeout(LAST_WORDS, errors.done()).await;
        exit_code.map_or(cause.to_owned(), |code| format!("the upstream exited with code {code}"))
    };
    let (cause, signal) = tokio::select! {
        cause = conversation => (cause, Signal::TERMINATE),
        signal = stop => (format!("the proxy was stopped by {}", signal.name()), signal),
    };

    requests.abort();
    let last_replies = relay.give_up(&cause);
    pipeline.seal(&cause);
    group.signal(signal);
    let winding_down = async {
        relay.agent.tell(&last_replies).await;
        relay.close_upstream().await;
        tokio::join!(group.wait(), answers.done(), errors.done())
    };
    _ = timeout(KILL_WAIT, winding_down).await;
    group.kill().await.map_err(|cause| Error::System { what: "the upstream's process", cause })
}

/// What the upstream left running may write to its output without end.
async fn end_leftovers(group: &mut ProcessGroup) {
    group.signal(Signal::TERMINATE);
    sleep(KILL_WAIT).await;
    _ = group.kill().await;
}

pub(crate) fn spawn(command: &[OsString]) -> Result<(ProcessGroup, os::Pipes), Error> {
    let program = Program::new(command);
    ProcessGroup::start(&program).map_err(|cause| Error::Spawn { program: program.name(), cause })
}

/// A task whose end can be awaited any number of times.
struct Task(JoinHandle<()>);

impl Task {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }

    async fn done(&mut self) {
        if !self.0.is_finished() {
            _ = (&mut self.0).await;
        }
    }

    fn abort(&self) {
        self.0.abort();
    }
}
