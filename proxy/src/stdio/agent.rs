//! The agent's end of a stdio connection.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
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
    /// The rest of a line. Its writer may be cancelled while the agent is slow, and the next one then finishes it.
    unwritten: Bytes,
}

impl Agent {
    pub(super) fn new(output: Output) -> Self {
        Self {
            output: Mutex::new(Lines { output, is_mid_line: false, unwritten: Bytes::new() }),
            has_left: false.into(),
        }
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
        self.output.write_all_buf(&mut self.unwritten).await?;
        if self.is_mid_line {
            self.output.write_all(b"\n").await?;
            self.is_mid_line = false;
        }
        let written = self.output.write(line).await?;
        (self.unwritten, self.is_mid_line) =
            (Bytes::copy_from_slice(&line[written..]), !line.ends_with(b"\n"));
        self.output.write_all_buf(&mut self.unwritten).await?;
        self.unwritten = Bytes::new();
        self.output.flush().await
    }
}
