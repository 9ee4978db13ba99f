//! Starting a process of the upstream, and what becomes of its stderr.

use std::sync::Arc;
use std::time::Duration;

use onrecord_process::{Child, Program, read_end};
use onrecord_recorder::journal::{Body, Entry, Kind, Party};
use onrecord_recorder::redact::StreamRedactor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStderr;
use tokio::sync::{Mutex, watch};

use crate::call::Pipeline;
use crate::error::Error;
use crate::net::{LineReader, LineWriter};

/// After a process's exit, how long its output may be silent. One that it left behind can hold that open.
pub(super) const LAST_OUTPUT: Duration = Duration::from_millis(100);
const STDERR_KEPT: usize = 16 * 1024;

pub(crate) enum Stderr {
    /// Recorded, and passed on as it comes.
    PassOn,
    /// Its last lines go here, and nowhere else.
    Keep(Arc<Mutex<Vec<u8>>>),
}

pub(super) struct Started {
    pub(super) child: Child,
    pub(super) input: LineWriter,
    pub(super) output: LineReader,
    pub(super) stderr: Task,
}

/// Work in the background, whose end can be awaited any number of times.
pub(super) struct Task(watch::Sender<()>);

impl Task {
    pub(super) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        let (sender, running) = watch::channel(());
        tokio::spawn(async move {
            work.await;
            drop(running);
        });
        Self(sender)
    }

    pub(super) fn is_done(&self) -> bool {
        self.0.is_closed()
    }

    pub(super) async fn done(&self) {
        self.0.closed().await;
    }
}

pub(super) fn start(pipeline: &Arc<Pipeline>, program: &Program, stderr: Stderr) -> Result<Started, Error> {
    let (child, pipes) =
        Child::start(program).map_err(|cause| Error::Spawn { program: program.name(), cause })?;
    let stderr = match stderr {
        Stderr::PassOn => Task::spawn(pass_on(Arc::clone(pipeline), pipes.errors)),
        Stderr::Keep(kept) => {
            Task::spawn(async move { read_end(pipes.errors, STDERR_KEPT, &mut *kept.lock().await).await })
        }
    };
    let output = LineReader::new(pipes.output, pipeline.max_message);
    Ok(Started { child, input: LineWriter::new(Box::new(pipes.input)), output, stderr })
}

/// It passes even when it cannot be recorded: it reaches no agent, and may be what tells the user of a full disk.
async fn pass_on(pipeline: Arc<Pipeline>, mut errors: ChildStderr) {
    let (mut redactor, mut ours) = (StreamRedactor::default(), tokio::io::stderr());
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let count = errors.read(&mut buffer).await.unwrap_or(0);
        let piece = redactor.push(pipeline.redactor(), &buffer[..count], count == 0);
        if count > 0 || !piece.is_empty() {
            let body = Some(Body::piece(&piece, count));
            pipeline.record.write_now(&Entry {
                kind: Kind::Stderr,
                from: Party::Upstream,
                body,
                ..Entry::default()
            });
        }
        if count == 0 {
            return;
        }
        // With nobody reading ours, the upstream must still not block on its own.
        if ours.write_all(&buffer[..count]).await.is_ok() {
            _ = ours.flush().await;
        }
    }
}
