//! A TCP stream that sends a small head and body as one buffer. The kernel takes longer over a `writev` than we
//! take to copy them, and hyper's own flattening would copy large bodies too.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

const MAX_JOINED: usize = 2048;

pub(crate) struct Socket<S = TcpStream>(pub(crate) S);

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if parts.iter().map(|part| part.len()).sum::<usize>() > MAX_JOINED {
            return Pin::new(&mut self.0).poll_write_vectored(cx, parts);
        }
        let (mut joined, mut length) = ([0; MAX_JOINED], 0);
        for part in parts {
            joined[length..][..part.len()].copy_from_slice(part);
            length += part.len();
        }
        self.poll_write(cx, &joined[..length])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn parts_keep_their_order_on_both_sides_of_the_limit() {
        for length in [0, MAX_JOINED - 4, MAX_JOINED - 3] {
            let (body, mut socket) = (vec![b'b'; length], Socket(Vec::new()));
            let parts = [&b"head"[..], b"", &body];
            assert_eq!(socket.write_vectored(&parts.map(IoSlice::new)).await.unwrap(), length + 4);
            assert_eq!(socket.0, parts.concat());
        }
    }
}
