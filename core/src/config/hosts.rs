//! The hosts of an address.

use url::Url;

use super::address::{decode, has_host, not_a_url};
use crate::host::Endpoint;
use crate::{Error, Result};

/// There may be several, with commas between.
pub(crate) fn hosts(url: &Url, default_port: u16) -> Result<Vec<Endpoint>> {
    let scheme = url.scheme();
    let host = match url.host().filter(|_| has_host(url)) {
        None if url.cannot_be_a_base() => {
            return Err(Error::invalid(format!(
                "the address needs '//' after its scheme, as in {scheme}://localhost"
            )));
        }
        None => {
            return Err(Error::invalid(format!(
                "the address has no host; it should look like {scheme}://localhost"
            )));
        }
        Some(url::Host::Domain(host)) => decode("host", host)?,
        Some(url::Host::Ipv4(ip)) => ip.to_string(),
        Some(url::Host::Ipv6(ip)) => ip.to_string(),
    };
    match url.port().unwrap_or(default_port) {
        0 => Err(Error::invalid("the address's port is 0")),
        _ if host.contains(char::is_control) => {
            Err(Error::invalid("the address's host has a control character"))
        }
        _ if host.contains(',') => host_list(&host, default_port),
        port => Ok(vec![Endpoint::Tcp(host, port)]),
    }
}

/// Reads `host:port,host`. A host may be a path, as PostgreSQL's are.
pub(crate) fn host_list(list: &str, default_port: u16) -> Result<Vec<Endpoint>> {
    let one = |host: &str| match host.trim() {
        "" => Err(Error::invalid("the address has no host beside one of its commas")),
        path if path.starts_with('/') => Ok(vec![Endpoint::Tcp(path.into(), default_port)]),
        host => hosts(&Url::parse(&format!("tcp://{host}")).map_err(not_a_url)?, default_port),
    };
    Ok(list.split(',').map(one).collect::<Result<Vec<_>>>()?.concat())
}
