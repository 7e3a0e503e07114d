//! Batches on one connection: a script call each, answered in order.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::RangeInclusive;
use std::task::{Context, Poll};
use std::time::Duration;

use redis::{Cmd, PushKind, ServerError, Value, cmd};

use super::asks::{self, Kind};
use super::guard::Guard;
use super::keys::{self, Keys};
use super::script::{self, Conditions};
use super::wire::Wire;
use super::{Server, errors, settings};
use crate::backend::{Answer, Ask, Event, Link, Op, Reply, Verb};
use crate::host::Instant;
use crate::{Result, lock};

/// Larger batches save the server little more, and leave it idle while the client reads them.
const BATCH: usize = 64;
/// While a window of calls is in flight, operations gather for the next. The window holds one call
/// for each such span of the round trip, so that on a slow link no caller waits out another's.
const SPAN: Duration = Duration::from_micros(40);
const WINDOW: RangeInclusive<usize> = 3..=32;

pub(super) struct RedisLink {
    wire: Wire,
    keys: Keys,
    server: Server,
    pub guard: Guard,
    pushes: Pushes,
    /// The channels of cells' changes that it has asked for, and whether each was allowed.
    watches: HashMap<String, bool>,
    in_flight: VecDeque<Request>,
    window: usize,
    refused: Vec<Event>,
    command: Cmd,
    highest_token: u64,
    /// A token that the server's counter must reach in each call.
    pub floor: u64,
    /// Operations that a cluster's node has sent elsewhere, or has asked to have later.
    pub bounced: Vec<(Vec<Op>, ServerError)>,
}

/// Which grants this connection hears of.
pub(super) enum Pushes {
    None,
    All,
    /// Those of the slots whose channels it has subscribed to.
    BySlot(HashSet<Option<u16>>),
}

enum Request {
    Batch(Call),
    Look,
    Subscribe,
    Watch(String),
    /// One whose reply does not matter.
    Other,
}

struct Call {
    ops: Vec<Op>,
    /// An earlier call with these operations failed, perhaps after carrying some out.
    repeat: bool,
    /// The slot is still being moved to this node.
    asking: bool,
}

impl RedisLink {
    pub fn new(wire: Wire, keys: Keys, server: Server, guard: Guard, pushes: Pushes) -> Self {
        let highest_token = lock(&server.memory).highest_token;
        let (in_flight, refused, command, bounced) = Default::default();
        // A counter that has fallen must not give out the same tokens again.
        let floor =
            if guard.held_until(server.member.host.now()).is_some() { highest_token } else { 0 };
        let window = *WINDOW.end();
        Self {
            wire,
            keys,
            server,
            guard,
            pushes,
            watches: HashMap::new(),
            in_flight,
            window,
            refused,
            command,
            highest_token,
            floor,
            bounced,
        }
    }

    pub fn move_anchor(&mut self, anchor: Option<u16>) {
        if self.keys.sharded && std::mem::replace(&mut self.keys.anchor, anchor) != anchor {
            self.guard.has_moved = true;
        }
    }

    pub fn is_owed(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn take_unanswered(&mut self) -> impl Iterator<Item = Op> {
        let bounced = self.bounced.drain(..).flat_map(|(ops, _)| ops);
        bounced.chain(self.in_flight.drain(..).flat_map(|request| match request {
            Request::Batch(call) => call.ops,
            _ => Vec::new(),
        }))
    }

    pub fn send_asking(&mut self, ops: Vec<Op>) {
        self.call(Call { ops, repeat: false, asking: true }, false);
    }

    fn ask(&mut self, command: &Cmd, request: Request) {
        self.wire.push(command);
        self.in_flight.push_back(request);
    }

    fn call(&mut self, mut call: Call, with_source: bool) {
        let Server { member, address, anchor, .. } = &self.server;
        let conditions = Conditions {
            held_until: self.guard.held_until(member.host.now()).unwrap_or(0),
            floor: self.floor,
            node: anchor.map(|_| self.guard.node()),
            redisson: address.redisson,
        };
        let (command, keys, ops) = (&mut self.command, &self.keys, &mut call.ops);
        match Kind::of(&ops[0]) {
            Kind::Cells => asks::encode_cells(command, with_source, keys, ops, anchor.is_some()),
            Kind::Alone(_) => asks::encode_alone(command, with_source, keys, &ops[0], conditions),
            Kind::Claims | Kind::Amendments => {
                script::sort(ops, conditions.held_until > 0);
                script::encode(
                    command,
                    with_source.then_some(script::SOURCE),
                    keys,
                    member,
                    ops,
                    conditions,
                );
            }
        }
        if call.asking {
            self.ask(&cmd("ASKING"), Request::Other);
        }
        self.wire.push(&self.command);
        self.in_flight.push_back(Request::Batch(call));
    }

    fn on_push(&mut self, kind: &PushKind, data: &[Value], events: &mut Vec<Event>) {
        let is_held_off = || self.guard.held_until(self.server.member.host.now()).is_some();
        match (kind, &mut self.pushes) {
            (PushKind::Message | PushKind::SMessage, _) => events.extend(match data {
                [Value::BulkString(channel), Value::BulkString(name)]
                    if self.keys.is_for_changes(channel) =>
                {
                    str::from_utf8(name).ok().map(|name| Event::Changed(name.into()))
                }
                // A client that has yet to notice the hold-off may have made this grant.
                _ => data
                    .last()
                    .and_then(|grant| script::decode_grant(&self.keys, grant))
                    .map(|grant| if is_held_off() { Event::Renewable } else { grant }),
            }),
            (PushKind::Subscribe | PushKind::SSubscribe, _) => {
                if let Some(Request::Watch(channel)) = self.in_flight.pop_front() {
                    self.watches.insert(channel, true);
                }
            }
            // A slot has moved, and its waiters must subscribe at its new node.
            (PushKind::SUnsubscribe, Pushes::BySlot(slots)) => {
                slots.clear();
                self.watches.clear();
                events.push(Event::Renewable);
            }
            _ => {}
        }
    }

    fn on_value(&mut self, value: Value, events: &mut Vec<Event>) -> Result<()> {
        if let Value::Push { kind, data } = &value {
            self.on_push(kind, data, events);
            return Ok(());
        }
        match (self.in_flight.pop_front(), value) {
            (Some(Request::Batch(mut call)), info)
                if matches!(call.ops[0].ask(), Some(Ask::Settings)) =>
            {
                let findings = settings::findings(&self.server, &info);
                events.push(Event::Reply(
                    call.ops.remove(0),
                    Reply::Answer(Answer::Findings(findings)),
                ));
            }
            (Some(Request::Batch(call)), value @ Value::Array(_))
                if matches!(Kind::of(&call.ops[0]), Kind::Alone(_)) =>
            {
                self.on_replies(call, &[value], events)?;
            }
            (Some(Request::Batch(call)), Value::ServerError(error)) => {
                self.on_error(call, error, events)?
            }
            (Some(Request::Batch(call)), Value::Array(values))
                if values.len() >= call.ops.len() =>
            {
                self.on_replies(call, &values, events)?;
            }
            (Some(Request::Subscribe), Value::ServerError(error)) => {
                self.pushes = match error.code() {
                    "MOVED" | "ASK" | "CLUSTERDOWN" => Pushes::BySlot(HashSet::new()),
                    _ => Pushes::None,
                };
            }
            (Some(Request::Watch(channel)), Value::ServerError(error)) => {
                if matches!(error.code(), "MOVED" | "ASK" | "CLUSTERDOWN") {
                    self.watches.remove(&channel);
                }
            }
            (Some(Request::Look), Value::ServerError(error)) if error.code() == "MOVED" => {
                self.bounced.extend(self.server.anchor.map(|_| (Vec::new(), error)));
            }
            // The batch behind it meets the same fault.
            (Some(Request::Look), Value::ServerError(_)) | (Some(Request::Other), _) => {}
            (Some(Request::Look), look) => {
                let verdict = self.guard.judge(look)?;
                if self.guard.is_surprise(&verdict) {
                    return Err(errors::lost(&self.server, "it may have lost its locks"));
                }
                verdict
                    .replacement(&self.keys)
                    .inspect(|command| self.ask(command, Request::Other));
                self.guard.adopt(verdict);
            }
            _ => return Err(errors::garbled(&self.server)),
        }
        Ok(())
    }

    fn on_replies(&mut self, call: Call, values: &[Value], events: &mut Vec<Event>) -> Result<()> {
        let took = self.server.member.host.now().since(call.ops[0].sent);
        self.window = (took.div_duration_f32(SPAN) as usize).clamp(*WINDOW.start(), self.window);
        let (replies, news) = values.split_at(call.ops.len());
        // Ahead of the replies, since the last of those may be all that a `close` waits for.
        events.extend(news.iter().filter_map(|value| script::decode_unsettled(&self.keys, value)));
        for (op, value) in call.ops.into_iter().zip(replies) {
            let reply = match op.ask() {
                Some(ask) => {
                    asks::decode(&self.keys, ask, value, self.is_watched(&op)).map(Reply::Answer)
                }
                None => script::decode_reply(&self.server, &op, value),
            };
            let reply = match reply.ok_or_else(|| errors::garbled(&self.server))? {
                Reply::Queued { recheck, .. } if call.asking => {
                    Reply::Queued { recheck, poll: true }
                }
                Reply::Queued { recheck, poll } => self.queued(&op, recheck, poll),
                Reply::Gone if call.repeat && matches!(op.verb, Verb::Leave) => Reply::Left,
                Reply::Granted(token) => {
                    self.highest_token = self.highest_token.max(token);
                    Reply::Granted(token)
                }
                reply => reply,
            };
            events.push(Event::Reply(op, reply));
        }
        events.extend(news.iter().filter_map(|value| script::decode_grant(&self.keys, value)));
        Ok(())
    }

    /// Subscribes ahead of a read that asks for it, so that no change falls between the two.
    fn watch(&mut self, op: &Op) {
        let Some(channel) = self.channel_to_watch(op) else { return };
        if !self.watches.contains_key(&channel) {
            self.watches.insert(channel.clone(), false);
            let verb = if matches!(self.pushes, Pushes::All) { "SUBSCRIBE" } else { "SSUBSCRIBE" };
            self.ask(cmd(verb).arg(&channel), Request::Watch(channel));
        }
    }

    fn channel_to_watch(&self, op: &Op) -> Option<String> {
        let is_wanted = matches!(op.ask(), Some(Ask::Read { watch: true, .. }));
        (is_wanted && !matches!(self.pushes, Pushes::None)).then(|| self.keys.changes(&op.name))
    }

    fn is_watched(&self, op: &Op) -> bool {
        self.channel_to_watch(op).is_some_and(|channel| self.watches.get(&channel) == Some(&true))
    }

    fn queued(&mut self, op: &Op, recheck: Duration, poll: bool) -> Reply {
        let Pushes::BySlot(slots) = &mut self.pushes else {
            return Reply::Queued { recheck, poll: poll || matches!(self.pushes, Pushes::None) };
        };
        let slot = self.keys.slot(&op.name);
        let is_new = slots.insert(slot);
        if is_new {
            self.ask(cmd("SSUBSCRIBE").arg(self.keys.channel(slot)), Request::Subscribe);
        }
        // A grant that was made before the subscription is found by asking again.
        let unheard = is_new || self.in_flight.iter().any(|it| matches!(it, Request::Subscribe));
        Reply::Queued { recheck: if unheard { Duration::ZERO } else { recheck }, poll }
    }

    fn on_error(
        &mut self,
        mut call: Call,
        error: ServerError,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        if error.code() == "NOSCRIPT" {
            self.call(call, true);
        } else if matches!(error.code(), "MOVED" | "ASK" | "TRYAGAIN")
            && self.server.anchor.is_some()
        {
            self.bounced.push((call.ops, error));
        } else if errors::ends_link(&error) {
            self.in_flight.push_front(Request::Batch(call));
            return Err(errors::translate(&self.server, &error));
        } else if call.ops.len() > 1 {
            // One operation, such as a key outside the user's ACL, must not fail its neighbours.
            for op in call.ops {
                op.doubt();
                self.call(Call { ops: vec![op], repeat: true, asking: call.asking }, false);
            }
        } else if let Some(op) = call.ops.pop() {
            events.push(Event::Reply(op, Reply::Failed(errors::translate(&self.server, &error))));
        }
        Ok(())
    }
}

impl Drop for RedisLink {
    fn drop(&mut self) {
        // Each slot has a counter of its own.
        if !self.keys.sharded {
            let mut memory = lock(&self.server.memory);
            memory.highest_token = memory.highest_token.max(self.highest_token);
        }
    }
}

impl Link for RedisLink {
    fn room(&self) -> usize {
        if self.in_flight.len() < self.window { BATCH } else { 0 }
    }

    fn ready_at(&self) -> Instant {
        self.guard.ready_at()
    }

    fn is_one_step(&self) -> bool {
        true
    }

    fn send(&mut self, mut ops: Vec<Op>) {
        ops.retain(|op| {
            let refusal = keys::check_name(&op.name).err().map(Reply::Failed);
            refusal.map(|reply| self.refused.push(Event::Reply(op.clone(), reply))).is_none()
        });
        let Some(first) = ops.first() else { return };
        // The look goes ahead of the batch, whose replies are then used only if it is clear.
        if self.guard.take_turn(first.sent) {
            self.ask(&self.guard.look(&self.keys), Request::Look);
        }
        let call = |ops| Call { ops, repeat: false, asking: false };
        if !self.keys.sharded && ops.iter().all(|op| op.ask().is_none()) {
            return self.call(call(ops), false);
        }
        let mut calls = BTreeMap::<_, Vec<_>>::new();
        for op in ops {
            self.watch(&op);
            calls.entry((Kind::of(&op), self.keys.slot_of(&op))).or_default().push(op);
        }
        calls.into_values().for_each(|ops| self.call(call(ops), false));
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        events.append(&mut self.refused);
        while let Poll::Ready(value) = self.wire.poll_value(cx) {
            self.on_value(value.map_err(|cause| errors::lost(&self.server, cause))?, events)?;
        }
        Ok(())
    }
}
