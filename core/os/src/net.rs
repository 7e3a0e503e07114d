//! Sockets.

use std::io::{self, IoSlice};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::pin::Pin;
use std::ptr::null_mut;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::task::AbortOnDropHandle;

use super::fork::CloseInChild;

/// Resolves `host` and connects, on the current tokio runtime.
pub async fn tcp(host: String, port: u16) -> io::Result<Socket<TcpStream>> {
    let stream = TcpStream::connect(&*resolve(host, port).await?).await?;
    stream.set_nodelay(true)?;
    Ok(Socket::new(stream))
}

/// Connects to a Unix socket, on the current tokio runtime.
pub async fn unix(path: PathBuf) -> io::Result<Socket<UnixStream>> {
    UnixStream::connect(path).await.map(Socket::new)
}

/// Unlike tokio's own, these look-ups leave the queue when dropped: retries against a resolver
/// that hangs would otherwise pile up.
pub async fn resolve(host: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    if let Ok(ip) = host.parse::<IpAddr>() {
        return Ok(vec![(ip, port).into()]);
    }
    let lookup = tokio::task::spawn_blocking(move || (host, port).to_socket_addrs());
    Ok(AbortOnDropHandle::new(lookup).await??.collect())
}

/// Runs `work`, which may write to a socket that is not ours, and discards any SIGPIPE from it.
pub fn without_sigpipe<T>(work: impl FnOnce() -> T) -> T {
    struct Blocked([libc::sigset_t; 2]);
    impl Drop for Blocked {
        fn drop(&mut self) {
            let [pipe, before] = &self.0;
            // SAFETY: both sets have been filled in, and zeros are a time of no length.
            unsafe {
                if libc::sigismember(before, libc::SIGPIPE) == 0 {
                    #[cfg(target_os = "linux")]
                    libc::sigtimedwait(pipe, null_mut(), &std::mem::zeroed());
                    libc::pthread_sigmask(libc::SIG_UNBLOCK, pipe, null_mut());
                }
            }
        }
    }
    // SAFETY: zeros are an empty set, and the calls only read and write these two.
    let _blocked = unsafe {
        let [mut pipe, mut before] = std::mem::zeroed();
        libc::sigaddset(&mut pipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &pipe, &mut before);
        Blocked([pipe, before])
    };
    work()
}

/// A stream that a forked child closes.
#[derive(Debug)]
pub struct Socket<S> {
    _mark: CloseInChild,
    stream: S,
}

impl<S: AsRawFd> Socket<S> {
    fn new(stream: S) -> Self {
        Self { _mark: CloseInChild::new(stream.as_raw_fd()), stream }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buf)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    /// `writev` would raise SIGPIPE on a closed connection, which kills a C program.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let parts: Vec<&[u8]> = bufs.iter().map(|part| &**part).collect();
        self.poll_write(cx, &parts.concat())
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
