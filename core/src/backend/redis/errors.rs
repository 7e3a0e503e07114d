//! What the server's error replies mean for a lock.

use std::fmt::Display;
use std::time::Duration;

use redis::ServerError;

use super::script::FORMAT;
use crate::backend::bad_cursor;
use crate::{Error, ErrorKind};

const NO_SCRIPTS: &str = "does not run Lua scripts; scripts=off gives exclusive locks without them";

/// Whether the error is about the server's state, so that a new connection is the cure. After a
/// failover, resolving the name again may lead to the new primary.
pub(super) fn ends_link(error: &ServerError) -> bool {
    matches!(
        error.code(),
        "READONLY" | "LOADING" | "MASTERDOWN" | "BUSY" | "NOAUTH" | "CLUSTERDOWN"
    )
}

pub(super) fn held_off(server: &impl Display, left: Duration) -> Error {
    Error::unavailable(format!(
        "{server} may have lost its locks in a restart or failover, so it grants none for another \
         {left:.1?}; holdoff=0 skips this, for a server whose locks do not matter"
    ))
}

pub(super) fn lost(server: &impl Display, cause: impl Display) -> Error {
    Error::unavailable(format!("lost {server}: {cause}"))
}

pub(super) fn garbled(server: &impl Display) -> Error {
    Error::unavailable(format!("{server} sent a reply that dlock did not ask for"))
}

pub(super) fn translate(address: &impl Display, error: &ServerError) -> Error {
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
        "NOPERM" if details.contains("'eval") => (ErrorKind::Denied, NO_SCRIPTS),
        "NOPERM" => (ErrorKind::Denied, "denied a permission"),
        _ if details.contains("user executing the script") || details.contains("ACL failure") => {
            (ErrorKind::Denied, "denied a permission")
        }
        _ if details.starts_with("unknown command") && details.contains("EVAL") => {
            return Error::unsupported(format!("{address} {NO_SCRIPTS}"));
        }
        _ if details.contains("invalid cursor") => return bad_cursor(),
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
