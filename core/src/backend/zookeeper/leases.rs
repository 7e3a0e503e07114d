//! Questions about a name's exclusive lease: whose it is, and making it shared.

use std::sync::Arc;

use zookeeper_client::{self as zk, Acls, CreateMode};

use super::asking::{Failure, Outcome};
use super::book::{Shared, Standing};
use super::queue;
use super::writing::TRIES;
use crate::backend::{Blocker, ClaimId, Mode, holder};

impl Shared {
    /// The token and label of the first claim in `folder`, if that is exclusive and dlock's.
    pub(super) async fn exclusive_lease(
        &self,
        folder: &str,
    ) -> Outcome<Option<(u64, Option<Arc<str>>)>> {
        for _ in 0..TRIES {
            let children = match self.client.list_children(folder).await {
                Err(zk::Error::NoNode) => return Ok(None),
                children => children?,
            };
            let mut queue = queue::claims(&children).map_err(Failure::Question)?;
            if queue.first().is_some_and(queue::has_overflowed) {
                queue = self.by_czxid(folder, queue).await?;
            }
            let first = queue.first().filter(|it| it.claim.is_some() && it.mode == Mode::Exclusive);
            let Some(first) = first else { return Ok(None) };
            let (data, stat) = match self.client.get_data(&format!("{folder}/{}", first.name)).await
            {
                Err(zk::Error::NoNode) => continue,
                node => node?,
            };
            let label = match holder::decode(&data) {
                Some(Blocker::Holder { label, .. }) => label,
                _ => None,
            };
            return Ok(Some((self.number(stat.czxid)?, label)));
        }
        Err(zk::Error::NoNode.into())
    }

    /// Puts a flag beside the claim, and rewrites the claim's data to wake those who watch it.
    pub(super) async fn downgrade(&self, id: ClaimId) -> Outcome<()> {
        // A lease from an earlier link may not have been examined on this one yet.
        let claim = (self.book().claims.get(&id))
            .filter(|entry| matches!(entry.standing, Standing::Granted(_) | Standing::Unknown))
            .map(|entry| Arc::clone(&entry.claim));
        let Some(claim) = claim.filter(|claim| claim.mode == Mode::Exclusive) else {
            return Ok(());
        };
        let data = match self.client.get_data(&claim.nodes[0]).await {
            Err(zk::Error::NoNode) => return Ok(()),
            node => node?.0,
        };
        // No await parts this from the write. So a departure has either been sent already, or
        // will follow the write and knows of the flag.
        let flag = {
            let mut book = self.book();
            if book.entry(&claim).is_none() {
                return Ok(());
            }
            book.flag(&claim, self.member.id)
                .ok_or_else(|| Failure::Question(self.session_is_full()))?
        };
        let mut multi = self.client.new_multi_writer();
        multi.add_create(
            flag,
            b"",
            &CreateMode::Ephemeral.with_acls(Acls::new(&self.address.acl)),
        )?;
        multi.add_set_data(&claim.nodes[0], &data, None)?;
        match multi.commit().await.map_err(zk::Error::from) {
            Ok(_) | Err(zk::Error::NodeExists | zk::Error::NoNode) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
