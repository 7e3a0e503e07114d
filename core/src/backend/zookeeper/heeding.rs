//! Notices that one of this client's leases has been revoked.
//!
//! Only its own session can tell when a lease has stopped being valid. So a revocation just marks
//! the node, and the lease stays in everyone's way until this client has seen that and left.

use std::sync::Arc;

use futures_util::future::try_join_all;
use zookeeper_client as zk;

use super::book::{Chore, Claim, Shared, Standing};
use super::errors::is_refusal;
use super::layout::REVOKED;
use crate::backend::Event;

type Result<T> = std::result::Result<T, zk::Error>;

/// Watches are set this many at a time, so that thousands do not hold up a beat.
const AT_ONCE: usize = 64;

impl Shared {
    pub(super) async fn watch_leases(self: Arc<Self>, claims: Vec<Arc<Claim>>) -> Result<()> {
        for claims in claims.chunks(AT_ONCE) {
            let watchers = try_join_all(claims.iter().map(|claim| self.look_at(claim))).await?;
            let watched = claims.iter().zip(watchers);
            self.book().chores.extend(
                watched.filter_map(|(claim, it)| Some(Chore::Heed(Arc::clone(claim), it?))),
            );
        }
        Ok(())
    }

    /// Follows a lease to its end. Its deletion fires the watch, so that costs no request.
    pub(super) async fn heed(
        self: Arc<Self>,
        claim: Arc<Claim>,
        mut watcher: zk::OneshotWatcher,
    ) -> Result<()> {
        loop {
            watcher.changed().await;
            let Some(next) = self.look_at(&claim).await? else { return Ok(()) };
            watcher = next;
        }
    }

    /// Returns a watch on the lease's node, unless the lease has ended.
    async fn look_at(&self, claim: &Arc<Claim>) -> Result<Option<zk::OneshotWatcher>> {
        if self.book().entry(claim).is_none() {
            return Ok(None);
        }
        match self.client.get_and_watch_data(&claim.nodes[0]).await {
            Ok((data, _, watcher)) if !data.starts_with(REVOKED) => return Ok(Some(watcher)),
            Ok(_) | Err(zk::Error::NoNode) => {}
            Err(error) if is_refusal(&error) => return Ok(None),
            Err(error) => return Err(error),
        }
        let mut book = self.book();
        if book.set_standing(claim, Standing::Gone) {
            book.events.push(Event::Renewable);
        }
        Ok(None)
    }
}
