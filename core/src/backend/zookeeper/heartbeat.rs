//! Learns for how long the session is sure to live.
//!
//! An acknowledged write does not restart the session's timer. A follower notes each request, but
//! tells the leader only when it answers a ping, and pings come every half tick: at most a quarter
//! of the timeout apart. So a request counts once a write that was sent a quarter later, on the
//! same connection, has been committed. Each beat is that write for the beat before it.
//!
//! The commit shows only that the follower has had the ping. So a beat writes twice: the second
//! write follows the follower's reply to the leader.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join;
use zookeeper_client as zk;

use super::book::{Shared, Standing};
use super::errors::{lost, unless_refused};
use crate::backend::Event;
use crate::host::{Instant, within};
use crate::{Result, lock};

const LEAST_PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct Beat {
    pub sent: Instant,
    pub answered: Instant,
}

/// A write that changes nothing and needs no permission: even its refusal goes through the quorum.
pub(super) async fn quorum_write(client: &zk::Client) -> std::result::Result<(), zk::Error> {
    let mut multi = client.new_multi_writer();
    multi.add_check_version("/", -1)?;
    unless_refused(multi.commit().await).map(drop)
}

impl Shared {
    /// Beats until the link fails. `last` is the opening of the link.
    pub(super) async fn heartbeat(self: Arc<Self>, mut last: Beat) -> Result<()> {
        let (host, ttl) = (&self.member.host, self.client.session_timeout());
        let patience = (ttl / 5).max(LEAST_PATIENCE).max(last.answered.since(last.sent));
        loop {
            self.book().sweep(host.now(), ttl);
            let due = last.answered + ttl / 4;
            while host.now() < due {
                host.sleep_until(due).await;
            }
            let sent = host.now();
            if sent > due + ttl / 4 {
                // This beat would vouch for too little, while a new link vouches for the present.
                return Err(lost(&self.address, "this process was stalled"));
            }
            let first = try_join(quorum_write(&self.client), self.notice_deletions());
            self.within(patience, first).await?;
            let answered = host.now();
            self.within(patience, quorum_write(&self.client)).await?;
            if let Some(session) = &mut lock(&self.memory).session {
                session.vouched = last.sent;
            }
            let mut book = self.book();
            book.vouched = last.sent;
            book.events.push(Event::Renewable);
            book.watch_leases(sent, ttl / 8);
            last = Beat { sent, answered };
        }
    }

    async fn within<T>(
        &self,
        patience: Duration,
        request: impl Future<Output = std::result::Result<T, zk::Error>>,
    ) -> Result<T> {
        match within(&*self.member.host, patience, request).await {
            Some(outcome) => outcome.map_err(|cause| lost(&self.address, cause)),
            None => Err(lost(&self.address, format!("no answer for {patience:.1?}"))),
        }
    }

    /// Marks the claims whose nodes somebody else has deleted.
    async fn notice_deletions(&self) -> std::result::Result<(), zk::Error> {
        let expected: Vec<_> =
            self.book().claims.values().map(|entry| Arc::clone(&entry.claim)).collect();
        if expected.is_empty() {
            return Ok(());
        }
        let found: HashSet<_> = self.client.list_ephemerals("/").await?.into_iter().collect();
        let mut book = self.book();
        for claim in
            expected.iter().filter(|claim| !claim.nodes.iter().all(|node| found.contains(node)))
        {
            book.set_standing(claim, Standing::Gone);
        }
        Ok(())
    }
}
