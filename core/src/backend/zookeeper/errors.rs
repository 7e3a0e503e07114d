//! What ZooKeeper's errors mean for a lock.

use zookeeper_client as zk;

use super::address::Address;
use crate::{Error, ErrorKind};

/// Whether the server refused one request, and did nothing. After any other error the outcome is
/// unknown, and a new link must find out.
pub(super) fn is_refusal(error: &zk::Error) -> bool {
    use zk::Error::*;
    matches!(
        error,
        NoNode
            | NodeExists
            | NotEmpty
            | BadVersion
            | NoAuth
            | InvalidAcl
            | QuotaExceeded
            | NoChildrenForEphemerals
            | BadArguments(_)
    )
}

/// Passes on an error that ends the link, and turns a refusal into `None`.
pub(super) fn unless_refused<T>(
    result: Result<T, impl Into<zk::Error>>,
) -> Result<Option<T>, zk::Error> {
    match result.map_err(Into::into) {
        Err(error) if is_refusal(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// The error for a refused request about `folder`.
pub(super) fn refusal(address: &Address, folder: &str, error: &zk::Error) -> Error {
    refusal_of("a lock", address, folder, error)
}

pub(super) fn refusal_of(what: &str, address: &Address, path: &str, error: &zk::Error) -> Error {
    let (kind, why) = match error {
        zk::Error::NoAuth => (ErrorKind::Denied, "an ACL does not allow it"),
        zk::Error::InvalidAcl => {
            (ErrorKind::InvalidArgument, "the server does not accept the acl option")
        }
        zk::Error::NoChildrenForEphemerals => {
            (ErrorKind::InvalidArgument, "it is, or is under, an ephemeral node")
        }
        zk::Error::BadArguments(why) => (ErrorKind::InvalidArgument, **why),
        zk::Error::QuotaExceeded => (ErrorKind::Unavailable, "its quota is used up"),
        zk::Error::NotEmpty => (ErrorKind::InvalidArgument, "it has children"),
        zk::Error::BadVersion => (ErrorKind::Unavailable, "it keeps being changed"),
        _ => (ErrorKind::Unavailable, "it keeps being deleted"),
    };
    Error::new(kind, format!("{address} refused {what} at {path:?}: {why}"))
}

pub(super) fn lost(address: &Address, cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("lost {address}: {cause}"))
}
