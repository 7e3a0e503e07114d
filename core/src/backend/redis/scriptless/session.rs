//! The commands of one connection: the marker, and a batch's transactions.

use std::time::Duration;

use redis::{Cmd, Value, cmd};
use rustc_hash::FxHashMap;

use crate::backend::redis::guard::Guard;
use crate::backend::redis::keys::{self, Keys};
use crate::backend::redis::wire::Wire;
use crate::backend::redis::{Server, errors, settings};
use crate::backend::{Answer, Blocker, ClaimId, Event, Mode, Op, Reply, Verb, holder};
use crate::{Error, Result, lock};

pub(super) struct Session {
    pub server: Server,
    pub wire: Wire,
    keys: Keys,
    pub guard: Guard,
    /// The counter has been this high, so a lower token means that it has been lost.
    least_token: u64,
    /// The value that each waiter will set, and who was last in its way.
    waiters: FxHashMap<ClaimId, (String, Option<Blocker>)>,
    pub events: Vec<Event>,
}

/// What came of a transaction.
enum Done {
    Replies(Vec<Value>),
    /// A watched key had changed.
    Aborted,
    Refused(Error),
}

impl Session {
    pub async fn open(server: Server) -> Result<Self> {
        let (wire, keys, guard) =
            (server.open().await?, Keys::new(&server.member), Guard::new(server.clone()));
        let (waiters, events) = Default::default();
        let mut session = Self { server, wire, keys, guard, least_token: 0, waiters, events };
        while !session.look(true).await? {}
        Ok(session)
    }

    async fn ask(&mut self, commands: &[Cmd]) -> Result<Vec<Value>> {
        let replies = self.wire.ask_all(commands).await;
        let replies = replies.map_err(|cause| errors::lost(&self.server, cause))?;
        match replies
            .iter()
            .find(|it| matches!(it, Value::ServerError(said) if errors::ends_link(said)))
        {
            Some(error) => self.server.accept(error.clone()).map(|_| replies),
            None => Ok(replies),
        }
    }

    async fn transact(&mut self, commands: Vec<Cmd>) -> Result<Done> {
        let replies = self.ask(&[vec![cmd("MULTI")], commands, vec![cmd("EXEC")]].concat()).await?;
        let replies =
            replies.into_iter().try_fold(Value::Nil, |_, reply| self.server.accept(reply));
        Ok(match replies {
            Ok(Value::Array(replies)) => Done::Replies(replies),
            Ok(_) => Done::Aborted,
            Err(error) => Done::Refused(error),
        })
    }

    /// Reads the marker. At set-up, also raises the counter to the server's time. False if another
    /// client was quicker.
    async fn look(&mut self, is_set_up: bool) -> Result<bool> {
        let (marker, counter) = (self.keys.marker(), self.keys.counter());
        let info = if self.guard.tries_info() { cmd("INFO") } else { cmd("TIME") };
        let reads = [
            cmd("WATCH").arg(&marker).take(),
            cmd("GET").arg(&marker).take(),
            cmd("TIME"),
            info,
            cmd("GET").arg(&counter).take(),
        ];
        let mut replies = self.ask(&reads).await?;
        if !matches!(replies[3], Value::BulkString(_)) {
            replies[3] = Value::Nil;
        }
        let replies: Vec<_> =
            replies.into_iter().map(|it| self.server.accept(it)).collect::<Result<_>>()?;
        let verdict = self.guard.judge(Value::Array(replies[1..].to_vec()))?;
        if !is_set_up && self.guard.is_surprise(&verdict) {
            return Err(errors::lost(&self.server, "it may have lost its locks"));
        }
        // Whoever raises the counter writes the marker too, so no two raise it from one reading.
        let (mut writes, floor) = (Vec::new(), lock(&self.server.memory).highest_token);
        if is_set_up || verdict.changes_marker() {
            writes.push(cmd("SET").arg(&marker).arg(verdict.marker.to_string()).take());
            writes.push(cmd("INCRBY").arg(&counter).arg(verdict.counter_lag(floor)).take());
        }
        match self.transact(writes).await? {
            Done::Replies(replies) => {
                if let Some(Value::Int(counter)) = replies.last() {
                    self.least_token = self.least_token.max(*counter as u64);
                }
            }
            Done::Refused(error) if is_set_up => return Err(error),
            Done::Aborted | Done::Refused(_) => return Ok(false),
        }
        self.guard.adopt(verdict);
        Ok(true)
    }

    fn key(&self, op: &Op) -> String {
        [&*self.keys.prefix, &op.name].concat()
    }

    /// How the value of a key that `claim` has set begins.
    fn stamp(&self, claim: ClaimId) -> Vec<u8> {
        [&self.keys.claim_id(claim, &mut itoa::Buffer::new()).concat()[..], b" "].concat()
    }

    fn is_ours(&self, op: &Op, value: &Value) -> bool {
        matches!(value, Value::BulkString(value) if value.starts_with(&self.stamp(op.claim)))
    }

    fn set(&self, op: &Op, holder: &str) -> Cmd {
        let (value, ttl) =
            ([&self.stamp(op.claim), holder.as_bytes()].concat(), self.server.member.ttl);
        cmd("SET")
            .arg(self.key(op))
            .arg(value)
            .arg("NX")
            .arg("PX")
            .arg(ttl.as_millis() as u64)
            .take()
    }

    fn reply(&mut self, op: Op, reply: Reply) {
        if !matches!(reply, Reply::Queued { .. }) {
            self.waiters.remove(&op.claim);
        }
        self.events.push(Event::Reply(op, reply));
    }

    pub async fn serve(&mut self, batch: Vec<Op>) -> Result<()> {
        if self.guard.take_turn(self.server.member.host.now()) {
            self.look(false).await?;
        }
        let left = self.guard.left(self.server.member.host.now());
        let (mut held, mut wanting) = (Vec::new(), Vec::new());
        for op in batch {
            match (&op.verb, keys::check_name(&op.name)) {
                (_, Err(error)) => self.reply(op, Reply::Failed(error)),
                (Verb::Join { mode: Mode::Exclusive, label, .. }, _) => {
                    let holder = holder::encode(&self.server.member.identity, label.as_deref());
                    self.waiters.insert(op.claim, (holder, None));
                    wanting.push(op);
                }
                (Verb::Join { .. }, _) => {
                    let error = Error::unsupported("scripts=off has no read locks or semaphores");
                    self.reply(op, Reply::Failed(error));
                }
                (Verb::Leave, _) if !left.is_zero() && self.waiters.contains_key(&op.claim) => {
                    self.reply(op, Reply::Failed(errors::held_off(&self.server, left)));
                }
                (Verb::Renew, _) if self.waiters.contains_key(&op.claim) => wanting.push(op),
                // A waiter of an earlier link. Its leave will find any key that it has set.
                (Verb::Renew, _) if op.held.is_none() => self.reply(op, Reply::Gone),
                (Verb::Renew | Verb::Leave, _) => held.push(op),
                // The only question that is not lacked is for the settings.
                (Verb::Ask(_), _) => {
                    let info = self.wire.ask(&cmd("INFO")).await;
                    let info = info.map_err(|cause| errors::lost(&self.server, cause))?;
                    let findings = settings::findings(&self.server, &info);
                    self.reply(op, Reply::Answer(Answer::Findings(findings)));
                }
            }
        }
        // One operation, such as a key outside the user's ACL, must not fail its neighbours.
        for (ops, joins) in [(held, false), (wanting, true)] {
            let mut groups = vec![ops];
            while let Some(mut ops) = groups.pop().filter(|ops| !ops.is_empty()) {
                let refusal =
                    if joins { self.take(&mut ops).await? } else { self.keep(&mut ops).await? };
                match refusal {
                    Some(error) if ops.len() == 1 => {
                        self.reply(ops.remove(0), Reply::Failed(error))
                    }
                    _ => groups.extend(ops.into_iter().rev().map(|op| vec![op])),
                }
            }
        }
        Ok(())
    }

    /// Renews and releases keys that are still ours. Leaves in `ops` those that must be sent again.
    async fn keep(&mut self, ops: &mut Vec<Op>) -> Result<Option<Error>> {
        let keys: Vec<_> = ops.iter().map(|op| self.key(op)).collect();
        let mut replies =
            self.ask(&[cmd("WATCH").arg(&keys).take(), cmd("MGET").arg(&keys).take()]).await?;
        let values = match self
            .server
            .accept(replies.remove(1))
            .and_then(|values| self.server.accept(replies.remove(0)).map(|_| values))
        {
            Ok(values) => values.into_sequence().map_err(|_| errors::garbled(&self.server))?,
            Err(error) => return Ok(Some(error)),
        };
        let until = self.guard.held_until(self.server.member.host.now());
        let (ttl, mut writes) = (self.server.member.ttl.as_millis() as u64, Vec::new());
        for (op, value) in std::mem::take(ops).into_iter().zip(values) {
            writes.push(match (&op.held, self.is_ours(&op, &value)) {
                (None, true) => cmd("DEL").arg(self.key(&op)).take(),
                (Some(_), true) => cmd("PEXPIRE").arg(self.key(&op)).arg(ttl).take(),
                (Some(held), false) if until.is_some() => self
                    .set(&op, &holder::encode(&self.server.member.identity, held.label.as_deref())),
                (_, false) => {
                    let blocker = self.waiters.remove(&op.claim).and_then(|(_, blocker)| blocker);
                    let absent = if until.is_some() { Reply::Left } else { Reply::Gone };
                    self.reply(op, blocker.map_or(absent, Reply::Busy));
                    continue;
                }
            });
            ops.push(op);
        }
        writes.push(cmd("TIME"));
        let mut replies = match self.transact(writes).await? {
            Done::Replies(replies) => replies,
            Done::Aborted => return Ok(None),
            Done::Refused(error) => return Ok(Some(error)),
        };
        let time = replies.pop().as_ref().and_then(crate::backend::redis::values::time);
        let in_time = time.zip(until).is_some_and(|(time, until)| time < until);
        for (op, reply) in ops.drain(..).zip(replies) {
            let reply = match (&op.held, reply) {
                (None, Value::Int(1)) => Reply::Left,
                (Some(held), Value::Int(1)) => Reply::Granted(held.token),
                (Some(held), Value::Okay) if in_time => Reply::Granted(held.token),
                _ => Reply::Gone,
            };
            self.reply(op, reply);
        }
        Ok(None)
    }

    /// Tries for each lock once.
    async fn take(&mut self, ops: &mut Vec<Op>) -> Result<Option<Error>> {
        let left = self.guard.left(self.server.member.host.now());
        if !left.is_zero() {
            for op in ops.drain(..) {
                let error = errors::held_off(&self.server, left);
                let is_try = matches!(op.verb, Verb::Join { wait: false, .. });
                self.reply(
                    op,
                    if is_try {
                        Reply::Failed(error)
                    } else {
                        Reply::Queued { recheck: left, poll: false }
                    },
                );
            }
            return Ok(None);
        }
        let mut commands = vec![cmd("INCRBY").arg(self.keys.counter()).arg(ops.len()).take()];
        for op in &*ops {
            // The reads find a key that an earlier request, whose reply was lost, has set.
            let reads = ["MGET", "PTTL"].map(|verb| cmd(verb).arg(self.key(op)).take());
            commands.extend([self.set(op, &self.waiters[&op.claim].0)].into_iter().chain(reads));
        }
        let replies = match self.transact(commands).await? {
            Done::Replies(replies) => replies,
            Done::Aborted => return Ok(None),
            Done::Refused(error) => return Ok(Some(error)),
        };
        let [Value::Int(last), replies @ ..] = &replies[..] else {
            return Err(errors::garbled(&self.server));
        };
        let first = (*last as u64 + 1).saturating_sub(ops.len() as u64);
        if first <= std::mem::replace(&mut self.least_token, *last as u64) {
            return Err(errors::lost(&self.server, "its token counter has fallen"));
        }
        lock(&self.server.memory).highest_token = *last as u64;
        for ((mut op, token), replies) in ops.drain(..).zip(first..).zip(replies.chunks(3)) {
            let [_, Value::Array(value), Value::Int(millis)] = replies else {
                return Err(errors::garbled(&self.server));
            };
            if value.first().is_some_and(|value| self.is_ours(&op, value)) {
                let age = self
                    .server
                    .member
                    .ttl
                    .saturating_sub(Duration::from_millis((*millis).max(0) as u64));
                op.sent.0 = op.sent.0.saturating_sub(age.as_nanos() as u64);
                self.reply(op, Reply::Granted(token));
                continue;
            }
            let blocker = blocker(value.first());
            self.waiters.entry(op.claim).and_modify(|(_, known)| *known = Some(blocker.clone()));
            let is_try = matches!(op.verb, Verb::Join { wait: false, .. });
            self.reply(
                op,
                if is_try {
                    Reply::Busy(blocker)
                } else {
                    Reply::Queued { recheck: Duration::MAX, poll: true }
                },
            );
        }
        Ok(None)
    }
}

fn blocker(value: Option<&Value>) -> Blocker {
    let ours = || {
        let Value::BulkString(value) = value? else { return None };
        holder::decode(value.strip_prefix(b"dlock:")?.splitn(2, |byte| *byte == b' ').nth(1)?)
    };
    ours()
        .unwrap_or_else(|| Blocker::Foreign("its key holds another library's lock, or data".into()))
}
