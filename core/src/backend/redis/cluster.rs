//! Redis Cluster: each operation goes to its slot's primary, and follows it when that changes.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use redis::{Value, cmd};
use rustc_hash::FxHashSet;

use super::keys::{self, SLOTS};
use super::node::{Failure, Node, gather};
use super::{Redis, Server, errors};
use crate::backend::{ClaimId, Event, Link, Member, Op, Reply, Verb};
use crate::engine::Timing;
use crate::host::{Alarm, BoxFuture, Endpoint, Instant, within};
use crate::{Error, Result, lock};

/// How long an operation rests after a fault or a `TRYAGAIN`, and how often the slots are read.
const REST: Duration = Duration::from_millis(10);
const READ_EVERY: Duration = Duration::from_millis(100);
const BATCH: usize = 256;

/// Each primary's slots.
type Shards = Vec<(Endpoint, Vec<u16>)>;

pub(super) async fn connect(store: Redis, member: Arc<Member>) -> Result<Box<dyn Link>> {
    let (started, patience) = (member.host.now(), Timing::of(&member).patience / 2);
    let shards = read_shards(store.clone(), Arc::clone(&member), patience).await?;
    let read_time = (member.host.now().since(started) * 2).min(member.ttl / 2);
    let (nodes, owners, resting, repeated, events, alarm) = Default::default();
    let mut link = ClusterLink {
        store,
        member,
        nodes,
        owners,
        resting,
        repeated,
        events,
        alarm,
        reading: None,
        read_time,
        read_at: Instant(0),
        retry_at: Instant::NEVER,
    };
    link.adopt(shards);
    gather(&mut link.nodes, 1).await?;
    Ok(Box::new(link))
}

/// Asks the known nodes in turn, starting anywhere, so that no one stale view prevails. One that
/// is silent may only be slow, so it is still listened to while the next is asked, and for `time`.
async fn read_shards(store: Redis, member: Arc<Member>, time: Duration) -> Result<Shards> {
    let (host, timing) = (&*member.host, Timing::of(&member));
    let (mut seeds, mut causes) = (store.seeds(), Vec::new());
    let start = host.random() % seeds.len() as u128;
    seeds.rotate_left(start as usize);
    let (end, mut asked) = (host.now() + time, FuturesUnordered::new());
    loop {
        asked.extend(seeds.pop().map(|seed| ask_for_slots(store.server(&member, seed, 0))));
        let left = if seeds.is_empty() { end.since(host.now()) } else { Duration::ZERO };
        match within(host, timing.silence.max(left), asked.next()).await {
            Some(Some(Ok((shards, nodes)))) => {
                *lock(&store.discovered) = nodes;
                return Ok(shards);
            }
            Some(Some(Err(error))) if error.is_transient() => causes.push(error.to_string()),
            Some(Some(Err(error))) => return Err(error),
            Some(None) => break,
            None if seeds.is_empty() => {
                causes.push(format!("{store} did not answer in time"));
                break;
            }
            None => {}
        }
    }
    Err(Error::unavailable(causes.join("; ")))
}

async fn ask_for_slots(server: Server) -> Result<(Shards, Vec<Endpoint>)> {
    let reply = server.open().await?.ask(cmd("CLUSTER").arg("SLOTS")).await;
    let reply = reply.map_err(|cause| server.unreachable(cause))?;
    if let Value::ServerError(said) = &reply
        && said.details().is_some_and(|it| it.contains("cluster support"))
    {
        return Err(Error::invalid(format!("{server} is not a node of a cluster; use redis://")));
    }
    parse_slots(&server.endpoint, server.accept(reply)?)
        .filter(|(shards, _)| !shards.is_empty())
        .ok_or_else(|| Error::unavailable(format!("{server} knows of no slots")))
}

/// The primaries' slots, and all the nodes.
pub(super) fn parse_slots(asked: &Endpoint, reply: Value) -> Option<(Shards, Vec<Endpoint>)> {
    let (mut shards, mut nodes) = (Shards::new(), Vec::new());
    let mut unassigned = SLOTS;
    for range in reply.into_sequence().ok()? {
        let [Value::Int(first), Value::Int(last), servers @ ..] = range.as_sequence()? else {
            return None;
        };
        if *first < 0 || first > last || *last >= SLOTS.into() {
            return None;
        }
        // Or a few bytes that repeat a range could ask for any amount of memory.
        unassigned = unassigned.checked_sub((last - first + 1) as u16)?;
        for (rank, server) in servers.iter().enumerate() {
            let [host, Value::Int(port), ..] = server.as_sequence()? else { return None };
            let endpoint = endpoint(asked, super::values::text(host)?, u16::try_from(*port).ok()?);
            if !nodes.contains(&endpoint) {
                nodes.push(endpoint.clone());
            }
            let slots = *first as u16..=*last as u16;
            match shards.iter_mut().find(|(known, _)| *known == endpoint) {
                _ if rank > 0 => {}
                Some((_, known)) => known.extend(slots),
                None => shards.push((endpoint, slots.collect())),
            }
        }
    }
    Some((shards, nodes))
}

/// Where a `MOVED` or an `ASK` points.
pub(super) fn redirection(asked: &Endpoint, details: &str) -> Option<Endpoint> {
    let (host, port) = details.split_once(' ')?.1.rsplit_once(':')?;
    Some(endpoint(asked, host, port.parse().ok()?))
}

/// A node that names no host means the one at which it was reached.
fn endpoint(asked: &Endpoint, host: &str, port: u16) -> Endpoint {
    match (host, asked) {
        ("" | "?", Endpoint::Tcp(asked, _)) => Endpoint::Tcp(asked.clone(), port),
        _ => Endpoint::Tcp(host.to_owned(), port),
    }
}

/// The slot for a node's marker. All clients agree on it, and a resharding seldom changes it.
fn anchor(slots: &[u16]) -> Option<u16> {
    slots.iter().copied().min_by_key(|slot| u32::from(slot + 1).wrapping_mul(0x9e37_79b9))
}

struct ClusterLink {
    store: Redis,
    member: Arc<Member>,
    nodes: Vec<Node>,
    /// For each slot, its place in `nodes`.
    owners: Vec<Option<u16>>,
    /// Operations to be routed again at `retry_at`, each with its last fault.
    resting: Vec<(Op, Error)>,
    retry_at: Instant,
    /// Leaves that may already have been carried out.
    repeated: FxHashSet<ClaimId>,
    reading: Option<BoxFuture<Result<Shards>>>,
    /// What a read needs on this link. While it waits for a dead node, no other can start.
    read_time: Duration,
    read_at: Instant,
    events: Vec<Event>,
    alarm: Alarm,
}

impl ClusterLink {
    fn adopt(&mut self, mut shards: Shards) {
        // A prefix with a hash tag puts everything on one node.
        let slots =
            ["a", "b"].map(|name| keys::slot(self.member.stored_name(&name.into()).as_bytes()));
        if slots[0] == slots[1] {
            shards.retain(|(_, owned)| owned.contains(&slots[0]));
        }
        let mut earlier = std::mem::take(&mut self.nodes);
        self.owners = vec![None; SLOTS.into()];
        for (endpoint, slots) in shards {
            slots
                .iter()
                .for_each(|slot| self.owners[usize::from(*slot)] = Some(self.nodes.len() as u16));
            let (anchor, known) =
                (anchor(&slots), earlier.iter().position(|it| it.server.endpoint == endpoint));
            let mut node = known.map(|at| earlier.swap_remove(at)).unwrap_or_else(|| {
                let server = self.store.server(&self.member, endpoint, anchor.unwrap_or(0));
                Node::new(server, Timing::of(&self.member).silence)
            });
            node.move_anchor(anchor);
            self.nodes.push(node);
        }
        for mut node in earlier {
            let cause = errors::lost(&node.server, "it is no longer a primary");
            self.on_failure(Failure { cause, ops: node.hang_up() }, true);
        }
    }

    fn slot(&self, op: &Op) -> usize {
        keys::route(&self.member.prefix, op).into()
    }

    fn route(&mut self, op: Op, now: Instant) {
        match self.owners[self.slot(&op)] {
            Some(owner) => self.nodes[usize::from(owner)].push(op, now),
            None => self.rest(
                op,
                Error::unavailable(format!("{} has a slot that no node serves", self.store)),
            ),
        }
    }

    fn rest(&mut self, op: Op, cause: Error) {
        self.retry_at = self.retry_at.min(self.member.host.now() + REST);
        self.resting.push((op, cause));
    }

    fn on_failure(&mut self, Failure { cause, ops }: Failure, was_up: bool) {
        // Its pushes are lost with it.
        self.events.extend(was_up.then_some(Event::Renewable));
        self.retry_at = self.retry_at.min(self.member.host.now() + REST);
        for op in ops {
            op.doubt();
            self.repeated.extend((was_up && matches!(op.verb, Verb::Leave)).then_some(op.claim));
            self.rest(op, cause.clone());
        }
    }

    fn on_bounce(&mut self, from: usize, ops: Vec<Op>, said: &redis::ServerError) {
        let (server, now) = (&self.nodes[from].server, self.member.host.now());
        let target = said.details().and_then(|details| {
            let target = redirection(&server.endpoint, details)?;
            self.nodes.iter().position(|node| node.server.endpoint == target && node.link.is_some())
        });
        let cause = Error::unavailable(format!("{} is moving the lock's slot", self.store));
        match (said.code(), target) {
            // The marker's slot has moved, so the slots must be read again.
            _ if ops.is_empty() => self.retry_at = now,
            ("ASK", Some(target)) => return self.nodes[target].send_asking(ops, now),
            ("MOVED", Some(target)) => {
                let slot = self.slot(&ops[0]);
                self.owners[slot] = Some(target as u16);
            }
            _ => {}
        }
        ops.into_iter().for_each(|op| self.rest(op, cause.clone()));
    }

    /// Routes the resting operations again, unless waiting longer is of no use to them.
    fn retry(&mut self, now: Instant) {
        self.retry_at = Instant::NEVER;
        if self.reading.is_none() && self.read_at <= now {
            let (store, member) = (self.store.clone(), Arc::clone(&self.member));
            self.reading = Some(Box::pin(read_shards(store, member, self.read_time)));
        }
        let timing = Timing::of(&self.member);
        for (op, cause) in std::mem::take(&mut self.resting) {
            let is_try = matches!(op.verb, Verb::Join { wait: false, .. } | Verb::Ask(_));
            let limit = if is_try { timing.patience / 2 } else { timing.ttl * 2 };
            if !cause.is_transient() || now.since(op.sent) > limit {
                self.events.push(Event::Reply(op, Reply::Failed(cause)));
            } else {
                self.route(op, now);
            }
        }
    }
}

impl Link for ClusterLink {
    fn room(&self) -> usize {
        let is_full = |node: &Node| node.link.is_some() && node.backlog.len() >= BATCH;
        if self.nodes.iter().any(is_full) { 0 } else { BATCH }
    }

    fn ready_at(&self) -> Instant {
        self.nodes
            .iter()
            .filter_map(|node| Some(node.link.as_ref()?.ready_at()))
            .max()
            .unwrap_or(Instant(0))
    }

    fn send(&mut self, batch: Vec<Op>) {
        let now = self.member.host.now();
        batch.into_iter().for_each(|op| self.route(op, now));
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        let now = self.member.host.now();
        if self.retry_at <= now {
            self.retry(now);
        }
        if let Some(Poll::Ready(outcome)) = self.reading.as_mut().map(|it| it.as_mut().poll(cx)) {
            (self.reading, self.read_at) = (None, now + READ_EVERY);
            outcome.into_iter().for_each(|shards| self.adopt(shards));
        }
        for at in 0..self.nodes.len() {
            let was_up = self.nodes[at].link.is_some();
            if let Some(failure) = self.nodes[at].poll(cx, &mut self.events) {
                self.on_failure(failure, was_up);
            }
            let bounced =
                self.nodes[at].link.as_mut().map(|link| std::mem::take(&mut link.bounced));
            for (ops, said) in bounced.unwrap_or_default() {
                self.on_bounce(at, ops, &said);
                // A node that redirects is not silent, and one that was asked must be polled.
                self.events.push(Event::Progress);
                cx.waker().wake_by_ref();
            }
        }
        if self.nodes.iter().all(|node| node.fault.is_some()) {
            let fault = self.nodes.first().and_then(|node| node.fault.clone());
            return Err(
                fault.unwrap_or_else(|| errors::lost(&self.store, "no node serves its slots"))
            );
        }
        self.alarm.wake_by(self.retry_at, &*self.member.host, cx);
        events.extend(self.events.drain(..).map(|event| match event {
            Event::Reply(op, reply)
                if matches!(op.verb, Verb::Leave) && self.repeated.remove(&op.claim) =>
            {
                Event::Reply(op, if matches!(reply, Reply::Gone) { Reply::Left } else { reply })
            }
            event => event,
        }));
        Ok(())
    }
}
