//! Messages as lines, to and from an agent or a process.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use onrecord_process::{Input, Output};
use onrecord_wire::{Frame, LineFramer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::sleep;

use crate::call::body::Message;

const READ_SIZE: usize = 64 * 1024;
const MAX_READ_AHEAD: usize = 8 * 1024 * 1024;

/// It reads only as fast as its lines are taken, so nothing piles up.
pub(crate) struct LineReader {
    input: Input,
    unread: BytesMut,
    framer: LineFramer,
    has_ended: bool,
    pub(crate) activity: Arc<Activity>,
}

/// Goes up before and after each read, so it is odd while the reader waits for bytes.
#[derive(Default)]
pub(crate) struct Activity(AtomicU64);

pub(crate) struct LineWriter {
    /// `None` once it is closed.
    output: Option<Output>,
    /// Whether the last bytes had no line end.
    is_mid_line: bool,
    /// The rest of a line. Its writer may be cancelled while the reader is slow, and the next one then finishes it.
    unwritten: Bytes,
}

pub(crate) enum WriteFailure {
    NothingWritten,
    PartWritten,
}

impl LineReader {
    pub(crate) fn new(input: Input, limit: usize) -> Self {
        let (unread, activity) = Default::default();
        Self { input, unread, framer: LineFramer::new(limit), has_ended: false, activity }
    }

    /// With its line end. The last may have none.
    pub(crate) async fn next(&mut self) -> Option<Message> {
        loop {
            let chunk = &self.unread[..];
            let mut rest = chunk;
            let frame = self.framer.next(&mut rest);
            let length = chunk.len() - rest.len();
            if let Some(Frame::Whole(Cow::Borrowed(_))) = frame {
                return Some(Ok(self.unread.split_to(length).freeze()));
            }
            let line = frame.map(owned);
            self.unread.advance(length);
            if line.is_some() || self.has_ended {
                return line.or_else(|| self.framer.rest().map(owned));
            }
            self.activity.0.fetch_add(1, Relaxed);
            self.read().await;
            self.activity.0.fetch_add(1, Relaxed);
        }
    }

    /// Reads on while no line is taken, and returns if that shows the end of the input. It can be cancelled.
    pub(crate) async fn find_end(&mut self) {
        while !self.has_ended {
            if self.unread.len() >= MAX_READ_AHEAD {
                return std::future::pending().await;
            }
            self.read().await;
        }
    }

    async fn read(&mut self) {
        if self.unread.capacity() - self.unread.len() < READ_SIZE / 4 {
            self.unread.reserve(READ_SIZE);
        }
        self.has_ended = !matches!(self.input.read_buf(&mut self.unread).await, Ok(1..));
    }
}

fn owned(frame: Frame<'_>) -> Message {
    match frame {
        Frame::Whole(bytes) => Ok(bytes.into_owned().into()),
        Frame::Oversize(oversize) => Err(oversize),
    }
}

impl Activity {
    /// Ends once the reader has waited this long for anything to come.
    pub(crate) async fn silence(&self, length: Duration) {
        const STEPS: u32 = 10;
        let (mut last, mut silent_steps) = (self.0.load(Relaxed), 0);
        while silent_steps < STEPS {
            sleep(length / STEPS).await;
            let now = self.0.load(Relaxed);
            silent_steps = if now == last && now % 2 == 1 { silent_steps + 1 } else { 0 };
            last = now;
        }
    }

    /// Ends once all that has been read so far has been taken.
    pub(crate) async fn caught_up(&self) {
        let before = self.0.load(Relaxed);
        while before.is_multiple_of(2) && self.0.load(Relaxed) == before {
            sleep(Duration::from_millis(10)).await;
        }
    }
}

impl LineWriter {
    pub(crate) fn new(output: Output) -> Self {
        Self { output: Some(output), is_mid_line: false, unwritten: Bytes::new() }
    }

    pub(crate) fn close(&mut self) {
        self.output = None;
    }

    pub(crate) async fn write(&mut self, line: &[u8]) -> Result<(), WriteFailure> {
        self.begin(line).await.map_err(|_| WriteFailure::NothingWritten)?;
        self.finish().await.map_err(|_| WriteFailure::PartWritten)
    }

    async fn begin(&mut self, line: &[u8]) -> io::Result<()> {
        let output = self.output.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        output.write_all_buf(&mut self.unwritten).await?;
        if self.is_mid_line {
            output.write_all(b"\n").await?;
            self.is_mid_line = false;
        }
        let written = output.write(line).await?;
        (self.unwritten, self.is_mid_line) =
            (Bytes::copy_from_slice(&line[written..]), !line.ends_with(b"\n"));
        Ok(())
    }

    async fn finish(&mut self) -> io::Result<()> {
        let output = self.output.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        output.write_all_buf(&mut self.unwritten).await?;
        self.unwritten = Bytes::new();
        output.flush().await
    }
}
