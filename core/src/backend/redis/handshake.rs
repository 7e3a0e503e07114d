//! Sets up a connection: log in, check that the script runs, and subscribe to grants.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;

use redis::{Cmd, Value, cmd};

use super::address::Address;
use super::keys::Keys;
use super::link::RedisLink;
use super::wire::Wire;
use super::{errors, script};
use crate::backend::Member;
use crate::{Error, ErrorKind, Result};

pub(super) async fn connect(address: Arc<Address>, member: Arc<Member>) -> Result<RedisLink> {
    let (mut wire, keys) = open(&address, &member).await?;
    let pushes = match subscribe(&mut wire, &keys).await {
        Ok(pushes) => pushes,
        // Some proxies answer a command that they do not know by hanging up.
        Err(_) => {
            wire = open(&address, &member).await?.0;
            false
        }
    };
    if !pushes {
        tracing::info!(
            "{address} does not allow HELLO 3 or SUBSCRIBE {:?}, so waiters poll",
            keys.channel()
        );
    }
    Ok(RedisLink::new(wire, keys, address, member, pushes))
}

async fn open(address: &Address, member: &Member) -> Result<(Wire, Keys)> {
    let broken = |cause| Error::unavailable(format!("cannot connect to {address}: {cause}"));
    let mut wire = Wire::new(member.host.connect(&address.endpoint).await.map_err(broken)?);
    let mut keys = Keys::new(member);

    if address.username.is_some() || address.password.is_some() {
        let password = address.password.as_deref().unwrap_or("");
        let auth = cmd("AUTH").arg(&address.username).arg(password).take();
        // The server's own words may quote the password.
        if let Value::ServerError(error) = ask(&mut wire, &auth).await.map_err(broken)? {
            let why = match error.details().unwrap_or("") {
                "max number of clients reached" => return Err(errors::translate(address, &error)),
                said if said.contains("without any password") => {
                    "has no password, but one was given"
                }
                _ => "refused the user name or password",
            };
            return Err(Error::new(ErrorKind::Denied, format!("{address} {why}")));
        }
    }
    if address.db != 0
        && let Value::ServerError(error) =
            ask(&mut wire, cmd("SELECT").arg(address.db)).await.map_err(broken)?
    {
        return Err(
            match error
                .details()
                .filter(|said| said.contains("DB index") || said.contains("cluster mode"))
            {
                Some(said) => Error::invalid(format!("{address} has no db {}: {said}", address.db)),
                None => errors::translate(address, &error),
            },
        );
    }

    // Asking, unlike INFO, needs no permission, and also sees through sharding proxies.
    let probe = ask(&mut wire, cmd("EVAL").arg("return 0").arg(2).arg(&keys.probes()))
        .await
        .map_err(broken)?;
    keys.sharded = matches!(probe, Value::ServerError(error) if error.code() == "CROSSSLOT");
    if keys.sharded && keys.prefix.contains('{') {
        return Err(Error::invalid(
            "on a cluster, a '{' in the prefix must open a hash tag, such as {app}",
        ));
    }

    // An empty batch loads the script, checks the stored format, and proves that writes are allowed.
    let mut set_up = Cmd::new();
    script::encode(&mut set_up, Some(script::SOURCE), &keys, member, &[]);
    match ask(&mut wire, &set_up).await.map_err(broken)? {
        Value::ServerError(error) => Err(errors::translate(address, &error)),
        _ => Ok((wire, keys)),
    }
}

/// RESP3 lets grants share the command connection, where a silent failure is noticed.
async fn subscribe(wire: &mut Wire, keys: &Keys) -> io::Result<bool> {
    Ok(matches!(ask(wire, cmd("HELLO").arg(3)).await?, Value::Map(_))
        && matches!(ask(wire, cmd("SUBSCRIBE").arg(keys.channel())).await?, Value::Push { .. }))
}

async fn ask(wire: &mut Wire, command: &Cmd) -> io::Result<Value> {
    wire.push(command);
    poll_fn(|cx| wire.poll_value(cx)).await
}
