//! Ways for a port to get a host's attention.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use rustix::net::SendFlags;

use crate::bridge::Port;
use crate::lock;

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

/// A ring for hosts that give a thread to the job of draining.
#[derive(Default)]
pub struct Chime {
    rung: Mutex<bool>,
    changed: Condvar,
}

impl Chime {
    /// Ends the present or the next `wait`.
    pub fn ring(&self) {
        *lock(&self.rung) = true;
        self.changed.notify_one();
    }

    /// Blocks until a ring.
    pub fn wait(&self) {
        let rung = self.changed.wait_while(lock(&self.rung), |rung| !*rung);
        *rung.unwrap_or_else(PoisonError::into_inner) = false;
    }
}
