//! A batch of operations, from its transaction to its last reply.
//!
//! One round answers nearly everything. More follow where a read shows expired claims to delete,
//! a lease to revoke, or other clients' waiters to tell.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::book::Book;
use super::front::Front;
use crate::Result;
use crate::backend::sql::dialect::{Connection, Fault, Join, Key, Round, Row, Seen};
use crate::backend::sql::link::Reporter;
use crate::backend::sql::schema;
use crate::backend::{Answer, Ask, ClaimId, Event, Mode, Op, Reply, Verb, holder, limit_differs};
use crate::host::Instant;

const MOST_OPS: usize = 256;
/// PostgreSQL's lock table has room for 64 locks in each transaction.
const MOST_JOINS: usize = 64;

pub(super) struct Batch<'a> {
    book: &'a mut Book,
    reporter: &'a Reporter,
    pushes: bool,
    round: Round,
    /// By stored name, for each queue that the round reads.
    visits: HashMap<Arc<str>, Visit>,
    /// Renewals of leases, which need to know only that their rows are there.
    leases: Vec<Op>,
    /// Replies that wait for the round to be carried out.
    replies: Vec<(Op, Reply)>,
    /// The first round's leaves that found no claim.
    missing: FxHashSet<ClaimId>,
    most_holders: usize,
}

#[derive(Default)]
struct Visit {
    /// Joins, and renewals of claims that are not known to be granted.
    questions: Vec<Question>,
    /// Each with whether its claim was waiting.
    leaves: Vec<(Op, bool)>,
    /// Downgrades and revocations, whose answers wait until the queue has moved on.
    changes: Vec<(Op, Answer)>,
    /// Inspections, and revocations that have yet to find their lease.
    observers: Vec<Op>,
    /// The tickets and modes of the claims that this batch has deleted or downgraded.
    departed: Vec<(u64, Mode)>,
}

impl Visit {
    /// How many claims its inspections ask for.
    fn wanted(&self) -> usize {
        let most = |op: &Op| if let Some(Ask::Inspect { most, .. }) = op.ask() { *most } else { 0 };
        self.observers.iter().map(most).max().unwrap_or(0)
    }
}

struct Question {
    op: Op,
    /// Its join was made only if the queue was short enough.
    conditional: bool,
    looked_up: bool,
}

/// The claim whose row `op` may write. One PostgreSQL statement cannot write a row twice.
fn subject(op: &Op) -> ClaimId {
    if let Some(Ask::Downgrade(claim)) = op.ask() { *claim } else { op.claim }
}

impl<'a> Batch<'a> {
    /// Takes operations off `backlog`, at most one for each claim.
    pub fn new(
        book: &'a mut Book,
        reporter: &'a Reporter,
        backlog: &mut VecDeque<Op>,
        reaps: Vec<Key>,
        pushes: bool,
    ) -> Self {
        let round = Round { reaps, is_sweep: true, depth: book.depth, ..Round::default() };
        let polls = book.take_polls(MOST_JOINS);
        let visits = polls.into_iter().map(|name| (name, Visit::default())).collect();
        let (leases, replies, missing, most_holders) = Default::default();
        let mut batch =
            Self { book, reporter, pushes, round, visits, leases, replies, missing, most_holders };
        let mut claims = FxHashSet::default();
        while claims.len() < MOST_OPS
            && batch.round.joins.len() < MOST_JOINS
            && backlog.front().is_some_and(|op| claims.insert(subject(op)))
            && let Some(op) = backlog.pop_front()
        {
            batch.add(op);
        }
        batch
    }

    fn add(&mut self, op: Op) {
        if matches!(op.verb, Verb::Renew) && self.book.is_granted(op.claim) {
            self.round.renewals.push(op.claim);
            self.round.lookups.push(op.claim);
            return self.leases.push(op);
        }
        let name = self.book.member.stored_name(&op.name);
        let awaited = self.book.is_awaited(&name);
        let (conditional, looked_up) = match op.verb {
            Verb::Join { mode, wait, .. } => {
                let room = match mode {
                    Mode::Exclusive if !wait => Some(1),
                    Mode::Permit(limit) if !wait => Some(limit),
                    _ => None,
                };
                self.join(&op, &name, room);
                (room.is_some(), awaited)
            }
            Verb::Ask(ref question) => {
                let Ask::Downgrade(claim) = question.ask else {
                    return self.visits.entry(name).or_default().observers.push(op);
                };
                self.round.downgrades.push(claim);
                if !awaited && !self.pushes {
                    return self.replies.push((op, Reply::Answer(Answer::Done)));
                }
                let visit = self.visits.entry(name).or_default();
                visit.changes.push((op, Answer::Done));
                return visit.departed.push((0, Mode::Exclusive));
            }
            Verb::Renew => {
                self.round.renewals.push(op.claim);
                (false, true)
            }
            Verb::Leave => {
                self.round.leaves.push(op.claim);
                let known = self.book.remove(op.claim);
                if !awaited && !self.pushes {
                    return self.replies.push((op, Reply::Left));
                }
                let visit = self.visits.entry(name).or_default();
                visit.leaves.push((op, known.as_ref().is_some_and(|known| !known.granted)));
                let departed = known.map_or((0, Mode::Exclusive), |it| (it.ticket, it.mode));
                return visit.departed.push(departed);
            }
        };
        self.round.lookups.extend(looked_up.then_some(op.claim));
        self.visits.entry(name).or_default().questions.push(Question {
            op,
            conditional,
            looked_up,
        });
    }

    fn join(&mut self, op: &Op, name: &Arc<str>, room: Option<u32>) {
        let Verb::Join { mode, label, .. } = &op.verb else { return };
        let holder = holder::encode(&self.book.member.identity, label.as_deref());
        let (claim, name) = (op.claim, Arc::clone(name));
        self.round.joins.push(Join { claim, name, mode: *mode, holder, room });
    }

    /// Answers every operation, unless the connection breaks. False if the database refused.
    pub async fn run(mut self, connection: &mut impl Connection) -> Result<bool> {
        let (member, mut first) = (Arc::clone(&self.book.member), true);
        self.round.fronts = self.visits.keys().cloned().collect();
        while self.round.writes() || self.round.reads() || !self.round.pushes.is_empty() {
            // In one order, so that two clients that reap the same claims do not deadlock.
            self.round.reaps.sort_unstable();
            let sent = member.host.now();
            match self.reporter.watching(connection.exchange(&self.round)).await {
                Ok(seen) => {
                    self.reporter.event(Event::Progress);
                    self.digest(seen, sent, first);
                }
                Err(Fault::Retry) => schema::pause(&member).await,
                Err(Fault::Broken(cause)) => return Err(cause),
                Err(Fault::Refused(error)) => {
                    let reporter = self.reporter;
                    self.unanswered()
                        .for_each(|op| reporter.reply(op, Reply::Failed(error.clone())));
                    return Ok(false);
                }
            }
            // After a retry too, since the writes may have been committed before a read failed.
            first = false;
        }
        self.book.end_batch(self.most_holders);
        Ok(true)
    }

    fn unanswered(self) -> impl Iterator<Item = Op> {
        let visits = self.visits.into_values().flat_map(|visit| {
            let questions = visit.questions.into_iter().map(|question| question.op);
            let leaves = visit.leaves.into_iter().map(|(op, _)| op);
            let changes = visit.changes.into_iter().map(|(op, _)| op);
            questions.chain(leaves).chain(changes).chain(visit.observers)
        });
        visits.chain(self.leases).chain(self.replies.into_iter().map(|(op, _)| op))
    }

    /// Replies where it can, and plans the next round.
    fn digest(&mut self, seen: Seen, sent: Instant, first: bool) {
        let depth = self.round.depth;
        let done = std::mem::replace(&mut self.round, Round { depth, ..Round::default() });
        if first {
            self.missing.extend(done.leaves);
            seen.left.iter().for_each(|claim| _ = self.missing.remove(claim));
        }
        for (op, reply) in std::mem::take(&mut self.replies) {
            self.reply(op, reply);
        }
        let own: FxHashMap<_, _> = seen.lookups.into_iter().map(|row| (row.key.1, row)).collect();
        for op in std::mem::take(&mut self.leases) {
            match own.get(&op.claim) {
                Some(row) => self.promise(op, row, sent, true),
                None => self.reply(op, Reply::Gone),
            }
        }
        let mut queues = HashMap::<_, Vec<_>>::new();
        for mut row in seen.fronts {
            queues.entry(std::mem::take(&mut row.name)).or_default().push(row);
        }
        for (name, mut visit) in std::mem::take(&mut self.visits) {
            let front = Front::new(queues.remove(name.as_bytes()).unwrap_or_default(), depth);
            let reaped = self.round.reaps.len();
            self.round.reaps.extend(front.expired());
            let reaped = self.round.reaps.len() - reaped;
            if reaped > 0 {
                visit.departed.push((0, Mode::Exclusive));
            }
            if front.is_too_short() || (front.is_cut && reaped > depth / 2) {
                self.round.depth = self.round.depth.max(depth * 8);
            } else if front.is_cut && front.rows.len() < visit.wanted() {
                self.round.depth = self.round.depth.max(visit.wanted());
            } else if reaped == 0 {
                visit = self.decide(&name, visit, &front, &own, sent);
                if visit.questions.is_empty() && visit.changes.is_empty() {
                    continue;
                }
            }
            for question in &mut visit.questions {
                question.looked_up = true;
                self.round.lookups.push(question.op.claim);
            }
            self.round.fronts.push(Arc::clone(&name));
            self.visits.insert(name, visit);
        }
    }

    /// Acts on a queue whose claims are all alive. Returns what needs another look at it.
    fn decide(
        &mut self,
        name: &Arc<str>,
        visit: Visit,
        front: &Front,
        own: &FxHashMap<ClaimId, Row>,
        sent: Instant,
    ) -> Visit {
        let (id, mut next) = (self.book.member.id, Visit::default());
        for mut question in visit.questions {
            let place = front.place((id, question.op.claim));
            let row = place.map(|at| &front.rows[at]).or(own.get(&question.op.claim));
            let granted = place.is_some_and(|at| at < front.holders);
            let mode =
                if let Verb::Join { mode, .. } = question.op.verb { Some(mode) } else { None };
            if let (Some(Mode::Permit(ours)), Some(Mode::Permit(theirs))) = (mode, front.mode())
                && ours != theirs
            {
                let error = limit_differs(&question.op.name, theirs);
                self.reply(question.op, Reply::Failed(error));
            } else if let Some(row) = row {
                self.promise(question.op, row, sent, granted);
            } else if front.is_cut && !question.looked_up {
                next.questions.push(question);
            } else if !std::mem::take(&mut question.conditional) {
                self.reply(question.op, Reply::Gone);
            } else if let Some(blocker) = mode.and_then(|mode| front.blocker_of(mode)) {
                self.reply(question.op, Reply::Busy(blocker));
            } else {
                // What was in its way has gone since.
                self.join(&question.op, name, None);
                next.questions.push(question);
            }
        }
        self.book.study(name, front, self.reporter);
        self.most_holders = self.most_holders.max(front.holders);

        let let_in =
            visit.departed.iter().flat_map(|(ticket, mode)| front.let_in_by(*ticket, *mode));
        let rivals: FxHashMap<_, _> = let_in
            .filter(|row| self.pushes && row.key.0 != id)
            .map(|row| (row.key, row.ticket))
            .collect();
        let leaves = visit.leaves.into_iter().map(|(op, was_waiting)| {
            (op, front.blocker().filter(|_| was_waiting).map_or(Reply::Left, Reply::Busy))
        });
        let mut answers = visit.changes;
        answers.extend(
            visit.observers.into_iter().filter_map(|op| self.observe(op, front, &mut next)),
        );
        let answers = answers.into_iter().map(|(op, answer)| (op, Reply::Answer(answer)));
        for (op, reply) in leaves.chain(answers) {
            // The caller may exit as soon as it has its answer.
            if rivals.is_empty() { self.reply(op, reply) } else { self.replies.push((op, reply)) }
        }
        self.round.pushes.extend(rivals);
        next
    }

    /// Answers an inspection or a revocation, unless there is a lease to mark in the next round.
    fn observe(&mut self, op: Op, front: &Front, next: &mut Visit) -> Option<(Op, Answer)> {
        let answer = match op.ask() {
            Some(&Ask::Inspect { most, .. }) => {
                Answer::Claims { claims: front.claimants(most), watched: false }
            }
            Some(&Ask::Revoke { token, now }) => {
                let Some(row) = front.lease(token) else {
                    return Some((op, Answer::Revoked(false)));
                };
                // With `now`, the next look finds the row expired, reaps it and wakes the next.
                *self.round.revocations.entry((row.key, token)).or_default() |= now;
                next.departed.extend(now.then_some((token, row.mode)));
                next.changes.push((op, Answer::Revoked(true)));
                return None;
            }
            _ => unreachable!("it is not about a queue"),
        };
        Some((op, answer))
    }

    /// Replies to a join or a renewal, promising no more than the row's expiry.
    fn promise(&mut self, mut op: Op, row: &Row, sent: Instant, granted: bool) {
        if row.revoked {
            return self.reply(op, Reply::Gone);
        }
        let ttl = self.book.member.ttl.as_nanos() as u64;
        op.sent = op.sent.min(Instant((sent + row.remaining).0.saturating_sub(ttl)));
        self.book.record(&op.name, row, granted);
        let queued = Reply::Queued { recheck: std::time::Duration::MAX, poll: false };
        self.reporter.reply(op, if granted { Reply::Granted(row.ticket) } else { queued });
    }

    fn reply(&mut self, op: Op, reply: Reply) {
        self.book.remove(op.claim);
        let reply = if self.missing.contains(&op.claim) { Reply::Gone } else { reply };
        self.reporter.reply(op, reply);
    }
}
