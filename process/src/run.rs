//! A program from its start to its end, with its input given and its output kept.

use std::io;
use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, timeout, timeout_at};

use crate::child::{Child, Pipes};
use crate::program::Program;
use crate::streams::read_end;
use crate::system::Signal;

pub const MAX_OUTPUT: usize = 64 * 1024 * 1024;
/// Of stderr only so much of the end is kept.
const MAX_ERRORS: usize = 256 * 1024;
/// A process that has left the group can hold the output open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub struct Finished {
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
    pub failure: Option<Failure>,
}

#[derive(Debug)]
pub enum Failure {
    NotStarted(io::Error),
    /// With a code other than 0.
    Exited(i32),
    Lost(io::Error),
    TimedOut,
    /// More than [`MAX_OUTPUT`], of which none is kept.
    TooMuchOutput,
}

/// Once the program has exited or is out of time, `before_kill` may wait for what it started. Then all of that ends.
pub async fn run_to_end(
    program: &Program,
    input: &[u8],
    deadline: Instant,
    before_kill: impl AsyncFnOnce(&mut Child),
) -> Finished {
    let (mut child, Pipes { input: mut stdin, output: stdout, errors: stderr }) = match Child::start(program)
    {
        Ok(started) => started,
        Err(cause) => return Finished { failure: Some(Failure::NotStarted(cause)), ..Finished::default() },
    };
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let failure = {
        let mut streams = pin!(async {
            // It need not read its input.
            let write = async move { _ = stdin.write_all(input).await };
            tokio::join!(write, read_start(stdout, &mut output), read_end(stderr, MAX_ERRORS, &mut errors));
        });
        let mut exit = pin!(async {
            let failure = match timeout_at(deadline, child.wait()).await {
                Ok(Ok(0)) => None,
                Ok(Ok(code)) => Some(Failure::Exited(code)),
                Ok(Err(cause)) => Some(Failure::Lost(cause)),
                Err(_) => {
                    child.signal(Signal::TERMINATE);
                    Some(Failure::TimedOut)
                }
            };
            before_kill(&mut child).await;
            _ = child.kill().await;
            failure
        });
        tokio::select! {
            () = &mut streams => exit.await,
            failure = &mut exit => {
                _ = timeout(LAST_OUTPUT_WAIT, streams).await;
                failure
            }
        }
    };
    if output.len() > MAX_OUTPUT {
        return Finished { output: Vec::new(), errors, failure: Some(Failure::TooMuchOutput) };
    }
    Finished { output, errors, failure }
}

/// Past the limit the pipe closes, which ends most programs.
async fn read_start(stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) {
    let mut limited = stream.take(MAX_OUTPUT as u64 + 1);
    while let Ok(1..) = limited.read_buf(kept).await {}
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    async fn run(line: &str, limit: Duration) -> Finished {
        run_to_end(&Program::in_shell(line), b"given", Instant::now() + limit, async |_| {}).await
    }

    #[tokio::test]
    async fn its_streams_are_kept_and_what_it_started_holds_up_nothing() {
        let finished = run("sleep 600 & cat; echo why >&2; exit 7", Duration::from_secs(60)).await;
        assert_eq!((&finished.output[..], &finished.errors[..]), (&b"given"[..], &b"why\n"[..]));
        assert!(matches!(finished.failure, Some(Failure::Exited(7))));
    }

    #[tokio::test]
    async fn time_and_output_have_limits() {
        assert!(matches!(run("sleep 600", Duration::ZERO).await.failure, Some(Failure::TimedOut)));
        let endless = run("cat /dev/zero", Duration::from_secs(60)).await;
        assert!(matches!(endless.failure, Some(Failure::TooMuchOutput)) && endless.output.is_empty());
    }
}
