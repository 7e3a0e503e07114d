//! Questions about one name's claims: whose they are, revoking one, and making one shared.

use std::sync::Arc;
use std::time::Duration;

use zookeeper_client::{self as zk, Acls, CreateMode, MultiReadResult, Stat};

use super::asking::{Failure, Outcome};
use super::book::{Chore, Shared, Standing};
use super::layout::{self, Node, REVOKED};
use super::queue;
use super::writing::{TRIES, token};
use crate::backend::{Blocker, ClaimId, Claimant, Mode, holder};

type Result<T> = std::result::Result<T, zk::Error>;

/// With the longest paths, a read of this many nodes stays under half the server's limit of 1 MiB.
pub(super) const READS: usize = 128;

/// Who made a claim of dlock's, from its node's data.
pub(super) fn maker(data: &[u8]) -> Option<Blocker> {
    holder::decode(data.strip_prefix(REVOKED).unwrap_or(data))
}

impl Shared {
    /// The first `most` claims in `folder`.
    pub(super) async fn inspect(&self, folder: &str, most: usize) -> Outcome<Vec<Claimant>> {
        for _ in 0..TRIES {
            let children = self.children(folder).await?;
            let queue = self.queue(folder, &children).await?;
            let (mut claims, mut rest) = (Vec::new(), &queue[..]);
            while claims.len() < most && !rest.is_empty() {
                let nodes;
                (nodes, rest) = rest.split_at(rest.len().min(READS).min(most - claims.len()));
                for (node, read) in nodes.iter().zip(self.read_nodes(folder, nodes).await?) {
                    match read {
                        Err(zk::Error::NoNode) => {}
                        Err(error) if node.claim.is_some() => return Err(error.into()),
                        read => claims.push(self.claimant(folder, node, read.ok())),
                    }
                }
            }
            // If all have gone since the listing, others may have taken over from them.
            if claims.is_empty() && !queue.is_empty() {
                continue;
            }
            let holders = queue::holders(claims.iter().map(|claim| claim.mode));
            for (at, claim) in claims.iter_mut().enumerate() {
                claim.granted = at < holders;
                claim.token = claim.token.filter(|_| claim.granted);
            }
            return Ok(claims);
        }
        Err(zk::Error::NoNode.into())
    }

    /// Describes a claim as if it were granted.
    fn claimant(&self, folder: &str, node: &Node, read: Option<(Vec<u8>, Stat)>) -> Claimant {
        let ours = read.as_ref().filter(|_| node.claim.is_some());
        let foreign = || format!("the znode {:?}", format!("{folder}/{}", node.name));
        let age = |stat: &Stat| self.member.host.date().saturating_sub(stat.ctime as u64);
        Claimant {
            who: (ours.and_then(|(data, _)| maker(data)))
                .unwrap_or_else(|| Blocker::Foreign(foreign())),
            mode: node.mode,
            granted: true,
            token: ours.and_then(|(_, stat)| token(stat.czxid)),
            revoked: ours.is_some_and(|(data, _)| data.starts_with(REVOKED)),
            age: read.as_ref().map(|(_, stat)| Duration::from_millis(age(stat))),
            remaining: None,
        }
    }

    /// Marks the lease with this token, or deletes its nodes. False if there is no such lease.
    pub(super) async fn revoke(&self, folder: &str, token: u64, now: bool) -> Outcome<bool> {
        for _ in 0..TRIES {
            let children = self.children(folder).await?;
            let mut leases = self.queue(folder, &children).await?;
            leases.truncate(queue::holders(leases.iter().map(|node| node.mode)));
            leases.retain(|node| node.claim.is_some());
            let Some((name, data, version)) = self.find(folder, &leases, token).await? else {
                return Ok(false);
            };
            let mut multi = self.client.new_multi_writer();
            if now {
                for child in children.iter().filter(|child| layout::belongs_to(child, name)) {
                    multi.add_delete(&format!("{folder}/{child}"), None)?;
                }
            } else if data.starts_with(REVOKED) {
                return Ok(true);
            } else {
                let marked = [REVOKED, &data].concat();
                multi.add_set_data(&format!("{folder}/{name}"), &marked, Some(version))?;
            }
            match multi.commit().await.map_err(zk::Error::from) {
                Err(zk::Error::NoNode | zk::Error::BadVersion) => continue,
                written => written?,
            };
            self.book().chores.extend(now.then(|| Chore::Tidy(folder.into())));
            return Ok(true);
        }
        Err(zk::Error::BadVersion.into())
    }

    /// The name, data and data version of the lease with this token.
    async fn find<'a>(
        &self,
        folder: &str,
        leases: &[Node<'a>],
        wanted: u64,
    ) -> Result<Option<(&'a str, Vec<u8>, i32)>> {
        let mut otherwise = Ok(None);
        for nodes in leases.chunks(READS) {
            for (node, read) in nodes.iter().zip(self.read_nodes(folder, nodes).await?) {
                match read {
                    Ok((data, stat)) if token(stat.czxid) == Some(wanted) => {
                        return Ok(Some((node.name, data, stat.version)));
                    }
                    Ok(_) | Err(zk::Error::NoNode) => {}
                    // One that cannot be read may be the one.
                    Err(error) => otherwise = Err(error),
                }
            }
        }
        otherwise
    }

    async fn children(&self, folder: &str) -> Result<Vec<String>> {
        match self.client.list_children(folder).await {
            Err(zk::Error::NoNode) => Ok(Vec::new()),
            children => children,
        }
    }

    async fn queue<'a>(&self, folder: &str, children: &'a [String]) -> Outcome<Vec<Node<'a>>> {
        let queue = queue::claims(children).map_err(Failure::Question)?;
        match queue.last().is_some_and(queue::has_overflowed) {
            true => Ok(self.by_czxid(folder, queue).await?),
            false => Ok(queue),
        }
    }

    async fn read_nodes(
        &self,
        folder: &str,
        nodes: &[Node<'_>],
    ) -> Result<Vec<Result<(Vec<u8>, Stat)>>> {
        let mut multi = self.client.new_multi_reader();
        nodes.iter().try_for_each(|node| multi.add_get_data(&format!("{folder}/{}", node.name)))?;
        let reads = multi.commit().await?.into_iter().map(|result| match result {
            MultiReadResult::Data { data, stat } => Ok((data, stat)),
            MultiReadResult::Error { err } => Err(err),
            _ => Err(zk::Error::RuntimeInconsistent),
        });
        Ok(reads.collect())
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
        for _ in 0..TRIES {
            let (data, stat) = match self.client.get_data(&claim.nodes[0]).await {
                Err(zk::Error::NoNode) => return Ok(()),
                node => node?,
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
            let options = CreateMode::Ephemeral.with_acls(Acls::new(&self.address.acl));
            multi.add_create(flag, b"", &options)?;
            // At the version that was read, or it could undo a revocation.
            multi.add_set_data(&claim.nodes[0], &data, Some(stat.version))?;
            match multi.commit().await.map_err(zk::Error::from) {
                Ok(_) | Err(zk::Error::NodeExists | zk::Error::NoNode) => return Ok(()),
                Err(zk::Error::BadVersion) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(zk::Error::BadVersion.into())
    }
}
