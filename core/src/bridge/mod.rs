//! What every language binding shares. This is private to dlock's own packages, and may change.
//!
//! No thread of ours ever enters the host language. A host either blocks in a [`Call`], or hands
//! out wakers from a [`Port`] and comes to collect when the port rings.

mod call;
mod desk;
mod inbox;
mod logs;
#[cfg(not(target_family = "wasm"))]
mod native;
mod port;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use self::call::{Call, HostLease, Outcome};
pub use self::desk::Desk;
pub use self::inbox::{Inbox, Notice};
pub use self::logs::{Level, capture_logs, take_logs};
#[cfg(not(target_family = "wasm"))]
pub use self::native::*;
pub use self::port::Port;
pub use crate::config::{millis, seconds};
use crate::host::Host;
use crate::session::Sender;
use crate::{Client, Error, Options, Owner, Result};

/// Makes a client on `host`, whose holders are shown as written in `language`.
pub fn hosted_client(
    address: Option<&str>,
    mut options: Options,
    language: &'static str,
    host: Arc<dyn Host>,
) -> Result<Client> {
    options.language = language;
    Client::with_host(address, options, host)
}

/// An owner as a number below 2^53, for hosts that keep it in an opaque object of their own.
pub fn owner_number(owner: Owner) -> u64 {
    owner.0
}

/// The owner that [`owner_number`] gave `number` for.
pub fn numbered_owner(number: u64) -> Owner {
    Owner(number)
}

/// Has owners numbered from `first` on, for a host that may mix those of several copies of dlock.
pub fn number_owners_from(first: u64) {
    crate::request::NEXT_OWNER.store(first, std::sync::atomic::Ordering::Relaxed);
}

/// The panic boundary: a panic becomes `Internal`.
pub fn guard<T>(body: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|panic| Error::from_panic(&*panic))
}

/// Panics inside the client's engine, so that a binding's tests can see what follows.
pub fn force_panic(client: &Client) -> Result<()> {
    client.session()?.act(Sender::Either, |_, _| panic!("forced by a test"))
}
