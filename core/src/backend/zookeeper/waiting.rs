//! Reads a claim's place in its queue, and watches what is in its way.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use zookeeper_client::{self as zk, MultiReadResult};

use super::book::{Chore, Claim, Shared, Standing};
use super::errors::{is_refusal, refusal, unless_refused};
use super::layout::{Node, REVOKED};
use super::leases::maker;
use super::queue::{self, Obstacle};
use super::writing::token;
use crate::Error;
use crate::backend::{Blocker, Event, Mode, Op, Reply, Verb, limit_differs};

type Result<T> = std::result::Result<T, zk::Error>;

/// Each folder's children, or why they could not be read.
pub(super) type Listings = HashMap<Arc<str>, Result<Vec<String>>>;

enum Place {
    Granted(u64),
    Behind { obstacle: Obstacle, front_mode: Mode },
    Gone,
    Refused(Error),
}

impl Shared {
    /// Sends one read for all the folders at once, before the future is first polled.
    pub(super) fn list(
        &self,
        mut folders: Vec<Arc<str>>,
    ) -> impl Future<Output = Result<Listings>> + Send + use<'_> {
        folders.dedup();
        let mut multi = self.client.new_multi_reader();
        let read = folders
            .iter()
            .try_for_each(|folder| multi.add_get_children(folder))
            .map(|()| multi.commit());
        async move {
            let listings = read?.await?.into_iter().map(|result| match result {
                MultiReadResult::Children { children } => Ok(children),
                MultiReadResult::Error { err } => Err(err),
                _ => Err(zk::Error::RuntimeInconsistent),
            });
            Ok(folders.into_iter().zip(listings).collect())
        }
    }

    /// Replies to each join or renewal with its claim's place.
    pub(super) async fn answer(
        &self,
        questions: Vec<(Op, Arc<Claim>)>,
        listings: Listings,
    ) -> Result<()> {
        let listings = &listings;
        let answers = questions.into_iter().map(|(op, claim)| async move {
            let place = match listings.get(&claim.folder) {
                Some(listing) => self.place(&claim, listing).await?,
                None => self.place(&claim, &self.client.list_children(&claim.folder).await).await?,
            };
            let standing = match (place, &op.verb) {
                (
                    Place::Behind { front_mode: Mode::Permit(theirs), .. },
                    Verb::Join { mode: Mode::Permit(ours), .. },
                ) if theirs != *ours => {
                    let error = limit_differs(&op.name, theirs);
                    self.book().reply(op, Reply::Failed(error));
                    return Ok(());
                }
                (Place::Refused(error), _) => {
                    self.book().reply(op, Reply::Failed(error));
                    return Ok(());
                }
                // The engine withdraws a try at once, so it needs no watch.
                (Place::Behind { .. }, Verb::Join { wait: false, .. }) => Standing::Queued,
                (Place::Behind { obstacle, .. }, _) => {
                    self.book().chores.push(Chore::Wait(
                        Arc::clone(&claim),
                        Arc::clone(&op.name),
                        obstacle,
                    ));
                    Standing::Queued
                }
                (Place::Granted(token), _) => Standing::Granted(token),
                (Place::Gone, _) => Standing::Gone,
            };
            let mut book = self.book();
            let reply = standing.reply().filter(|_| book.set_standing(&claim, standing));
            book.reply(op, reply.unwrap_or(Reply::Gone));
            Ok(())
        });
        try_join_all(answers).await.map(drop)
    }

    async fn place(&self, claim: &Arc<Claim>, listing: &Result<Vec<String>>) -> Result<Place> {
        let place = match listing {
            Ok(children) => self.place_among(claim, children).await,
            Err(error) => Err(error.clone()),
        };
        match place {
            Err(zk::Error::NoNode) => Ok(Place::Gone),
            Err(error) if is_refusal(&error) => {
                Ok(Place::Refused(refusal(&self.address, &claim.folder, &error)))
            }
            place => place,
        }
    }

    async fn place_among(&self, claim: &Arc<Claim>, children: &[String]) -> Result<Place> {
        let mut queue = match queue::claims(children) {
            Ok(queue) => queue,
            Err(error) => return Ok(Place::Refused(error)),
        };
        let own = &claim.nodes[0][claim.folder.len() + 1..];
        if queue.iter().any(|node| node.name == own && queue::has_overflowed(node)) {
            queue = self.by_czxid(&claim.folder, queue).await?;
        }
        let at = queue.iter().position(|node| node.name == own).ok_or(zk::Error::NoNode)?;
        let followed = at + 1 < queue.len();
        let known = self.book().entry(claim).and_then(|entry| entry.czxid);
        let czxid = match known {
            Some(czxid) => czxid,
            // Links that each broke before their first beat would otherwise never see a revocation.
            None => match self.client.get_data(&claim.nodes[0]).await? {
                (data, _) if data.starts_with(REVOKED) => return Ok(Place::Gone),
                (_, stat) => stat.czxid,
            },
        };
        let mut book = self.book();
        if let Some(entry) = book.entry(claim) {
            (entry.czxid, entry.followed) = (Some(czxid), followed);
        }
        if let Some(obstacle) = queue::obstacle(&queue[..at], claim.mode) {
            return Ok(Place::Behind { obstacle, front_mode: queue[0].mode });
        }
        if followed && matches!(claim.mode, Mode::Permit(_)) {
            book.chores.push(Chore::Nudge(Arc::clone(claim)));
        }
        Ok(token(czxid).map_or_else(|| Place::Refused(self.ids_too_large()), Place::Granted))
    }

    pub(super) async fn by_czxid<'a>(
        &self,
        folder: &str,
        queue: Vec<Node<'a>>,
    ) -> Result<Vec<Node<'a>>> {
        let stats =
            queue.iter().map(|node| self.client.check_stat(&format!("{folder}/{}", node.name)));
        let stats = try_join_all(stats).await?;
        let mut queue: Vec<_> = queue
            .into_iter()
            .zip(stats)
            .filter_map(|(node, stat)| Some((stat?.czxid, node)))
            .collect();
        queue.sort_by_key(|(czxid, _)| *czxid);
        Ok(queue.into_iter().map(|(_, node)| node).collect())
    }

    /// Follows a waiter's queue until it is granted or gone.
    pub(super) async fn wait(
        self: Arc<Self>,
        claim: Arc<Claim>,
        name: Arc<str>,
        mut obstacle: Obstacle,
    ) -> Result<()> {
        let mut version = 0;
        let standing = loop {
            unless_refused(self.watch(&claim, &obstacle, &mut version).await)?;
            match self.place(&claim, &self.client.list_children(&claim.folder).await).await? {
                Place::Behind { obstacle: next, .. } if next == obstacle => {}
                Place::Behind { obstacle: next, .. } => (obstacle, version) = (next, 0),
                Place::Granted(token) => break Standing::Granted(token),
                Place::Gone => break Standing::Gone,
                // The next renewal looks again, and reports it.
                Place::Refused(_) => break Standing::Unknown,
            }
        };
        let mut book = self.book();
        if book.set_standing(&claim, standing) {
            book.events.push(match standing {
                Standing::Granted(token) => Event::Granted { claim: claim.id, name, token },
                _ => Event::Renewable,
            });
        }
        Ok(())
    }

    /// Returns when the obstacle may have gone. `version` is the last data version that its node
    /// was seen to have before the queue was listed, so a higher one is news that came too early.
    async fn watch(
        &self,
        claim: &Arc<Claim>,
        obstacle: &Obstacle,
        version: &mut i32,
    ) -> Result<()> {
        let folder = &claim.folder;
        if let Obstacle::Node(node) | Obstacle::Turn(node) = obstacle {
            let heeds_data = matches!(obstacle, Obstacle::Turn(_)) || claim.mode == Mode::Shared;
            match self.client.get_and_watch_data(&format!("{folder}/{node}")).await {
                Ok((_, stat, _)) if heeds_data && stat.version != *version => {
                    *version = stat.version;
                    return Ok(());
                }
                Ok((.., watcher)) => {
                    watcher.changed().await;
                    return Ok(());
                }
                // A rival's node need not be readable, but the folder is.
                Err(zk::Error::NoAuth) => {}
                Err(error) => return Err(error),
            }
        }
        let (children, watcher) = self.client.list_and_watch_children(folder).await?;
        if let Place::Behind { .. } = self.place(claim, &Ok(children)).await? {
            watcher.changed().await;
        }
        Ok(())
    }

    /// Writes only at version 0, so it cannot undo a revocation, whose own write does as well.
    pub(super) async fn nudge(self: Arc<Self>, claim: Arc<Claim>) -> Result<()> {
        let node = &claim.nodes[0];
        if let Some((data, _)) = unless_refused(self.client.get_data(node).await)? {
            unless_refused(self.client.set_data(node, &data, Some(0)).await)?;
        }
        Ok(())
    }

    /// Who is at the front of a folder's queue.
    pub(super) async fn holder(&self, folder: &str) -> Result<Option<Blocker>> {
        let children = unless_refused(self.client.list_children(folder).await)?.unwrap_or_default();
        match queue::claims(&children).unwrap_or_default().first() {
            Some(front) => self.describe(folder, front.name).await.map(Some),
            None => Ok(None),
        }
    }

    async fn describe(&self, folder: &str, node: &str) -> Result<Blocker> {
        let ours = matches!(Node::parse(node), Ok(Some(Node { claim: Some(_), .. })));
        let path = format!("{folder}/{node}");
        let data = if ours { unless_refused(self.client.get_data(&path).await)? } else { None };
        let holder = data.and_then(|(data, _)| maker(&data));
        Ok(holder.unwrap_or_else(|| Blocker::Foreign(format!("held by the znode {path:?}"))))
    }
}
