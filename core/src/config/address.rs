//! Parses addresses without ever repeating a password.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::{Error, Result};

/// Parses `address` and hands it to `read`, whose errors are withheld if they may quote a password.
pub(super) fn parse<T>(address: &str, read: impl FnOnce(&Url) -> Result<T>) -> Result<T> {
    let address = address.trim();
    let is_jdbc = address.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("jdbc:"));
    let address = if is_jdbc { &address[5..] } else { address };
    if address.is_empty() {
        return Err(Error::invalid("the address is empty; it should look like redis://localhost"));
    }
    if address.contains('#') {
        return Err(Error::invalid(
            "the address contains '#'; in a password or option, write it as %23",
        ));
    }
    let result = match Url::parse(&join_hosts(address)) {
        // The rest of the password would be shown as a host or a path.
        Ok(url) if url.has_host() && url.path().contains('@') && cuts_password(address) => {
            Err(cut_password())
        }
        Ok(url) => read(&url),
        Err(url::ParseError::RelativeUrlWithoutBase) => Err(no_scheme()),
        Err(cause) => Err(not_a_url(cause)),
    };
    result.map_err(|error| if cuts_password(address) { cut_password() } else { error })
}

fn cut_password() -> Error {
    Error::invalid(
        "the address is not valid, and has '/' or '?' before its last '@'; \
         in a password, write them as %2F and %3F, and in a path write '@' as %40",
    )
}

/// Stands for the host in `postgres://user@/app`, which is not a URL.
const NO_HOST: &str = "%00";

pub(crate) fn has_host(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host != NO_HOST)
}

/// Whether the address had an '@' before its host. A URL forgets one with nothing before it.
#[cfg(any(feature = "memory", feature = "sql"))]
pub(crate) fn has_login(url: &Url) -> bool {
    url.authority().contains('@') || url.host_str() == Some(NO_HOST)
}

/// A URL has room for one host, so a list of them is escaped into one, for `hosts` to undo.
fn join_hosts(address: &str) -> String {
    let Some(start) = address.find("://").map(|at| at + 3) else { return address.to_owned() };
    let end = address[start..].find(['/', '?']).map_or(address.len(), |at| start + at);
    let start = address[start..end].rfind('@').map_or(start, |at| start + at + 1);
    let (before, list, after) = (&address[..start], &address[start..end], &address[end..]);
    if list.is_empty() && before.ends_with('@') {
        return format!("{before}{NO_HOST}{after}");
    }
    if !list.contains(',') && list != ":memory:" {
        return address.to_owned();
    }
    format!("{before}{}{after}", utf8_percent_encode(list, NON_ALPHANUMERIC))
}

pub(super) fn not_a_url(cause: url::ParseError) -> Error {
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
