//! ZooKeeper: claims are ephemeral sequential znodes. `docs/zookeeper.md` describes them.

mod address;
mod asking;
mod book;
mod cells;
mod connection;
mod errors;
mod heartbeat;
mod heeding;
mod layout;
mod leases;
mod link;
mod listing;
mod queue;
mod session;
mod settings;
#[cfg(test)]
mod tests;
mod waiting;
mod writing;

use std::fmt;
use std::sync::{Arc, Mutex};

use url::Url;

use self::address::Address;
use self::session::Memory;
use super::{Link, Member, Store};
use crate::config::Settings;
use crate::host::BoxFuture;
use crate::{Result, lock};

pub(super) struct ZooKeeper {
    address: Arc<Address>,
    memory: Arc<Mutex<Memory>>,
}

impl ZooKeeper {
    pub fn new(url: &Url, settings: &mut Settings) -> Result<Self> {
        Ok(Self { address: Arc::new(Address::new(url, settings)?), memory: Arc::default() })
    }
}

impl fmt::Display for ZooKeeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl Store for ZooKeeper {
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>> {
        let (address, memory) = (Arc::clone(&self.address), Arc::clone(&self.memory));
        Box::pin(async move { Ok(Box::new(session::open(address, member, memory).await?) as _) })
    }

    /// A session moves to whichever connection has last asked for it.
    fn attempts_collide(&self) -> bool {
        lock(&self.memory).session.is_some()
    }

    fn fresh(&self) -> Option<Arc<dyn Store>> {
        Some(Arc::new(Self { address: Arc::clone(&self.address), memory: Arc::default() }))
    }
}
