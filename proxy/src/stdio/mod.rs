//! An agent on stdio in front of a child process: starting it, and bringing it to an end.

mod relay;
mod stderr;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::os::{self, ProcessGroup, Signal, Signals};
use crate::{Error, Pipeline};
use relay::Relay;

/// How long an upstream has to exit by itself once its input is closed and no answer is due.
const EXIT_WAIT: Duration = Duration::from_secs(2);
/// How long it has after a signal. Some clients kill the proxy 500 ms after theirs, and the watchdog then takes over.
const KILL_WAIT: Duration = Duration::from_secs(1);
/// After the upstream's exit, how long its output may be silent. A process that it left behind can hold it open.
const LAST_WORDS: Duration = Duration::from_millis(100);

/// Relays until either side ends, seals the journal, and returns the upstream's exit code.
///
/// At the end of the agent's input, answers that are due may take until the upstream has been silent for `drain`.
pub async fn relay_stdio(
    pipeline: Arc<Pipeline>,
    mut signals: Signals,
    command: &[OsString],
    drain: Duration,
) -> Result<i32, Error> {
    let (mut group, pipes) = spawn(command).inspect_err(|error| pipeline.seal(&error.to_string()))?;
    let (input, output, _restorer) = os::standard_streams();
    let relay = Arc::new(Relay::new(Arc::clone(&pipeline), output));
    let mut requests = Task::spawn(Arc::clone(&relay).carry_requests(input, pipes.input));
    let mut answers = Task::spawn(Arc::clone(&relay).carry_answers(pipes.output));
    let mut errors = Task::spawn(stderr::carry(Arc::clone(&pipeline), pipes.errors));

    let conversation = async {
        let cause = tokio::select! {
            biased;
            () = answers.done() => relay.why_answers_ended(),
            _ = group.wait() => "the upstream exited",
            cause = async { requests.done().await; relay.drained(drain).await } => cause,
        };
        requests.abort();
        let exit_code = timeout(EXIT_WAIT, group.wait()).await.ok().and_then(Result::ok);
        // A slow agent may take its time over what the upstream wrote before it went.
        tokio::select! {
            () = answers.done() => {}
            () = relay.silence(LAST_WORDS) => {}
            () = sleep(drain.max(EXIT_WAIT)) => {}
        }
        _ = timeout(LAST_WORDS, errors.done()).await;
        exit_code.map_or(cause.to_owned(), |code| format!("the upstream exited with code {code}"))
    };
    let (cause, signal) = tokio::select! {
        cause = conversation => (cause, Signal::TERMINATE),
        signal = signals.next() => (format!("the proxy was stopped by {}", signal.name()), signal),
    };

    requests.abort();
    let last_replies = relay.stop_waiting(&cause);
    pipeline.seal(&cause);
    group.signal(signal);
    let winding_down = async {
        relay.tell(&last_replies).await;
        tokio::join!(group.wait(), answers.done(), errors.done())
    };
    _ = timeout(KILL_WAIT, winding_down).await;
    group.kill();
    group.wait().await.map_err(|cause| Error::System { what: "the upstream's process", cause })
}

fn spawn(command: &[OsString]) -> Result<(ProcessGroup, os::Pipes), Error> {
    let (program, arguments) =
        command.split_first().map_or(Default::default(), |(program, rest)| (&**program, rest));
    ProcessGroup::spawn(program, arguments)
        .map_err(|cause| Error::Spawn { program: program.to_string_lossy().into_owned(), cause })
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
