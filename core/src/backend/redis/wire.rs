//! Commands out and values in, over any host's byte stream.
//!
//! The `redis` crate's connections bring their own runtime, timeouts and retries. Its packing and
//! parsing bring none, and also build for WebAssembly.

use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use redis::{Cmd, Parser, Value};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::host::Stream;

pub(super) struct Wire {
    stream: Box<dyn Stream>,
    parser: Parser,
    outgoing: Vec<u8>,
    written: usize,
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, parser: Parser::new(), outgoing: Vec::new(), written: 0 }
    }

    pub fn push(&mut self, command: &Cmd) {
        command.write_packed_command(&mut self.outgoing);
    }

    /// Writes what has been pushed, and reads the next reply or push message.
    pub fn poll_value(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Value>> {
        let _ = self.poll_write(cx)?;
        let mut source = Source { stream: &mut self.stream, cx, stopped: None };
        // The parser keeps its place when a read stops it.
        let value = self.parser.parse_value(&mut source);
        match (value, source.stopped) {
            (Ok(value), _) => Poll::Ready(Ok(value)),
            (Err(_), Some(stopped)) => stopped.map(Err),
            (Err(_), None) => {
                Poll::Ready(Err(io::Error::other("its answer is not in the Redis protocol")))
            }
        }
    }

    /// Reads the reply to the earliest command that has not had one.
    pub async fn reply(&mut self) -> io::Result<Value> {
        std::future::poll_fn(|cx| self.poll_value(cx)).await
    }

    pub async fn ask(&mut self, command: &Cmd) -> io::Result<Value> {
        self.push(command);
        self.reply().await
    }

    /// Sends the commands together.
    pub async fn ask_all(&mut self, commands: &[Cmd]) -> io::Result<Vec<Value>> {
        commands.iter().for_each(|command| self.push(command));
        let mut replies = Vec::with_capacity(commands.len());
        for _ in commands {
            replies.push(self.reply().await?);
        }
        Ok(replies)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.written < self.outgoing.len() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.outgoing[self.written..]))?
            {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written += count,
            }
        }
        self.outgoing.clear();
        self.written = 0;
        Pin::new(&mut self.stream).poll_flush(cx)
    }
}

struct Source<'a, 'b> {
    stream: &'a mut Box<dyn Stream>,
    cx: &'a mut Context<'b>,
    /// Why reading stopped: no bytes yet, or a failure.
    stopped: Option<Poll<io::Error>>,
}

impl Read for Source<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut buffer = ReadBuf::new(buffer);
        self.stopped = Some(match Pin::new(&mut *self.stream).poll_read(self.cx, &mut buffer) {
            Poll::Ready(Ok(())) if !buffer.filled().is_empty() => return Ok(buffer.filled().len()),
            Poll::Ready(Ok(())) => Poll::Ready(io::Error::other("the connection was closed")),
            Poll::Ready(Err(cause)) => Poll::Ready(cause),
            Poll::Pending => Poll::Pending,
        });
        Err(io::ErrorKind::WouldBlock.into())
    }
}
