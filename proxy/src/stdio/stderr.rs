//! The upstream's stderr: recorded, and passed on as it comes.

use std::sync::Arc;

use onrecord_recorder::journal::{Body, Entry, Kind, Party};
use onrecord_recorder::redact::StreamRedactor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStderr;

use crate::Pipeline;

/// It passes even when it cannot be recorded: it reaches no agent, and may be what tells the user of a full disk.
pub(crate) async fn carry(pipeline: Arc<Pipeline>, mut errors: ChildStderr) {
    let mut redactor = StreamRedactor::default();
    let mut ours = tokio::io::stderr();
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let count = errors.read(&mut buffer).await.unwrap_or(0);
        let piece = redactor.push(pipeline.redactor(), &buffer[..count], count == 0);
        if count > 0 || !piece.is_empty() {
            let body = Some(Body::piece(&piece, count));
            pipeline.record_now(&Entry {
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
