//! A round: the creates and deletes that are ready together, in one `multi`.
//!
//! A claim that finds no folder makes one in the same transaction, and so knows that it is first
//! without reading. If nobody joins it, its release deletes the folder the same way.

use std::sync::Arc;

use futures_util::future::{try_join, try_join_all};
use zookeeper_client::{self as zk, Acls, CreateMode, MultiWriteResult, MultiWriter};

use super::book::{Chore, Claim, Hint, MOST_PATH_BYTES, Shared, Standing, weight};
use super::errors::{is_refusal, refusal, unless_refused};
use super::layout::{self, HOME, MARK};
use crate::Error;
use crate::backend::{Mode, Op, Reply, Verb, holder};

type Result<T> = std::result::Result<T, zk::Error>;

/// How often a request is tried while others keep deleting the node that it needs.
pub(super) const TRIES: usize = 20;

struct Create {
    op: Op,
    mode: Mode,
    folder: Arc<str>,
    with_folder: bool,
    /// Before 3.8.2 a create in a `multi` returns no czxid, but a write to its new folder does.
    is_witness: bool,
    /// The folder and its parents are persistent, for kazoo's sake.
    for_good: bool,
    /// Each node's path, without its sequence number.
    paths: Vec<String>,
    data: String,
}

impl Create {
    fn weight(&self) -> usize {
        self.paths.iter().map(|path| weight(path.len() + 11)).sum()
    }
}

struct Delete {
    op: Op,
    claim: Arc<Claim>,
    /// The version at which the folder goes too.
    with_folder: Option<i32>,
    was_waiting: bool,
    followed: bool,
}

#[derive(Default)]
struct Plan {
    creates: Vec<Create>,
    deletes: Vec<Delete>,
    /// Claims whose nodes exist, and whose place in the queue is to be read.
    questions: Vec<(Op, Arc<Claim>)>,
}

impl Shared {
    /// `crowds` are joins that share their names. Each needs a transaction, and so a token, of its
    /// own, but they go out together and share a listing.
    pub(super) async fn round(self: Arc<Self>, ops: Vec<Op>, crowds: Vec<Op>) -> Result<()> {
        let (plan, crowds) = (self.plan(ops), self.plan(crowds));
        try_join(self.together(plan), self.one_by_one(crowds)).await.map(drop)
    }

    async fn together(&self, Plan { creates, deletes, mut questions }: Plan) -> Result<()> {
        let mut multi = self.client.new_multi_writer();
        for delete in &deletes {
            delete.claim.paths().try_for_each(|node| multi.add_delete(node, None))?;
            if delete.with_folder.is_some() {
                multi.add_delete(&delete.claim.folder, delete.with_folder)?;
            }
        }
        creates
            .iter()
            .try_for_each(|create| self.add_create(&mut multi, create, create.with_folder))?;
        if let Some(create) = creates.iter().find(|create| create.is_witness) {
            multi.add_set_data(&create.folder, folder_kind(create.for_good).1, None)?;
        }

        // The reads go out behind the write, without waiting for it.
        let write = multi.commit();
        let asked = questions.iter().map(|(_, claim)| &claim.folder);
        let joined =
            creates.iter().filter(|create| !create.with_folder).map(|create| &create.folder);
        let listings = self.list(asked.chain(joined).cloned().collect());

        let Some(results) = unless_refused(write.await)? else {
            drop(listings);
            return self.one_by_one(Plan { creates, deletes, questions }).await;
        };
        let czxid = match results.last() {
            Some(MultiWriteResult::SetData { stat }) => Some(stat.czxid),
            _ => None,
        };
        let mut made = results.into_iter().filter(|result| *result != MultiWriteResult::Delete);
        let answers =
            try_join_all(deletes.into_iter().map(|delete| self.answer_leave(delete, Ok(true))));
        for create in creates {
            let skip = usize::from(create.with_folder);
            let (claim, czxid) = self.record(&create, made.by_ref().skip(skip), czxid);
            match czxid.and_then(token).filter(|_| create.with_folder) {
                Some(token) => {
                    let mut book = self.book();
                    book.set_standing(&claim, Standing::Granted(token));
                    book.reply(create.op, Reply::Granted(token));
                }
                None => questions.push((create.op, claim)),
            }
        }
        try_join(answers, async { self.answer(questions, listings.await?).await }).await.map(drop)
    }

    fn plan(&self, ops: Vec<Op>) -> Plan {
        let (mut plan, mut book) = (Plan::default(), self.book());
        let mut wants_witness = !book.has_stats && self.address.creators_may_write();
        for op in ops {
            let known = book.claims.get(&op.claim).map(|entry| Arc::clone(&entry.claim));
            match (&op.verb, known) {
                (Verb::Leave, Some(claim)) => {
                    let entry = book.remove(claim.id).expect("the claim was just seen");
                    let with_folder = match book.hints.get(&claim.folder) {
                        Some(&Hint::Only(id, version)) if id == claim.id => Some(version),
                        _ => None,
                    };
                    if with_folder.is_some() {
                        book.hints.remove(&claim.folder);
                    }
                    let was_waiting = entry.standing == Standing::Queued;
                    plan.deletes.push(Delete {
                        op,
                        claim,
                        with_folder,
                        was_waiting,
                        // A waiter may outlast those that it saw behind it.
                        followed: entry.followed && !was_waiting,
                    });
                }
                (Verb::Ask(_), _) => unreachable!("a question joins no round"),
                (_, Some(claim)) => plan.questions.push((op, claim)),
                (Verb::Leave | Verb::Renew, None) => book.reply(op, Reply::Gone),
                (Verb::Join { mode, label, .. }, None) => {
                    let (mode, data) =
                        (*mode, holder::encode(&self.member.identity, label.as_deref()));
                    let name = self.member.stored_name(&op.name);
                    let (folder, public) = layout::folder(&self.address.chroot, &name);
                    let stem = layout::stem(self.member.id, op.claim, mode);
                    let markers = layout::markers(mode, public, self.address.kazoo);
                    let paths =
                        markers.iter().map(|marker| format!("{folder}/{stem}{marker}")).collect();
                    let (hint, for_good) =
                        (book.hints.get(&*folder).copied(), public && self.address.kazoo);
                    let create = Create {
                        op,
                        mode,
                        folder: folder.into(),
                        with_folder: hint.is_none(),
                        is_witness: hint.is_none() && wants_witness,
                        for_good,
                        paths,
                        data,
                    };
                    if book.path_bytes + create.weight() > MOST_PATH_BYTES {
                        book.reply(create.op, Reply::Failed(self.session_is_full()));
                        continue;
                    }
                    book.path_bytes += create.weight();
                    wants_witness &= !create.is_witness;
                    let hint = match hint {
                        _ if for_good => Hint::Kept,
                        None => Hint::Only(create.op.claim, create.is_witness.into()),
                        Some(Hint::Only(..)) => Hint::Exists,
                        Some(hint) => hint,
                    };
                    book.set_hint(&create.folder, hint);
                    plan.creates.push(create);
                }
            }
        }
        plan
    }

    pub(super) fn ids_too_large(&self) -> Error {
        Error::unsupported(format!("{} has transaction ids too large for a token", self.address))
    }

    pub(super) fn session_is_full(&self) -> Error {
        Error::unavailable(format!(
            "this client has as many claims on {} as one session can safely carry ({} KiB of \
             paths); release some, or use more clients",
            self.address,
            MOST_PATH_BYTES / 1024
        ))
    }

    fn add_create(
        &self,
        multi: &mut MultiWriter,
        create: &Create,
        with_folder: bool,
    ) -> Result<()> {
        let acl = Acls::new(&self.address.acl);
        if with_folder {
            let (kind, data) = folder_kind(create.for_good);
            multi.add_create(&create.folder, data, &kind.with_acls(acl))?;
        }
        let options = CreateMode::EphemeralSequential.with_acls(acl);
        create
            .paths
            .iter()
            .try_for_each(|path| multi.add_create(path, create.data.as_bytes(), &options))
    }

    /// Enters a new claim in the book, from its share of a `multi`'s results.
    fn record(
        &self,
        create: &Create,
        results: impl Iterator<Item = MultiWriteResult>,
        mut czxid: Option<i64>,
    ) -> (Arc<Claim>, Option<i64>) {
        let (mut book, mut nodes) = (self.book(), Vec::new());
        for result in results.take(create.paths.len()) {
            let MultiWriteResult::Create { path, stat } = result else { continue };
            if !stat.is_invalid() {
                (czxid, book.has_stats) = (Some(stat.czxid), true);
            }
            nodes.push(path);
        }
        let claim =
            Arc::new(Claim::new(create.op.claim, Arc::clone(&create.folder), create.mode, nodes));
        book.path_bytes -= create.weight();
        book.add(Arc::clone(&claim), czxid, self.member.host.now());
        (claim, czxid)
    }

    /// Sends each operation on its own and with no guess, as when a `multi` has failed whole.
    async fn one_by_one(&self, Plan { creates, deletes, mut questions }: Plan) -> Result<()> {
        let deletes = deletes.into_iter().map(|delete| async move {
            let outcome = self.delete(&delete.claim).await?;
            // Now, because a later tidying would race the name's next create and fail its `multi`.
            let mut with_folder = delete.with_folder;
            if with_folder.is_some() {
                let deleted = self.client.delete(&delete.claim.folder, with_folder).await;
                with_folder = unless_refused(deleted)?.and(with_folder);
            }
            self.answer_leave(Delete { with_folder, ..delete }, outcome).await
        });
        let creates = creates.into_iter().map(|create| self.create(create));
        let (_, made) = try_join(try_join_all(deletes), try_join_all(creates)).await?;
        questions.extend(made.into_iter().flatten());
        let listings =
            self.list(questions.iter().map(|(_, claim)| Arc::clone(&claim.folder)).collect());
        self.answer(questions, listings.await?).await
    }

    async fn create(&self, create: Create) -> Result<Option<(Op, Arc<Claim>)>> {
        let (mut why, mut hint) = (zk::Error::NoNode, Hint::Exists);
        for _ in 0..TRIES {
            let mut multi = self.client.new_multi_writer();
            self.add_create(&mut multi, &create, false)?;
            let outcome = match multi.commit().await.map_err(zk::Error::from) {
                Ok(results) => {
                    let (claim, _) = self.record(&create, results.into_iter(), None);
                    let mut book = self.book();
                    if book.hints.get(&claim.folder) != Some(&Hint::Kept) {
                        book.set_hint(&claim.folder, hint);
                    }
                    return Ok(Some((create.op, claim)));
                }
                Err(zk::Error::NoNode) => {
                    self.make_folders(&create.folder, create.for_good).await.map(|is_ours| {
                        hint = if is_ours { Hint::Only(create.op.claim, 0) } else { Hint::Exists };
                    })
                }
                Err(error) => Err(error),
            };
            match outcome {
                Ok(()) | Err(zk::Error::NoNode) => {}
                Err(error) if is_refusal(&error) => {
                    why = error;
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        let mut book = self.book();
        book.path_bytes -= create.weight();
        book.hints.remove(&create.folder);
        book.chores.push(Chore::Tidy(Arc::clone(&create.folder)));
        book.reply(create.op, Reply::Failed(refusal(&self.address, &create.folder, &why)));
        Ok(None)
    }

    /// Makes the folder, and whichever of its parents are missing. False if somebody else made it.
    pub(super) async fn make_folders(&self, folder: &str, for_good: bool) -> Result<bool> {
        let chroot = &self.address.chroot;
        let mut missing = vec![folder];
        while let Some(&path) = missing.last() {
            let ours = path.len() <= chroot.len() || &path[chroot.len()..] == HOME;
            let (kind, data) = folder_kind(for_good || ours);
            let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
            let (mut multi, acl) = (self.client.new_multi_writer(), Acls::new(&self.address.acl));
            multi.add_create(path, data, &kind.with_acls(acl))?;
            // The server never reaps a container that has had no child, and no claim may follow.
            if kind == CreateMode::Container {
                let child = format!("{path}/-");
                multi.add_create(&child, &[], &CreateMode::Persistent.with_acls(acl))?;
                multi.add_delete(&child, None)?;
            }
            match multi.commit().await.map_err(zk::Error::from) {
                Ok(_) if missing.len() == 1 => return Ok(!for_good),
                Ok(_) | Err(zk::Error::NodeExists) => drop(missing.pop()),
                Err(zk::Error::NoNode) if !parent.is_empty() => missing.push(parent),
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    /// Deletes a claim's nodes. The inner result says whether its own node was there, or why it
    /// still is. A claim that stays is put back in the book, for the sweep to try again.
    pub(super) async fn delete(&self, claim: &Arc<Claim>) -> Result<Result<bool>> {
        // Its own node goes after the twins, so that a reply about it covers them too, and before
        // its flag, so that it never looks exclusive again.
        let nodes = claim.nodes.iter().rev().chain(claim.flag.get());
        let deletes: Vec<_> = nodes.map(|node| (node, self.client.delete(node, None))).collect();
        let mut found = false;
        for (node, delete) in deletes {
            match delete.await {
                Ok(()) => found |= *node == claim.nodes[0],
                Err(zk::Error::NoNode) => {}
                Err(error) if is_refusal(&error) => {
                    let mut book = self.book();
                    book.add(Arc::clone(claim), None, self.member.host.now());
                    book.set_standing(claim, Standing::Gone);
                    return Ok(Err(error));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Ok(found))
    }

    async fn answer_leave(&self, delete: Delete, outcome: Result<bool>) -> Result<()> {
        let folder = &delete.claim.folder;
        let reply = match outcome {
            Ok(true) if delete.was_waiting => {
                self.holder(folder).await?.map_or(Reply::Left, Reply::Busy)
            }
            Ok(true) => Reply::Left,
            Ok(false) => Reply::Gone,
            Err(error) => Reply::Failed(refusal(&self.address, folder, &error)),
        };
        let mut book = self.book();
        if delete.with_folder.is_some() {
            book.chores.extend(self.tidy_above(folder));
        } else if !delete.followed && book.hints.get(folder) != Some(&Hint::Kept) {
            book.chores.push(Chore::Tidy(Arc::clone(folder)));
        }
        book.reply(delete.op, reply);
        Ok(())
    }

    /// The next thing to tidy once `folder` has gone, as in `/orders/42/lock`.
    fn tidy_above(&self, folder: &str) -> Option<Chore> {
        let (parent, _) = folder.rsplit_once('/')?;
        let inside = parent.strip_prefix(&self.address.chroot)?;
        (!matches!(inside, "" | HOME)).then(|| Chore::Tidy(parent.into()))
    }

    /// The server reaps only 10,000 empty containers a minute, so whoever leaves one deletes it.
    pub(super) async fn tidy(self: Arc<Self>, folder: Arc<str>) -> Result<()> {
        let gone = match unless_refused(self.client.get_data(&folder).await)? {
            Some((data, _)) if data != MARK => {
                self.book().set_hint(&folder, Hint::Kept);
                false
            }
            Some((_, stat)) if stat.num_children > 0 => false,
            Some((_, stat)) => {
                unless_refused(self.client.delete(&folder, Some(stat.version)).await)?.is_some()
            }
            None => true,
        };
        let mut book = self.book();
        book.chores.extend(self.tidy_above(&folder).filter(|_| gone));
        match (book.hints.get(&folder), gone) {
            (Some(Hint::Exists), true) => drop(book.hints.remove(&folder)),
            (None, false) => book.set_hint(&folder, Hint::Exists),
            _ => {}
        }
        Ok(())
    }
}

fn folder_kind(for_good: bool) -> (CreateMode, &'static [u8]) {
    if for_good { (CreateMode::Persistent, b"") } else { (CreateMode::Container, MARK) }
}

/// A `czxid` passes 2^53 only after two million leader elections.
pub(super) fn token(czxid: i64) -> Option<u64> {
    (1..1 << 53).contains(&czxid).then_some(czxid as u64)
}
