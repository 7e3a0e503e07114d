//! Parses addresses without ever repeating a password.

use percent_encoding::percent_decode_str;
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
    let result = match Url::parse(address) {
        Ok(url) => read(&url),
        Err(url::ParseError::RelativeUrlWithoutBase) => Err(no_scheme()),
        Err(cause) => Err(Error::invalid(format!("the address is not a valid URL: {cause}"))),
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
