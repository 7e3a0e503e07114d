//! What is particular to the WebAssembly build. `lib/wasm/loop.ts` is its other half.

mod host;
mod imports;
mod streams;
mod timers;

use std::sync::Arc;

use dlock_core::bridge::{self, Inbox};
use dlock_core::{Client, Error, ErrorKind, Options};
use wasm_bindgen::JsValue;
pub use wasm_bindgen::prelude::wasm_bindgen;

use self::host::EventLoop;
pub use self::imports::{Setting, Terms, exception};
use crate::addon::Addon;

pub type Result<T> = std::result::Result<T, JsValue>;
pub type Uint8ArraySlice = Vec<u8>;

pub struct Build(Arc<EventLoop>);

impl Build {
    pub fn client(&self, address: Option<&str>, options: Options) -> dlock_core::Result<Client> {
        bridge::hosted_client(address, options, "wasm", Arc::clone(&self.0) as _)
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        self.0.stop();
    }
}

#[wasm_bindgen(start)]
fn start() {
    bridge::capture_logs();
    bridge::number_owners_from(imports::first_owner() as u64);
    std::panic::set_hook(Box::new(|panic| imports::panicked(&panic.to_string())));
}

#[wasm_bindgen]
impl Addon {
    /// `id` stands for the JavaScript half in calls to the host.
    #[wasm_bindgen(constructor)]
    pub fn new(id: f64, machine: String, pid: u32, clock_lags: bool) -> Self {
        let host = EventLoop::new(id, (machine, pid), clock_lags);
        Self::assemble(Inbox::new(move || imports::wake(id)), Build(Arc::new(host)))
    }

    pub fn drain(&mut self, records: &mut [f64]) -> u32 {
        self.write_news(records)
    }

    pub fn take_bytes(&mut self) -> Vec<u8> {
        self.news.take_bytes()
    }

    pub fn run(&self) {
        self.build.0.run();
    }

    pub fn elapsed(&self) {
        self.build.0.timers.elapsed();
    }

    pub fn opened(&self, stream: f64) {
        self.build.0.streams.opened(stream);
    }

    pub fn received(&self, stream: f64, bytes: Vec<u8>) {
        self.build.0.streams.received(stream, bytes);
    }

    /// With the `kind` of a `DlockError`, another attempt would fail too.
    pub fn failed(&self, stream: f64, message: String, kind: Option<String>) {
        let cause = match kind.as_deref() {
            Some("Unsupported") => {
                std::io::Error::other(Error::new(ErrorKind::Unsupported, message))
            }
            Some("InvalidArgument") => {
                std::io::Error::other(Error::new(ErrorKind::InvalidArgument, message))
            }
            _ => std::io::Error::other(message.replace(char::is_control, " ")),
        };
        self.build.0.streams.failed(stream, cause);
    }
}
