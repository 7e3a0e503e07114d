//! Parses addresses without ever repeating a password.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::{Error, Result};

/// Parses `address` and hands it to `read`, whose errors are withheld if they may quote a password.
pub(super) fn parse<T>(address: &str, read: impl FnOnce(&Url) -> Result<T>) -> Result<T> {
    let address = address.trim();
    if address.is_empty() {
        return Err(Error::invalid("the address is empty; it should look like redis://localhost"));
    }
    if address.contains('#') {
        return Err(Error::invalid(
            "the address contains '#'; in a password or option, write it as %23",
        ));
    }
    let result = match Url::parse(&join_hosts(address)) {
        Ok(url) => read(&url),
        Err(url::ParseError::RelativeUrlWithoutBase) => Err(no_scheme()),
        Err(cause) => Err(not_a_url(cause)),
    };
    result.map_err(|error| {
        if !cuts_password(address) {
            return error;
        }
        Error::invalid(
            "the address is not valid, and has '/' or '?' before its last '@'; \
             in a password, write them as %2F and %3F",
        )
    })
}

/// A URL has room for one host, so a list of them is escaped into one, for [`hosts`] to undo.
fn join_hosts(address: &str) -> String {
    let Some(start) = address.find("://").map(|at| at + 3) else { return address.to_owned() };
    let end = address[start..].find(['/', '?']).map_or(address.len(), |at| start + at);
    let start = address[start..end].rfind('@').map_or(start, |at| start + at + 1);
    let (before, list, after) = (&address[..start], &address[start..end], &address[end..]);
    if !list.contains(',') {
        return address.to_owned();
    }
    format!("{before}{}{after}", utf8_percent_encode(list, NON_ALPHANUMERIC))
}

/// The hosts and ports of an address, of which there may be several with commas between.
#[cfg(any(feature = "redis", feature = "zookeeper"))]
pub(crate) fn hosts(url: &Url, default_port: u16) -> Result<Vec<crate::host::Endpoint>> {
    let scheme = url.scheme();
    let host = match url.host() {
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
        _ if host.contains(',') => {
            let one = |host: &str| {
                let url = Url::parse(&format!("{scheme}://{}", host.trim()));
                hosts(&url.map_err(not_a_url)?, default_port)
            };
            Ok(host.split(',').map(one).collect::<Result<Vec<_>>>()?.concat())
        }
        port => Ok(vec![crate::host::Endpoint::Tcp(host, port)]),
    }
}

fn not_a_url(cause: url::ParseError) -> Error {
    Error::invalid(format!("the address is not a valid URL: {cause}"))
}

/// A raw '/' or '?' ends the host early, so that the rest of a password reads as a path or option.
fn cuts_password(address: &str) -> bool {
    let authority = address.split_once("://").map_or("", |(_, rest)| rest);
    let before_at = authority.rsplit_once('@').map_or("", |(before, _)| before);
    before_at.split_once(':').is_some_and(|(_, password)| password.contains(['/', '?']))
}

fn no_scheme() -> Error {
    Error::invalid("the address has no scheme; it should look like redis://localhost:6379")
}

/// Undoes the percent-encoding of one part of a URL.
pub(crate) fn decode(what: &str, part: &str) -> Result<String> {
    let text = percent_decode_str(part).decode_utf8();
    text.map(Into::into).map_err(|_| {
        Error::invalid(format!("the address's {what} is not UTF-8; write a '%' in it as %25"))
    })
}
