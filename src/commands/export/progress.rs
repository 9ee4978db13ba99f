//! A word on stderr while a long export runs. A short one says nothing.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const QUIET_START: Duration = Duration::from_secs(1);

pub(super) struct Progress {
    total: u64,
    done: Cell<u64>,
    next_at: Cell<Instant>,
    /// On a terminal one line is rewritten, and wiped at the end.
    has_line: Cell<bool>,
}

impl Progress {
    pub(super) fn new(total: u64) -> Self {
        Self {
            total,
            done: Cell::new(0),
            next_at: Cell::new(Instant::now() + QUIET_START),
            has_line: Cell::new(false),
        }
    }

    pub(super) fn step(&self) {
        let done = self.done.replace(self.done.get() + 1);
        if !done.is_multiple_of(256) || Instant::now() < self.next_at.get() {
            return;
        }
        let text = format!("exported {done} of {} calls", self.total);
        self.has_line.set(io::stderr().is_terminal());
        if self.has_line.get() {
            _ = write!(io::stderr(), "\ronrecord: {text}");
        } else {
            tracing::info!("{text}");
        }
        self.next_at
            .set(Instant::now() + Duration::from_millis(if self.has_line.get() { 200 } else { 5000 }));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.has_line.get() {
            _ = write!(io::stderr(), "\r{:70}\r", "");
        }
    }
}
