//! All that differs between systems: signals, process groups and the standard streams.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

#[cfg(unix)]
pub use unix::{ProcessGroup, Signals};
#[cfg(unix)]
pub(crate) use unix::{Signal, allow_descriptors, standard_streams};
#[cfg(windows)]
pub use windows::{ProcessGroup, Signals};
#[cfg(windows)]
pub(crate) use windows::{Signal, allow_descriptors, standard_streams};

pub(crate) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// The variables in this environment that stand for flags. They are meant for this process, and may hold secrets.
pub fn flag_variables() -> impl Iterator<Item = std::ffi::OsString> {
    let is_flag = |name: &str| {
        name.strip_prefix("ONRECORD_")
            .is_some_and(|rest| !matches!(rest, "HOME" | "RUN" | "TURN" | "PREFIX" | "ROUND_DIR"))
    };
    std::env::vars_os().map(|(name, _)| name).filter(move |name| name.to_str().is_some_and(is_flag))
}

/// The proxy's ends of a child's standard streams.
pub struct Pipes {
    pub input: ChildStdin,
    pub output: Input,
    pub errors: ChildStderr,
}

impl ProcessGroup {
    /// Asks all of it to stop, where the system has a way to ask.
    pub fn terminate(&mut self) {
        self.signal(Signal::TERMINATE);
    }
}

impl Signals {
    pub async fn any(&mut self) {
        self.next().await;
    }
}

impl Pipes {
    fn gather(
        input: Option<ChildStdin>,
        output: Option<ChildStdout>,
        errors: Option<ChildStderr>,
    ) -> std::io::Result<Self> {
        let ((input, output), errors) =
            input.zip(output).zip(errors).ok_or(std::io::ErrorKind::BrokenPipe)?;
        #[cfg(unix)]
        let output = unix::read_from(output)?;
        #[cfg(windows)]
        let output = Box::new(output);
        Ok(Self { input, output, errors })
    }
}
