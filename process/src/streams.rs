//! The streams between processes.

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Reads to the end, and keeps the last lines: up to `size` bytes of them, and at times twice that.
pub async fn read_end(mut stream: impl AsyncRead + Unpin, size: usize, kept: &mut Vec<u8>) {
    while let Ok(1..) = stream.read_buf(kept).await {
        if kept.len() > size * 2 {
            // Half a line could hold half a secret, which redaction would miss.
            let cut = kept.len() - size;
            let line_start =
                kept[cut..].iter().position(|byte| *byte == b'\n').map_or(kept.len(), |at| cut + at + 1);
            kept.drain(..line_start);
        }
    }
}
