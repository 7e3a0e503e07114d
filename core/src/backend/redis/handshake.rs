//! Sets up a connection: log in, check that the script runs, read the marker, subscribe to grants.

use std::io;
use std::net::IpAddr;

use redis::{Cmd, Value, cmd};

use super::address::Topology;
use super::guard::Guard;
use super::keys::Keys;
use super::link::{Pushes, RedisLink};
use super::script::{self, Conditions};
use super::wire::Wire;
use super::{Server, errors};
use crate::config::Login;
use crate::host::{BoxFuture, Endpoint, Stream, Tls};
use crate::{Error, ErrorKind, Result};

pub(super) enum Opened {
    Link(Box<RedisLink>),
    /// The server is a node of a cluster, which the caller did not know.
    Cluster,
}

pub(super) async fn connect(server: Server) -> Result<Opened> {
    let (mut wire, mut keys) = (server.open().await?, Keys::new(&server.member));
    let unreachable = |cause| server.unreachable(cause);

    // Asking, unlike INFO, needs no permission, and also sees through sharding proxies.
    let probe = cmd("EVAL").arg("return 0").arg(2).arg(&keys.probes()).take();
    let refusal = wire.ask(&probe).await.map_err(unreachable)?;
    if let Value::ServerError(error) = &refusal
        && error.code() == "NOAUTH"
    {
        return Err(errors::translate(&server, error));
    }
    keys.sharded = matches!(refusal, Value::ServerError(error) if error.code() == "CROSSSLOT");
    keys.anchor = keys.sharded.then_some(server.anchor.unwrap_or(0));
    if keys.sharded && keys.prefix.contains('{') {
        return Err(Error::invalid(
            "on a cluster, a '{' in the prefix must open a hash tag, such as {app}",
        ));
    }

    // RESP3 lets grants share the command connection, where a silent failure is noticed.
    let hello = match wire.ask(cmd("HELLO").arg(3)).await {
        Ok(hello) => hello,
        // Some proxies answer a command that they do not know by hanging up.
        Err(_) => {
            wire = server.open().await?;
            Value::Nil
        }
    };
    if server.anchor.is_none() && is_cluster(&hello, &keys, &mut wire, &server).await? {
        return Ok(Opened::Cluster);
    }

    // An empty batch loads the script, checks the stored format, and proves that writes are allowed.
    let mut set_up = Cmd::new();
    let conditions = Conditions { node: server.anchor.map(|_| (0, 0)), ..Conditions::default() };
    script::encode(&mut set_up, Some(script::SOURCE), &keys, &server.member, &[], conditions);
    let mut guard = Guard::new(server.clone());
    let mut replies = wire.ask_all(&[set_up, guard.look(&keys)]).await.map_err(unreachable)?;
    server.accept(replies.swap_remove(0))?;
    let mut look = replies.remove(0);
    loop {
        let verdict = guard.judge(server.accept(look)?)?;
        let stored = match verdict.replacement(&keys) {
            Some(command) => {
                server.accept(wire.ask(&command).await.map_err(unreachable)?)? == Value::Int(1)
            }
            None => true,
        };
        if stored {
            guard.adopt(verdict);
            break;
        }
        look = wire.ask(&guard.look(&keys)).await.map_err(unreachable)?;
    }

    let pushes = match (hello, &server.address.topology) {
        (_, Topology::Redlock) => Pushes::None,
        (Value::Map(_), _) if server.anchor.is_some() => Pushes::BySlot(Default::default()),
        (Value::Map(_), _) => match wire.ask(cmd("SUBSCRIBE").arg(keys.channel(None))).await {
            Ok(Value::Push { .. }) => Pushes::All,
            Ok(_) => Pushes::None,
            Err(_) => {
                wire = server.open().await?;
                guard.look_soon();
                Pushes::None
            }
        },
        _ => Pushes::None,
    };
    if matches!(pushes, Pushes::None) && !matches!(server.address.topology, Topology::Redlock) {
        let channel = keys.channel(None);
        tracing::info!("{server} does not allow HELLO 3 or SUBSCRIBE {channel:?}, so waiters poll");
    }
    Ok(Opened::Link(Box::new(RedisLink::new(wire, keys, server, guard, pushes))))
}

async fn is_cluster(hello: &Value, keys: &Keys, wire: &mut Wire, server: &Server) -> Result<bool> {
    let text = |text: &str| Value::BulkString(text.into());
    if let Value::Map(fields) = hello {
        return Ok(fields.contains(&(text("mode"), text("cluster"))));
    }
    if !keys.sharded {
        return Ok(false);
    }
    let slots = wire.ask(cmd("CLUSTER").arg("SLOTS")).await;
    if slots.is_err() {
        *wire = server.open().await?;
    }
    Ok(matches!(slots, Ok(Value::Array(_))))
}

impl Server {
    pub(super) fn unreachable(&self, cause: io::Error) -> Error {
        let passing = |cause| Error::unavailable(format!("cannot connect to {self}: {cause}"));
        cause.downcast().unwrap_or_else(passing)
    }

    /// Turns an error reply into an error.
    pub(super) fn accept(&self, reply: Value) -> Result<Value> {
        match reply {
            Value::ServerError(error) => Err(errors::translate(self, &error)),
            reply => Ok(reply),
        }
    }

    /// Connects, logs in and selects the database.
    pub(super) async fn open(&self) -> Result<Wire> {
        let (mut wire, db) = (self.log_in(&self.address.login).await?, self.address.db);
        if db == 0 {
            return Ok(wire);
        }
        match wire.ask(cmd("SELECT").arg(db)).await.map_err(|cause| self.unreachable(cause))? {
            Value::ServerError(error) => Err(
                match error
                    .details()
                    .filter(|it| it.contains("DB index") || it.contains("cluster mode"))
                {
                    Some(said) => Error::invalid(format!("{self} has no db {db}: {said}")),
                    None => errors::translate(self, &error),
                },
            ),
            _ => Ok(wire),
        }
    }

    pub(super) async fn log_in(&self, login: &Login) -> Result<Wire> {
        let (unreachable, host) = (|cause| self.unreachable(cause), &self.member.host);
        let credentials = login.credentials(host).await?;
        let mut wire = Wire::new(self.dial().await.map_err(unreachable)?);
        if credentials.username.is_none() && credentials.password.is_none() {
            return Ok(wire);
        }
        let password = credentials.password.as_deref().unwrap_or("");
        let auth = cmd("AUTH").arg(&credentials.username).arg(password).take();
        // The server's own words may quote the password.
        let Value::ServerError(error) = wire.ask(&auth).await.map_err(unreachable)? else {
            return Ok(wire);
        };
        let why = match error.details().unwrap_or("") {
            "max number of clients reached" => return Err(errors::translate(self, &error)),
            said if said.contains("without any password") => "has no password, but one was given",
            _ => "refused the user name or password",
        };
        Err(Error::new(ErrorKind::Denied, format!("{self} {why}")))
    }

    fn dial(&self) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        let (Some((files, check)), Endpoint::Tcp(host, _)) = (&self.address.tls, &self.endpoint)
        else {
            return self.member.host.connect(&self.endpoint);
        };
        // A node that a cluster or a Sentinel names by its IP address shows the service's certificate.
        let name = match &self.address.hosts[0] {
            Endpoint::Tcp(given, _)
                if is_ip(host) && !is_ip(given) && !self.address.hosts.contains(&self.endpoint) =>
            {
                given
            }
            _ => host,
        };
        let tls = Tls { name: name.clone(), check: *check, files: files.clone() };
        self.member.host.connect_tls(&self.endpoint, tls)
    }
}

fn is_ip(host: &str) -> bool {
    host.parse::<IpAddr>().is_ok()
}
