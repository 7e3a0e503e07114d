//! What is particular to the Node add-on.

use std::sync::Once;

use dlock_core::bridge::{self, Inbox};
use dlock_core::{Client, Options};
use napi::Env;
pub use napi::bindgen_prelude::Uint8ArraySlice;
use napi::bindgen_prelude::{Float64ArraySlice, Function};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
pub use napi_derive::napi;

use crate::addon::Addon;
pub use crate::convert::{Setting, Terms};

pub type Result<T> = napi::Result<T, String>;

pub fn exception(code: String, message: String) -> napi::Error<String> {
    napi::Error::new(code, message)
}

pub struct Build;

impl Build {
    pub fn client(&self, address: Option<&str>, options: Options) -> dlock_core::Result<Client> {
        bridge::client(address, options, "node")
    }
}

/// By now Node has stopped its workers, and no JavaScript can run.
extern "C" fn after_node() {
    let _ = bridge::guard(|| bridge::at_exit(false));
}

#[napi]
impl Addon {
    #[napi(constructor)]
    pub fn new(ring: Function<(), ()>) -> napi::Result<Self> {
        static PROCESS: Once = Once::new();
        PROCESS.call_once(|| {
            bridge::capture_logs();
            // SAFETY: the add-on is linked so that it is never unloaded.
            unsafe { libc::atexit(after_node) };
        });
        let ring = ring.build_threadsafe_function::<()>().weak::<true>().build()?;
        let inbox = Inbox::new(move || {
            ring.call((), ThreadsafeFunctionCallMode::NonBlocking);
        });
        Ok(Self::assemble(inbox, Build))
    }

    #[napi]
    pub fn drain(&mut self, mut records: Float64ArraySlice) -> u32 {
        // SAFETY: JavaScript is not running, and the array is not shared with another thread.
        self.write_news(unsafe { records.as_mut() })
    }

    #[napi]
    pub fn take_bytes<'env>(&mut self, env: &'env Env) -> napi::Result<Uint8ArraySlice<'env>> {
        Uint8ArraySlice::copy_from(env, self.news.take_bytes())
    }
}
