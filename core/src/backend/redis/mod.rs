//! One Redis or Valkey server. `docs/redis.md` describes what is stored there.

mod address;
mod errors;
mod handshake;
mod keys;
mod link;
mod script;
#[cfg(all(test, feature = "memory"))]
mod tests;
mod wire;

use std::fmt;
use std::sync::Arc;

use url::Url;

use self::address::Address;
use super::{Link, Member, Store};
use crate::Result;
use crate::config::Settings;
use crate::host::BoxFuture;

pub(super) struct Redis(Arc<Address>);

impl Redis {
    pub fn new(url: &Url, settings: &mut Settings) -> Result<Self> {
        Ok(Self(Arc::new(Address::new(url, settings)?)))
    }
}

impl fmt::Display for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Store for Redis {
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>> {
        let address = Arc::clone(&self.0);
        Box::pin(async move { Ok(Box::new(handshake::connect(address, member).await?) as _) })
    }
}
