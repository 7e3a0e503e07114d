//! From an address to its store, and from a store's hosts to one that answers.

use std::sync::Arc;

use url::Url;

use super::Store;
use crate::config::Settings;
use crate::{Error, Result};

/// Tries each host once, starting `turn` places along, so that a silent one does not hold up every
/// attempt. A transient error from `open` need not say where it was.
#[cfg(any(feature = "sql", feature = "zookeeper"))]
pub(super) async fn first_reachable<T, F: Future<Output = Result<T>>>(
    store: &str,
    hosts: &[crate::host::Endpoint],
    turn: usize,
    open: impl Fn(crate::host::Endpoint) -> F,
) -> Result<T> {
    let mut causes = Vec::new();
    for at in turn..turn + hosts.len() {
        let host = &hosts[at % hosts.len()];
        causes.push(match open(host.clone()).await {
            Err(error) if error.is_transient() && hosts.len() > 1 => format!("{host}: {error}"),
            Err(error) if error.is_transient() => error.to_string(),
            outcome => return outcome,
        });
    }
    Err(Error::unavailable(format!("cannot connect to {store}: {}", causes.join("; "))))
}

/// Picks the store for `url`, which takes its own options out of `settings`.
#[cfg_attr(not(feature = "remote"), expect(unused_variables))]
pub(crate) fn open(url: &Url, settings: &mut Settings) -> Result<Arc<dyn Store>> {
    #[cfg(feature = "redis")]
    if let Some(store) = super::redis::open(url, settings)? {
        return Ok(store);
    }
    #[cfg(feature = "sql")]
    if let Some(store) = super::sql::open(url, settings)? {
        return Ok(store);
    }
    match url.scheme() {
        #[cfg(feature = "memory")]
        "memory" => Ok(Arc::new(super::memory::Memory::new(url)?)),
        #[cfg(feature = "zookeeper")]
        "zk" | "zookeeper" | "zk+tls" | "zookeeper+tls" => {
            Ok(Arc::new(super::zookeeper::ZooKeeper::new(url, settings)?))
        }
        scheme if is_store(scheme) => Err(Error::unsupported(format!(
            "this build of dlock does not support {scheme}: addresses"
        ))),
        // Without "//", what looks like a scheme may be a user name or worse.
        scheme if url.has_authority() => Err(Error::invalid(format!(
            "unknown scheme {scheme:?}; use redis://, zk://, postgres://, mysql://, sqlite: or memory:"
        ))),
        _ => Err(Error::invalid(
            "the address has no known scheme; it should look like redis://localhost:6379",
        )),
    }
}

fn is_store(scheme: &str) -> bool {
    const STORES: &str = "memory redis rediss valkey valkeys redlock zk zookeeper postgres postgresql mysql mariadb sqlite";
    STORES.split(' ').any(|store| scheme.split('+').next() == Some(store))
}
