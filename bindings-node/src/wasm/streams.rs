//! JavaScript's connections, as the core's byte streams.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, Read};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use dlock_core::host::{BoxFuture, Endpoint, Stream, Tls, TlsCheck};
use rustc_hash::FxHashMap;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::host::lock;
use super::imports;
use crate::json::{object, plain};

#[derive(Clone)]
pub struct Streams {
    id: f64,
    /// The last number given, and the streams. No number is used twice, so late news finds nothing.
    all: Arc<Mutex<(u64, FxHashMap<u64, State>)>>,
}

#[derive(Default)]
struct State {
    is_open: bool,
    unread: VecDeque<u8>,
    failure: Option<io::Error>,
    waker: Option<Waker>,
}

impl Streams {
    pub fn new(id: f64) -> Self {
        Self { id, all: Arc::default() }
    }

    pub fn open(
        &self,
        endpoint: &Endpoint,
        tls: Option<Tls>,
    ) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        let (last, all) = &mut *lock(&self.all);
        *last += 1;
        all.insert(*last, State::default());
        imports::connect(self.id, *last as f64, &target(endpoint, tls));
        let pipe = Pipe { streams: self.clone(), number: *last };
        Box::pin(async {
            poll_fn(|cx| pipe.poll(cx, |state| state.is_open.then_some(Ok(())))).await?;
            Ok(Box::new(pipe) as _)
        })
    }

    pub fn opened(&self, stream: f64) {
        self.change(stream, |state| state.is_open = true);
    }

    pub fn received(&self, stream: f64, bytes: Vec<u8>) {
        self.change(stream, |state| state.unread.extend(&bytes));
    }

    pub fn failed(&self, stream: f64, cause: io::Error) {
        self.change(stream, |state| _ = state.failure.get_or_insert(cause));
    }

    fn change(&self, stream: f64, change: impl FnOnce(&mut State)) {
        if let Some(state) = lock(&self.all).1.get_mut(&(stream as u64)) {
            change(state);
            state.waker.take().into_iter().for_each(Waker::wake);
        }
    }
}

/// The `Target` of `lib/transport.ts`.
fn target(endpoint: &Endpoint, tls: Option<Tls>) -> String {
    let tls = tls.map(|Tls { name, check, files }| {
        let verify = match check {
            TlsCheck::Name => "name",
            TlsCheck::Issuer => "issuer",
            TlsCheck::Nothing => "nothing",
        };
        let (ca, (cert, key)) = (files.own_ca(), files.identity.unzip());
        let [ca, cert, key] = [ca, cert, key].map(plain);
        let (name, verify) = (plain(name), plain(verify));
        object(&[
            ("name", name),
            ("verify", verify),
            ("caFile", ca),
            ("certFile", cert),
            ("keyFile", key),
        ])
    });
    let (host, port, path) = match endpoint {
        Endpoint::Tcp(host, port) => (&host[..], *port, None),
        Endpoint::Unix(path) => ("", 0, Some(path.clone())),
    };
    let tls = tls.unwrap_or_else(|| "null".into());
    object(&[("host", plain(host)), ("port", plain(port)), ("path", plain(path)), ("tls", tls)])
}

struct Pipe {
    streams: Streams,
    number: u64,
}

impl Pipe {
    /// What `take` finds, or else the stream's failure.
    fn poll<T>(
        &self,
        cx: &mut Context<'_>,
        take: impl FnOnce(&mut State) -> Option<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let all = &mut lock(&self.streams.all).1;
        let state = all.get_mut(&self.number).expect("a pipe keeps its state");
        if let Some(outcome) = take(state) {
            return Poll::Ready(outcome);
        }
        if let Some(failure) = &mut state.failure {
            return Poll::Ready(Err(std::mem::replace(failure, io::ErrorKind::BrokenPipe.into())));
        }
        state.waker = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl AsyncRead for Pipe {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = |State { unread, .. }: &mut State| {
            (!unread.is_empty()).then(|| unread.read(buffer.initialize_unfilled()))
        };
        self.poll(cx, read).map_ok(|count| buffer.advance(count))
    }
}

/// JavaScript buffers what it cannot send yet. The core's window bounds that.
impl AsyncWrite for Pipe {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        imports::write(self.streams.id, self.number as f64, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        lock(&self.streams.all).1.remove(&self.number);
        imports::close(self.streams.id, self.number as f64);
    }
}
