//! The agent's end of a stdio connection.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

use crate::os::Output;

pub(super) struct Agent {
    output: Mutex<Lines>,
    has_left: AtomicBool,
}

struct Lines {
    output: Output,
    /// Whether the upstream's last bytes had no line end.
    is_mid_line: bool,
}

impl Agent {
    pub(super) fn new(output: Output) -> Self {
        Self { output: Mutex::new(Lines { output, is_mid_line: false }), has_left: false.into() }
    }

    pub(super) fn has_left(&self) -> bool {
        self.has_left.load(Relaxed)
    }

    pub(super) async fn write(&self, line: &[u8]) {
        if self.output.lock().await.write(line).await.is_err() {
            self.has_left.store(true, Relaxed);
        }
    }

    /// Sends messages that have no line end yet.
    pub(super) async fn tell(&self, messages: &[String]) {
        for message in messages {
            self.write(format!("{message}\n").as_bytes()).await;
        }
    }
}

impl Lines {
    async fn write(&mut self, line: &[u8]) -> io::Result<()> {
        if std::mem::replace(&mut self.is_mid_line, !line.ends_with(b"\n")) {
            self.output.write_all(b"\n").await?;
        }
        self.output.write_all(line).await?;
        self.output.flush().await
    }
}
