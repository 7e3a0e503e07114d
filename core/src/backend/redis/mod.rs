//! Redis and Valkey: one server, Sentinel, Cluster or Redlock. `docs/redis.md` describes them.

mod address;
mod asks;
mod cluster;
mod errors;
mod guard;
mod handshake;
mod holdoff;
mod keys;
mod link;
mod node;
#[cfg(test)]
mod properties;
mod redlock;
mod script;
mod scriptless;
mod sentinel;
mod settings;
#[cfg(all(test, feature = "memory"))]
mod tests;
mod values;
mod wire;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use url::Url;

use self::address::{Address, Topology};
use self::handshake::Opened;
use super::{Lacks, Link, Member, Store};
use crate::config::Settings;
use crate::host::{BoxFuture, Endpoint};
use crate::{Result, lock};

pub(super) fn open(url: &Url, settings: &mut Settings) -> Result<Option<Arc<dyn Store>>> {
    Ok(Address::new(url, settings)?.map(|address| Arc::new(Redis::new(Arc::new(address))) as _))
}

/// The store, and what one member remembers of it between links.
#[derive(Clone)]
struct Redis {
    address: Arc<Address>,
    /// By a cluster's anchor slot, or Redlock's node number.
    servers: Arc<Mutex<HashMap<u16, Arc<Mutex<holdoff::Memory>>>>>,
    /// The cluster's nodes or the Sentinels that were last heard of.
    discovered: Arc<Mutex<Vec<Endpoint>>>,
    leases: Arc<Mutex<redlock::Leases>>,
}

/// One server of the store, as one member reaches it.
#[derive(Clone)]
struct Server {
    address: Arc<Address>,
    member: Arc<Member>,
    endpoint: Endpoint,
    /// On a cluster, the slot that has this node's marker.
    anchor: Option<u16>,
    /// The `config-epoch` in which the Sentinels name it, or zero.
    epoch: u64,
    memory: Arc<Mutex<holdoff::Memory>>,
}

impl Redis {
    fn new(address: Arc<Address>) -> Self {
        let (servers, discovered, leases) = Default::default();
        Self { address, servers, discovered, leases }
    }

    fn server(&self, member: &Arc<Member>, endpoint: Endpoint, number: u16) -> Server {
        let (address, member) = (Arc::clone(&self.address), Arc::clone(member));
        let memory = Arc::clone(lock(&self.servers).entry(number).or_default());
        Server { address, member, endpoint, anchor: None, epoch: 0, memory }
    }

    /// The hosts of the address, and then those discovered.
    fn seeds(&self) -> Vec<Endpoint> {
        let (given, mut discovered) = (&self.address.hosts, lock(&self.discovered).clone());
        discovered.retain(|host| !given.contains(host));
        [&given[..], &discovered].concat()
    }

    async fn connect(self, member: Arc<Member>) -> Result<Box<dyn Link>> {
        match &self.address.topology {
            Topology::Sentinel(_) => sentinel::connect(self, member).await,
            Topology::Redlock => redlock::connect(self, member).await,
            Topology::Single if lock(&self.discovered).is_empty() => {
                match self.connect_to(&member, self.address.hosts[0].clone(), 0).await? {
                    Some(link) => Ok(link),
                    None => cluster::connect(self, member).await,
                }
            }
            Topology::Single | Topology::Cluster => cluster::connect(self, member).await,
        }
    }

    /// `None` if the server turns out to be a node of a cluster.
    async fn connect_to(
        &self,
        member: &Arc<Member>,
        host: Endpoint,
        epoch: u64,
    ) -> Result<Option<Box<dyn Link>>> {
        let server = Server { epoch, ..self.server(member, host, 0) };
        if !self.address.scripts {
            return Ok(Some(Box::new(scriptless::connect(server).await?)));
        }
        Ok(match handshake::connect(server).await? {
            Opened::Link(link) => Some(link),
            Opened::Cluster => None,
        })
    }
}

impl fmt::Display for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redis at {}", self.endpoint)
    }
}

impl Store for Redis {
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>> {
        Box::pin(Self::connect(self.clone(), member))
    }

    fn lacks(&self) -> Lacks {
        let reason = match self.address.topology {
            Topology::Redlock => Some("Redlock has only exclusive locks, with no queue"),
            _ if !self.address.scripts => {
                Some("scripts=off has only exclusive locks, with no queue")
            }
            _ => None,
        };
        Lacks { cells: reason, queues: reason, downgrade: reason, order: reason, warning: None }
    }

    fn fresh(&self) -> Option<Arc<dyn Store>> {
        Some(Arc::new(Self::new(Arc::clone(&self.address))))
    }
}
