//! Redlock: a lease is a claim that a majority of independent servers have granted.
//!
//! Each attempt is a try on every node, under a number of its own, so that nothing left of an
//! earlier attempt can touch it. The token is the highest offered. It is then written to a majority
//! that still holds the claim, and every later majority has one of those nodes in it.

mod ballot;

use std::sync::Arc;
use std::task::Context;
use std::time::Duration;

use rustc_hash::FxHashMap;

use self::ballot::{Ballot, Outcome, Stage};
use super::Redis;
use super::node::{Node, gather};
use crate::backend::{Answer, Blocker, ClaimId, Event, Link, Member, Mode, Op, Reply, Verb};
use crate::engine::Timing;
use crate::host::{Alarm, Instant};
use crate::{Error, Result, lock};

const BATCH: usize = 128;
/// A node that is this far behind is not asked to join more.
const MOST_BACKLOG: usize = 2048;
/// How often a try is made again when rivals have split the nodes between them.
const MOST_SPLITS: u32 = 4;
const EVERY_NODE: u16 = u16::MAX;

/// What outlives a link.
#[derive(Default)]
pub(super) struct Leases {
    claims: FxHashMap<ClaimId, Claim>,
    last_attempt: ClaimId,
    /// Leaves for nodes that lost their connections while they may have had the claim.
    debts: Vec<(u16, Op)>,
}

#[derive(Clone)]
struct Claim {
    /// The join, as the nodes get it.
    verb: Verb,
    /// The number under which the nodes may hold it.
    attempt: Option<ClaimId>,
    token: Option<u64>,
    /// Boxed, since most claims are leases and have none.
    blocker: Option<Box<Blocker>>,
    /// Why its last attempt was not decided.
    fault: Option<Error>,
    splits: u32,
    since: Instant,
    heard: Instant,
}

pub(super) async fn connect(store: Redis, member: Arc<Member>) -> Result<Box<dyn Link>> {
    let patience = (member.ttl / 20).clamp(Duration::from_millis(200), Duration::from_secs(1));
    let hosts = (0..).zip(store.address.hosts.clone());
    let mut nodes: Vec<_> = hosts
        .map(|(number, host)| Node::new(store.server(&member, host, number), patience))
        .collect();
    let majority = nodes.len() / 2 + 1;
    gather(&mut nodes, majority).await?;
    // The engine forgets, without a word, a claim that lapses while there is no link.
    let now = member.host.now();
    lock(&store.leases).claims.retain(|_, claim| now.since(claim.heard) < member.ttl * 2);
    let dice = fastrand::Rng::with_seed(member.host.random() as u64);
    let (ballots, deferred, events, alarm) = Default::default();
    let mut link =
        RedlockLink { store, member, nodes, majority, ballots, deferred, events, alarm, dice };
    link.check_nodes()?;
    link.pay_debts();
    Ok(Box::new(link))
}

struct RedlockLink {
    store: Redis,
    member: Arc<Member>,
    nodes: Vec<Node>,
    majority: usize,
    /// By attempt.
    ballots: FxHashMap<ClaimId, Ballot>,
    /// Tries that are to be made again, and when.
    deferred: Vec<(Instant, Op)>,
    events: Vec<Event>,
    alarm: Alarm,
    dice: fastrand::Rng,
}

impl RedlockLink {
    /// Fails if two nodes are one server.
    fn check_nodes(&self) -> Result<()> {
        let id = |at: usize| self.nodes[at].link.as_ref()?.guard.identity.as_ref();
        for (a, b) in (0..self.nodes.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            if id(a).is_some() && id(a) == id(b) {
                let [a, b] = [a, b].map(|at| &self.nodes[at].server.endpoint);
                return Err(Error::invalid(format!(
                    "Redlock's nodes must differ, but {a} and {b} are one server"
                )));
            }
        }
        Ok(())
    }

    fn no_majority(&self, fault: Option<Error>) -> Error {
        let causes = self.nodes.iter().flat_map(|node| &node.fault).chain(&fault);
        let causes: String = causes.map(|cause| format!("; {cause}")).collect();
        Error::unavailable(format!("{} has no majority{causes}", self.store))
    }

    fn claim<T>(&self, id: ClaimId, work: impl FnOnce(&mut Claim) -> T) -> Option<T> {
        lock(&self.store.leases).claims.get_mut(&id).map(work)
    }

    fn reply(&mut self, op: Op, reply: Reply) {
        self.events.push(Event::Reply(op, reply));
    }

    /// Ends the claim here, with this reply.
    fn finish(&mut self, op: Op, reply: Reply) {
        lock(&self.store.leases).claims.remove(&op.claim);
        self.reply(op, reply);
    }

    /// Returns the nodes that were told.
    fn tell(&mut self, nodes: u16, op: &Op) -> u16 {
        let (now, mut told) = (self.member.host.now(), 0);
        for (at, node) in self.nodes.iter_mut().enumerate().filter(|(at, _)| nodes >> at & 1 == 1) {
            let swamped = node.backlog.len() > MOST_BACKLOG && matches!(op.verb, Verb::Join { .. });
            if node.link.is_some() && !swamped {
                node.push(op.clone(), now);
                told |= 1 << at;
            }
        }
        told
    }

    /// A node's operation for `attempt`.
    fn request(&self, attempt: ClaimId, name: &Arc<str>, verb: Verb) -> Op {
        Op {
            claim: attempt,
            name: Arc::clone(name),
            verb,
            sent: self.member.host.now(),
            held: None,
        }
    }

    /// Follows the attempt's join on every connection, answered or not. The `asked` nodes that have
    /// none are told later, or the next attempt would wait a `ttl` for this one.
    fn undo(&mut self, attempt: ClaimId, op: &Op, asked: u16) {
        let leave = self.request(attempt, &op.name, Verb::Leave);
        let missed = asked & !self.tell(EVERY_NODE, &leave);
        self.owe(missed, leave);
        self.claim(op.claim, |claim| (claim.attempt, claim.token) = (None, None));
    }

    fn owe(&mut self, nodes: u16, leave: Op) {
        if nodes != 0 {
            lock(&self.store.leases).debts.push((nodes, leave));
        }
    }

    fn pay_debts(&mut self) {
        let (debts, now) =
            (std::mem::take(&mut lock(&self.store.leases).debts), self.member.host.now());
        for (nodes, leave) in debts {
            if now.since(leave.sent) < self.member.ttl {
                let told = self.tell(nodes, &leave);
                self.owe(nodes & !told, leave);
            }
        }
    }

    fn open(&mut self, attempt: ClaimId, op: Op, stage: Stage, verb: Verb, token: u64) {
        let mut request = self.request(attempt, &op.name, verb);
        request.held = op.held.clone();
        for link in self.nodes.iter_mut().filter_map(|node| node.link.as_mut()) {
            link.floor = link.floor.max(token);
        }
        let asked = self.tell(EVERY_NODE, &request);
        self.ballots.insert(attempt, Ballot::new(op, stage, request.sent, asked, token));
        self.count(attempt);
    }

    fn admit(&mut self, op: Op) {
        match &op.verb {
            Verb::Join { mode: Mode::Exclusive, label, .. } => {
                let verb = Verb::Join { mode: Mode::Exclusive, wait: false, label: label.clone() };
                let ((attempt, token, blocker, fault, splits), (since, heard)) =
                    (Default::default(), (op.sent, op.sent));
                let claim = Claim { verb, attempt, token, blocker, fault, splits, since, heard };
                lock(&self.store.leases).claims.entry(op.claim).or_insert(claim);
            }
            Verb::Join { .. } => {
                let error = Error::unsupported("Redlock has no read locks or semaphores");
                return self.reply(op, Reply::Failed(error));
            }
            Verb::Renew | Verb::Leave => {}
            // The only question that is not lacked is for the settings.
            Verb::Ask(_) => {
                let findings = self.nodes.iter().map(Node::finding).collect();
                return self.reply(op, Reply::Answer(Answer::Findings(findings)));
            }
        }
        self.start(op);
    }

    fn start(&mut self, mut op: Op) {
        let heard = |claim: &mut Claim| {
            claim.heard = op.sent;
            claim.clone()
        };
        let Some(claim) = self.claim(op.claim, heard) else { return self.reply(op, Reply::Gone) };
        let leaves = matches!(op.verb, Verb::Leave);
        if let Some(ballot) = claim.attempt.and_then(|attempt| self.ballots.get_mut(&attempt))
            && ballot.op.is_some()
        {
            if !leaves {
                // The ballot that is open will answer, so this promises nothing.
                op.sent = Instant(0);
                return self.reply(op, Reply::Queued { recheck: Duration::MAX, poll: false });
            }
            let overtaken = claim.attempt.and_then(|attempt| self.ballots.remove(&attempt)?.op);
            overtaken.into_iter().for_each(|op| self.reply(op, Reply::Gone));
        }
        match (claim.attempt, claim.token) {
            (Some(attempt), Some(_)) if leaves => {
                return self.open(attempt, op, Stage::Leave, Verb::Leave, 0);
            }
            (Some(attempt), Some(token)) => {
                return self.open(attempt, op, Stage::Renew, Verb::Renew, token);
            }
            (Some(unfinished), None) => self.undo(unfinished, &op, EVERY_NODE),
            (None, _) => {}
        }
        if leaves {
            let reply = claim.fault.map(Reply::Failed).or(claim.blocker.map(|it| Reply::Busy(*it)));
            return self.finish(op, reply.unwrap_or(Reply::Left));
        }
        let mut leases = lock(&self.store.leases);
        leases.last_attempt += 1;
        let attempt = leases.last_attempt;
        drop(leases);
        self.claim(op.claim, |claim| claim.attempt = Some(attempt));
        self.open(attempt, op, Stage::Join, claim.verb, 0);
    }

    /// Acts on the attempt's ballot, if it has been decided.
    fn count(&mut self, attempt: ClaimId) {
        let Some(ballot) = self.ballots.get_mut(&attempt) else { return };
        let Some(outcome) = ballot.outcome(self.nodes.len()) else { return };
        if let (Stage::Renew, Outcome::Won) = (ballot.stage, outcome) {
            return self.renewed(attempt);
        }
        let Some(mut ballot) = self.ballots.remove(&attempt) else { return };
        let Some(op) = ballot.op.take() else { return };
        match (ballot.stage, outcome) {
            (Stage::Join, Outcome::Won) => {
                self.open(attempt, op, Stage::Confirm, Verb::Renew, ballot.token)
            }
            (Stage::Confirm, Outcome::Won) => {
                self.claim(op.claim, |claim| claim.token = Some(ballot.token));
                self.reply(op, Reply::Granted(ballot.token));
            }
            (Stage::Join | Stage::Confirm, _) => self.refused(attempt, op, ballot, outcome),
            (Stage::Renew | Stage::Leave, Outcome::Unknown) => {
                self.reply(op, Reply::Failed(self.no_majority(ballot.fault)));
            }
            (Stage::Renew, _) => self.reply(op, Reply::Gone),
            (Stage::Leave, Outcome::Lost) => self.finish(op, Reply::Gone),
            (Stage::Leave, Outcome::Won) => self.finish(op, Reply::Left),
        }
    }

    /// Answers at the first majority. Once all have answered, takes the nodes that lack the lease,
    /// so that it does not hang on the very ones that it started with.
    fn renewed(&mut self, attempt: ClaimId) {
        let Some(ballot) = self.ballots.get_mut(&attempt) else { return };
        let (token, claim, name) = (ballot.token, ballot.claim, Arc::clone(&ballot.name));
        self.events.extend(ballot.op.take().map(|op| Event::Reply(op, Reply::Granted(token))));
        if let Some(lacking) = ballot.refusers() {
            self.ballots.remove(&attempt);
            if let Some(verb) =
                self.claim(claim, |claim| claim.verb.clone()).filter(|_| lacking != 0)
            {
                self.tell(lacking, &self.request(attempt, &name, verb));
            }
        }
    }

    fn refused(&mut self, attempt: ClaimId, op: Op, ballot: Ballot, outcome: Outcome) {
        self.undo(attempt, &op, ballot.asked);
        let (now, was_split) = (self.member.host.now(), ballot.was_split());
        let fault = (outcome == Outcome::Unknown).then(|| self.no_majority(ballot.fault.clone()));
        let note = |claim: &mut Claim| {
            claim.fault = fault;
            claim.blocker = ballot.blocker.map(Box::new).or(claim.blocker.take());
            claim.splits += 1;
            claim.clone()
        };
        let Some(claim) = self.claim(op.claim, note) else { return self.reply(op, Reply::Gone) };
        // Rivals that came together must not come together again.
        let pause = Timing::poll(now.since(claim.since))
            .max(now.since(op.sent))
            .mul_f64(self.dice.f64() * 2.0);
        match (&op.verb, outcome, ballot.fault) {
            (_, Outcome::Unknown, Some(fault)) if !fault.is_transient() => {
                self.finish(op, Reply::Failed(fault))
            }
            (Verb::Join { wait: false, .. }, Outcome::Unknown, fault) => {
                self.finish(op, Reply::Failed(self.no_majority(fault)));
            }
            (Verb::Join { wait: false, .. }, ..) if was_split && claim.splits <= MOST_SPLITS => {
                self.deferred.push((now + pause, op));
            }
            (Verb::Join { wait: false, .. }, ..) => {
                let unknown = || Blocker::Foreign("held by another claim".into());
                self.finish(op, Reply::Busy(claim.blocker.map_or_else(unknown, |it| *it)));
            }
            _ => self.reply(op, Reply::Queued { recheck: pause, poll: false }),
        }
    }

    /// Polls one node, and counts its answers. True if there were any, or if it has connected.
    fn hear(&mut self, at: usize, cx: &mut Context<'_>) -> Result<bool> {
        let (mut heard, was_up) = (Vec::new(), self.nodes[at].link.is_some());
        let failure = self.nodes[at].poll(cx, &mut heard);
        if was_up != self.nodes[at].link.is_some() {
            self.check_nodes()?;
            self.pay_debts();
        }
        let lost = failure.iter().flat_map(|failure| &failure.ops);
        for leave in lost.filter(|op| matches!(op.verb, Verb::Leave)) {
            self.owe(1 << at, leave.clone());
        }
        let replies = heard.into_iter().filter_map(|event| match event {
            Event::Reply(op, reply) => Some((op, reply)),
            _ => None,
        });
        let failed = failure.into_iter().flat_map(|failure| {
            failure.ops.into_iter().map(move |op| (op, Reply::Failed(failure.cause.clone())))
        });
        let mut any = !was_up && self.nodes[at].link.is_some();
        for (request, reply) in replies.chain(failed) {
            if self.ballots.get_mut(&request.claim).is_some_and(|it| it.vote(at, &request, reply)) {
                self.count(request.claim);
                any = true;
            }
        }
        Ok(any)
    }
}

impl Link for RedlockLink {
    /// The nodes that keep up set the pace.
    fn room(&self) -> usize {
        let keeping_up = |node: &&Node| node.link.is_some() && node.backlog.len() < BATCH;
        if self.nodes.iter().filter(keeping_up).count() >= self.majority { BATCH } else { 0 }
    }

    fn ready_at(&self) -> Instant {
        let mut times: Vec<_> =
            self.nodes.iter().filter_map(|it| Some(it.link.as_ref()?.ready_at().0)).collect();
        times.sort_unstable();
        Instant(times.get(self.majority - 1).copied().unwrap_or(0))
    }

    /// Dropping the link for some nodes' silence would leave the others' grants in place.
    fn times_replies(&self) -> bool {
        true
    }

    fn send(&mut self, batch: Vec<Op>) {
        batch.into_iter().for_each(|op| self.admit(op));
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        let now = self.member.host.now();
        for (_, op) in self.deferred.extract_if(.., |(at, _)| *at <= now).collect::<Vec<_>>() {
            self.start(op);
        }
        // A decision can give work to a node that has just been polled.
        while (0..self.nodes.len()).try_fold(false, |any, at| Ok(self.hear(at, cx)? | any))? {}
        let due = self.deferred.iter().map(|(at, _)| *at).min().unwrap_or(Instant::NEVER);
        self.alarm.wake_by(due, &*self.member.host, cx);
        events.append(&mut self.events);
        // Those that are left are first told to undo what they have granted.
        let up = || self.nodes.iter().filter(|node| node.link.is_some());
        if up().count() < self.majority && !up().any(Node::is_owed) {
            return Err(self.no_majority(None));
        }
        Ok(())
    }
}
