//! What one link knows of its session's claims, shared by the link's tasks.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use futures_util::future::AbortHandle;
use rustc_hash::FxHashMap;
use zookeeper_client as zk;

use super::address::Address;
use super::asking::Subject;
use super::layout::{self, Node};
use super::queue::Obstacle;
use super::session::Memory;
use crate::backend::{ClaimId, Event, Member, Mode, Op, Reply};
use crate::host::Instant;
use crate::lock;

/// Ending a session writes all its paths in one transaction, which must stay well under 1 MiB.
pub(super) const MOST_PATH_BYTES: usize = 512 * 1024;
/// Hints about idle folders are forgotten when there are this many.
const MOST_HINTS: usize = 4096;

pub(super) struct Shared {
    pub client: zk::Client,
    pub address: Arc<Address>,
    pub member: Arc<Member>,
    pub memory: Arc<Mutex<Memory>>,
    pub book: Mutex<Book>,
}

impl Shared {
    pub fn book(&self) -> MutexGuard<'_, Book> {
        lock(&self.book)
    }
}

/// A claim whose nodes exist.
pub(super) struct Claim {
    pub id: ClaimId,
    pub folder: Arc<str>,
    pub mode: Mode,
    /// Full paths: the claim's own node, and then its twins.
    pub nodes: Vec<String>,
    /// The path of its flag, once a downgrade may have made that.
    pub flag: OnceLock<String>,
}

/// What a path of this length adds to the transaction that ends the session.
pub(super) fn weight(length: usize) -> usize {
    length + 4
}

impl Claim {
    pub fn new(id: ClaimId, folder: Arc<str>, mode: Mode, nodes: Vec<String>) -> Self {
        Self { id, folder, mode, nodes, flag: OnceLock::new() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.nodes.iter().chain(self.flag.get())
    }

    fn weight(&self) -> usize {
        self.paths().map(|node| weight(node.len())).sum()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Not yet examined on this link.
    Unknown,
    Queued,
    Granted(u64),
    Gone,
}

impl Standing {
    pub fn reply(self) -> Option<Reply> {
        match self {
            Self::Unknown => None,
            Self::Queued => Some(Reply::Queued { recheck: Duration::MAX, poll: false }),
            Self::Granted(token) => Some(Reply::Granted(token)),
            Self::Gone => Some(Reply::Gone),
        }
    }
}

pub(super) struct Entry {
    pub claim: Arc<Claim>,
    pub standing: Standing,
    pub czxid: Option<i64>,
    /// No promise about the claim runs from later than this.
    pub heard: Instant,
    /// When it entered the book, until a watch for its revocation is set.
    pub unwatched_since: Option<Instant>,
    /// Whether another claim was seen behind this one, which will then clear the folder away.
    pub followed: bool,
    pub wait: Option<AbortHandle>,
}

/// What was last seen of a folder. A wrong hint costs a round trip, and nothing else.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hint {
    /// This claim made it and left it at this version, and no other is known to have come.
    Only(ClaimId, i32),
    Exists,
    /// It is not dlock's to delete.
    Kept,
}

/// Work that goes on after its cause has been answered.
pub(super) enum Chore {
    Wait(Arc<Claim>, Arc<str>, Obstacle),
    /// Tell the permit behind this one that the queue has moved.
    Nudge(Arc<Claim>),
    /// Set watches on these leases' own nodes.
    Watch(Vec<Arc<Claim>>),
    /// Act on such a watch.
    Heed(Arc<Claim>, zk::OneshotWatcher),
    /// Delete a claim that its client has given up.
    Discard(Arc<Claim>),
    /// Delete a folder, if it is idle and dlock's.
    Tidy(Arc<str>),
}

pub(super) struct Book {
    pub claims: FxHashMap<ClaimId, Entry>,
    pub hints: HashMap<Arc<str>, Hint>,
    /// The weight of the session's nodes, and of those that are being made.
    pub path_bytes: usize,
    pub vouched: Instant,
    /// Whether this server's `multi` is known to return each node's `czxid`.
    pub has_stats: bool,
    /// How many questions have been started and not answered.
    pub questions: usize,
    /// What an `Event::Changed` is still to come for.
    pub watches: HashSet<(Arc<str>, Subject)>,
    /// Buckets that were last seen to be missing. Like a hint, it only saves round trips.
    pub missing: HashSet<String>,
    pub events: Vec<Event>,
    pub chores: Vec<Chore>,
}

impl Book {
    /// Starts from the session's nodes, so a create whose reply was lost is found again.
    pub fn new(nodes: Vec<String>, heard: Instant, vouched: Instant) -> Self {
        let mut claims = FxHashMap::<ClaimId, Claim>::default();
        for path in &nodes {
            let Some((folder, name)) = path.rsplit_once('/') else { continue };
            let Ok(Some(Node { claim: Some(id), mode, is_twin, .. })) = Node::parse(name) else {
                continue;
            };
            let nodes = &mut claims
                .entry(id)
                .or_insert_with(|| Claim::new(id, folder.into(), mode, Vec::new()))
                .nodes;
            nodes.insert(if is_twin { nodes.len() } else { 0 }, path.clone());
        }
        for path in &nodes {
            let Some((folder, name)) = path.rsplit_once('/') else { continue };
            let Some((_, id)) = layout::flagged(name) else { continue };
            if let Some(claim) = claims.get_mut(&id) {
                claim.flag = path.clone().into();
            } else {
                // Like a lone twin, it stands in no queue, and is deleted as its claim would be.
                claims.insert(id, Claim::new(id, folder.into(), Mode::Shared, vec![path.clone()]));
            }
        }
        let mut book = Self {
            claims: FxHashMap::default(),
            hints: HashMap::new(),
            path_bytes: 0,
            vouched,
            has_stats: false,
            questions: 0,
            watches: HashSet::new(),
            missing: HashSet::new(),
            events: Vec::new(),
            chores: Vec::new(),
        };
        for claim in claims.into_values() {
            book.add(Arc::new(claim), None, heard);
        }
        book
    }

    pub fn add(&mut self, claim: Arc<Claim>, czxid: Option<i64>, heard: Instant) {
        self.path_bytes += claim.weight();
        let entry = Entry {
            claim,
            standing: Standing::Unknown,
            czxid,
            heard,
            unwatched_since: Some(heard),
            followed: false,
            wait: None,
        };
        self.claims.insert(entry.claim.id, entry);
    }

    /// Counts a flag among the nodes of a claim in the book. `None` if the session has no room.
    pub fn flag<'a>(&mut self, claim: &'a Claim, member: u128) -> Option<&'a str> {
        let path = format!("{}/{}", claim.folder, layout::flag(member, claim.id));
        if claim.flag.get().is_none() {
            let total = self.path_bytes + weight(path.len());
            self.path_bytes = (total <= MOST_PATH_BYTES).then_some(total)?;
        }
        Some(claim.flag.get_or_init(|| path))
    }

    /// Takes out a claim that is about to be deleted. Later creates follow that delete.
    pub fn remove(&mut self, id: ClaimId) -> Option<Entry> {
        let entry = self.claims.remove(&id)?;
        self.path_bytes -= entry.claim.weight();
        entry.wait.iter().for_each(AbortHandle::abort);
        Some(entry)
    }

    /// The entry, unless the claim has been removed, and perhaps made again.
    pub fn entry(&mut self, claim: &Arc<Claim>) -> Option<&mut Entry> {
        self.claims.get_mut(&claim.id).filter(|entry| Arc::ptr_eq(&entry.claim, claim))
    }

    /// False if the claim is known to have gone, which is final.
    pub fn set_standing(&mut self, claim: &Arc<Claim>, standing: Standing) -> bool {
        let vouched = self.vouched;
        let Some(entry) = self.entry(claim).filter(|entry| entry.standing != Standing::Gone) else {
            return false;
        };
        entry.standing = standing;
        if standing == Standing::Gone {
            // It is promised nothing more, so the sweep can take it just after its last deadline.
            entry.heard = entry.heard.min(vouched);
        }
        true
    }

    /// Answers, promising no more than the heartbeat has shown.
    pub fn reply(&mut self, mut op: Op, reply: Reply) {
        op.sent = op.sent.min(self.vouched);
        self.events.push(Event::Reply(op, reply));
    }

    /// A claim that nobody renews lapses on other stores. Here it would last as long as the session.
    pub fn sweep(&mut self, now: Instant, ttl: Duration) {
        let stale: Vec<_> = self
            .claims
            .iter()
            .filter(|(_, entry)| entry.heard + ttl < now)
            .map(|(id, _)| *id)
            .collect();
        for id in stale {
            let chore = self.remove(id).map(|entry| Chore::Discard(entry.claim));
            self.chores.extend(chore);
        }
    }

    /// Has each lease watched once its claim is `age` old, so that a short one costs no request.
    pub fn watch_leases(&mut self, now: Instant, age: Duration) {
        let mut due = Vec::new();
        for entry in self.claims.values_mut() {
            if matches!(entry.standing, Standing::Granted(_))
                && entry.unwatched_since.take_if(|since| *since + age <= now).is_some()
            {
                due.push(Arc::clone(&entry.claim));
            }
        }
        self.chores.extend((!due.is_empty()).then_some(Chore::Watch(due)));
    }

    pub fn set_hint(&mut self, folder: &Arc<str>, hint: Hint) {
        if self.hints.len() > self.claims.len() + MOST_HINTS {
            let claims = &self.claims;
            self.hints
                .retain(|_, hint| matches!(hint, Hint::Only(id, _) if claims.contains_key(id)));
        }
        self.hints.insert(Arc::clone(folder), hint);
    }
}
