//! Opens a link: on the member's session if that is still alive, and otherwise on a new one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use zookeeper_client as zk;

use super::address::Address;
use super::book::{Book, Shared};
use super::connection::{self, Connection};
use super::heartbeat::{Beat, quorum_write};
use super::link::ZooKeeperLink;
use crate::backend::{Member, first_reachable};
use crate::host::{Endpoint, Instant, native};
use crate::{Error, ErrorKind, Result, lock};

/// What a member remembers between links. Its claims are read back from the server.
#[derive(Default)]
pub(super) struct Memory {
    pub session: Option<Session>,
    attempts: usize,
}

#[derive(Clone)]
pub(super) struct Session {
    info: zk::SessionInfo,
    timeout: Duration,
    /// The session is known to live for its timeout from this time.
    pub vouched: Instant,
}

pub(super) async fn open(
    address: Arc<Address>,
    member: Arc<Member>,
    memory: Arc<Mutex<Memory>>,
) -> Result<ZooKeeperLink> {
    connection::check_process()?;
    let turn = {
        let mut memory = lock(&memory);
        memory.attempts += 1;
        usize::from(member.id as u16) + memory.attempts
    };
    let open = |host| open_at(host, &address, &member, &memory);
    first_reachable(&address.to_string(), &address.hosts, turn, open).await
}

async fn open_at(
    host: Endpoint,
    address: &Arc<Address>,
    member: &Arc<Member>,
    memory: &Arc<Mutex<Memory>>,
) -> Result<ZooKeeperLink> {
    let credentials = address.login.credentials(&member.host).await?;
    let mut earlier = lock(memory).session.clone();
    // Asking for a session keeps it alive, even if no answer ever gets back. So once its claims
    // have lapsed here, it is asked for only after a new one has shown that answers do.
    let has_lapsed = |session: &Session| session.vouched + session.timeout < member.host.now();
    let mut lapsed = earlier.take_if(|session| has_lapsed(session));
    let (mut connection, client, sent) = loop {
        let (mut connector, scheme) = address.connector(&credentials)?;
        connector = match &earlier {
            Some(session) => {
                connector.with_session(session.info.clone()).with_session_timeout(session.timeout)
            }
            None => connector.with_session_timeout(member.ttl),
        };
        let (runtime, sent) = (native::runtime_of(&*member.host)?, member.host.now());
        match Connection::open(runtime, connector, &format!("{scheme}{host}")).await {
            Ok(_) if lapsed.is_some() => earlier = lapsed.take(),
            // A server with a shorter limit would end the session before its leases' deadlines.
            Ok((_, client))
                if earlier
                    .as_ref()
                    .is_some_and(|session| session.timeout != client.session_timeout()) =>
            {
                earlier = None
            }
            Ok((connection, client)) => break (connection, client, sent),
            Err((zk::Error::SessionExpired, _)) if earlier.is_some() => earlier = None,
            Err((zk::Error::AuthFailed, _)) => {
                return Err(Error::new(
                    ErrorKind::Denied,
                    format!("{address} refused the login, or requires one"),
                ));
            }
            Err((_, cause)) => return Err(Error::unavailable(cause)),
        }
    };

    // The leader itself restarts a session's timer when it connects, so no wait is needed before
    // the write. Reading after the write shows all that earlier links did.
    let set_up = async {
        futures_util::future::try_join(quorum_write(&client), client.list_ephemerals("/")).await
    };
    let nodes = match connection.serve(set_up).await.map_err(Error::unavailable)? {
        Ok(((), nodes)) => nodes,
        Err(zk::Error::Unimplemented) => {
            return Err(Error::unsupported(format!(
                "{address} is older than 3.6, which dlock needs"
            )));
        }
        Err(cause) => return Err(Error::unavailable(cause.to_string())),
    };
    let (ttl, answered) = (client.session_timeout(), member.host.now());
    if earlier.is_none() && ttl != member.ttl {
        tracing::info!("{address} has set the ttl to {ttl:?}, in place of {:?}", member.ttl);
    }
    let session = Session { info: client.session().clone(), timeout: ttl, vouched: sent };
    let before = lock(memory).session.replace(session);
    let book = Mutex::new(Book::new(nodes, before.map_or(sent, |session| session.vouched), sent));
    let (address, member, memory) = (Arc::clone(address), Arc::clone(member), Arc::clone(memory));
    let shared = Arc::new(Shared { client, address, member, memory, book });
    Ok(ZooKeeperLink::new(connection, shared, Beat { sent, answered }))
}
