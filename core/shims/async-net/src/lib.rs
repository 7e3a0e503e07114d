//! Stands in for `async-net` under `zookeeper-client`, with dlock's own sockets.
//!
//! They need no reactor thread, set `TCP_NODELAY`, and are closed in a forked child.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use dlock_os::net::{Socket, tcp};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A TCP connection.
#[derive(Debug)]
pub struct TcpStream(Socket<tokio::net::TcpStream>);

impl TcpStream {
    /// Resolves a host, and connects to its port.
    pub async fn connect((host, port): (&str, u16)) -> io::Result<Self> {
        tcp(host.to_owned(), port).await.map(Self)
    }
}

impl futures_io::AsyncRead for TcpStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut buf = ReadBuf::new(buf);
        Pin::new(&mut self.0).poll_read(cx, &mut buf).map_ok(|()| buf.filled().len())
    }
}

impl futures_io::AsyncWrite for TcpStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, bufs)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
