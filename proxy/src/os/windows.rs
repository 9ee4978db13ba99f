use std::ffi::{OsStr, OsString};
use std::io;
use std::process::Stdio;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::Command;
use tokio::signal::windows::{self as signals, CtrlBreak, CtrlC, CtrlClose};

use super::{Input, Output, Pipes};
use crate::Error;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Signal(&'static str);

impl Signal {
    pub(crate) const TERMINATE: Self = Self("a request to stop");

    pub(crate) fn name(self) -> &'static str {
        self.0
    }
}

/// Requests to stop. From when this is made, they no longer end the process by themselves.
pub struct Signals(CtrlC, CtrlBreak, CtrlClose);

impl Signals {
    pub fn catch(_is_listener: bool) -> Result<Self, Error> {
        let catch = || Ok(Self(signals::ctrl_c()?, signals::ctrl_break()?, signals::ctrl_close()?));
        catch().map_err(|cause| Error::System { what: "signals", cause })
    }

    pub(crate) async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.0.recv() => Signal("Ctrl+C"),
            _ = self.1.recv() => Signal("Ctrl+Break"),
            _ = self.2.recv() => Signal("the console closing"),
        }
    }
}

/// A child and all that it starts, in a job that the system ends when the proxy does.
pub struct ProcessGroup(Box<dyn ChildWrapper>);

impl ProcessGroup {
    /// `configure` sets its folder and environment.
    pub fn start(
        program: &OsStr,
        arguments: &[OsString],
        configure: impl FnOnce(&mut Command),
    ) -> io::Result<(Self, Pipes)> {
        // `npx` is `npx.cmd`, which only a search by PATHEXT finds.
        let program = which::which(program).unwrap_or_else(|_| program.into());
        let mut command = CommandWrap::with_new(program, |command| {
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            configure(command);
        });
        let mut child = command.wrap(KillOnDrop).wrap(JobObject).spawn()?;
        let pipes = Pipes::gather(child.stdin().take(), child.stdout().take(), child.stderr().take())?;
        Ok((Self(child), pipes))
    }

    /// The child's exit code. Waiting for the job would wait for the child's own children too.
    pub async fn wait(&mut self) -> io::Result<i32> {
        Ok(self.0.inner_mut().wait().await?.code().unwrap_or(1))
    }

    /// The console has already sent its event to every process in it, and there is no other to send.
    pub(crate) fn signal(&mut self, _: Signal) {}

    pub fn kill(&mut self) {
        _ = self.0.start_kill();
    }
}

pub(crate) struct Restorer;

pub(crate) fn standard_streams() -> (Input, Output, Restorer) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()), Restorer)
}

/// Windows has no such limit on sockets.
pub(crate) fn allow_descriptors(_wanted: u64) {}
