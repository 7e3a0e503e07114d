//! Sockets.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::task::AbortOnDropHandle;

use super::fork::CloseInChild;
use crate::host::{Endpoint, Stream};

pub(super) async fn connect(endpoint: Endpoint) -> io::Result<Box<dyn Stream>> {
    match endpoint {
        Endpoint::Tcp(host, port) => {
            let stream = TcpStream::connect(&*resolve(host, port).await?).await?;
            stream.set_nodelay(true)?;
            Ok(Socket::boxed(stream))
        }
        Endpoint::Unix(path) => Ok(Socket::boxed(UnixStream::connect(path).await?)),
    }
}

/// Unlike tokio's own, these look-ups leave the queue when dropped: retries against a resolver
/// that hangs would otherwise pile up.
async fn resolve(host: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    if let Ok(ip) = host.parse::<IpAddr>() {
        return Ok(vec![(ip, port).into()]);
    }
    let lookup = tokio::task::spawn_blocking(move || (host, port).to_socket_addrs());
    Ok(AbortOnDropHandle::new(lookup).await??.collect())
}

struct Socket<S> {
    _mark: CloseInChild,
    stream: S,
}

impl<S: Stream + AsRawFd + 'static> Socket<S> {
    fn boxed(stream: S) -> Box<dyn Stream> {
        Box::new(Self { _mark: CloseInChild::new(stream.as_raw_fd()), stream })
    }
}

impl<S: Stream> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buf)
    }
}

impl<S: Stream> AsyncWrite for Socket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
