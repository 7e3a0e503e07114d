//! What the server's error replies mean for a lock.

use redis::ServerError;

use super::address::Address;
use super::script::FORMAT;
use crate::{Error, ErrorKind};

/// Whether the error is about the server's state, so that a new connection is the cure. After a
/// failover, resolving the name again may lead to the new primary.
pub(super) fn ends_link(error: &ServerError) -> bool {
    matches!(
        error.code(),
        "READONLY" | "LOADING" | "MASTERDOWN" | "BUSY" | "NOAUTH" | "CLUSTERDOWN"
    )
}

pub(super) fn translate(address: &Address, error: &ServerError) -> Error {
    let (code, details) = (error.code(), error.details().unwrap_or(""));
    // A script's error ends with its hash and line, which mean nothing to the reader.
    let details = details.split(" script: ").next().unwrap_or(details);
    let said = format!("{code} {details}").replace(char::is_control, " ");
    let (kind, what) = match code {
        "DLOCKFORMAT" => {
            let message = format!(
                "{address} holds dlock records of format {details}, but this version reads format {FORMAT}"
            );
            return Error::unsupported(message);
        }
        "NOAUTH" => (ErrorKind::Denied, "needs a password"),
        "NOPERM" => (ErrorKind::Denied, "denied a permission"),
        _ if details.contains("user executing the script") || details.contains("ACL failure") => {
            (ErrorKind::Denied, "denied a permission")
        }
        "MOVED" | "ASK" => {
            (ErrorKind::Unsupported, "is one node of a cluster, which this version cannot follow")
        }
        _ if details.starts_with("unknown command") => {
            let message =
                format!("{address} does not run Lua scripts (EVAL and EVALSHA), which dlock needs");
            return Error::unsupported(message);
        }
        "WRONGTYPE" => (
            ErrorKind::InvalidArgument,
            "has other data at the key dlock:records; choose another prefix",
        ),
        "READONLY" => (ErrorKind::Unavailable, "is a read-only replica"),
        _ if said.contains("OOM ") => (ErrorKind::Unavailable, "is out of memory"),
        _ => (ErrorKind::Unavailable, "cannot serve locks"),
    };
    Error::new(kind, format!("{address} {what}: {said}"))
}
