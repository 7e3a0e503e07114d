//! Carries completions into a host in batches: one ring for however many are ready.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use rustix::net::SendFlags;

use crate::host::native::fork::Origin;
use crate::lock;

/// Collects the tags of woken wakers until the host drains them.
pub struct Port {
    ready: Mutex<Vec<u64>>,
    ring: Box<dyn Fn() + Send + Sync>,
    origin: Origin,
}

impl Port {
    /// `ring` runs, on any thread, when the port stops being empty. It must not enter the host.
    pub fn new(ring: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { ready: Mutex::default(), ring: Box::new(ring), origin: Origin::here() })
    }

    /// A waker that puts `tag` in the port.
    pub fn waker(self: &Arc<Self>, tag: u64) -> Waker {
        Arc::new(Tagged { port: Arc::clone(self), tag }).into()
    }

    /// The tags woken since the last drain, in order.
    pub fn drain(&self) -> Vec<u64> {
        if self.is_inherited() { Vec::new() } else { std::mem::take(&mut lock(&self.ready)) }
    }

    /// Whether the port belongs to the parent of this forked process, and so is of no use.
    pub fn is_inherited(&self) -> bool {
        self.origin.is_inherited()
    }
}

struct Tagged {
    port: Arc<Port>,
    tag: u64,
}

impl Wake for Tagged {
    fn wake(self: Arc<Self>) {
        let mut ready = lock(&self.port.ready);
        ready.push(self.tag);
        let first = ready.len() == 1;
        drop(ready);
        if first {
            (self.port.ring)();
        }
    }
}

/// A port that rings by making a descriptor readable, for hosts that have a selector.
pub struct Bell {
    port: Arc<Port>,
    reader: UnixStream,
}

impl Bell {
    /// Fails only if the process is out of descriptors.
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        // The ring keeps its own copy of the reading end, so that it can never raise SIGPIPE.
        let ends = (writer, reader.try_clone()?);
        let port = Port::new(move || {
            let (writer, _reader) = &ends;
            let _ = rustix::net::send(writer, &[0], SendFlags::DONTWAIT);
        });
        Ok(Self { port, reader })
    }

    /// The port, for its wakers.
    pub fn port(&self) -> &Arc<Port> {
        &self.port
    }

    /// The descriptor to watch for reading.
    pub fn fd(&self) -> RawFd {
        self.reader.as_raw_fd()
    }

    /// Silences the bell, then drains the port: in that order, no ring is lost.
    pub fn drain(&self) -> Vec<u64> {
        if !self.port.is_inherited() {
            let _ = (&self.reader).read(&mut [0; 16]);
        }
        self.port.drain()
    }
}
