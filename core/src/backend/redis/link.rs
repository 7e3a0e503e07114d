//! Batches on one connection: a script call each, answered in order.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use redis::{Cmd, PushKind, ServerError, Value};

use super::address::Address;
use super::keys::{Keys, RECORDS};
use super::wire::Wire;
use super::{errors, script};
use crate::backend::{Event, Link, Member, Op, Reply, Verb};
use crate::{Error, Result};

/// Larger batches save the server little more, and leave it idle while the client reads them.
const BATCH: usize = 64;
/// While a window of calls is in flight, operations gather for the next. The window holds one call
/// for each such span of the round trip, so that on a slow link no caller waits out another's.
const SPAN: Duration = Duration::from_micros(40);
const WINDOW: RangeInclusive<usize> = 3..=32;

pub(super) struct RedisLink {
    wire: Wire,
    keys: Keys,
    address: Arc<Address>,
    member: Arc<Member>,
    pushes: bool,
    in_flight: VecDeque<Call>,
    window: usize,
    refused: Vec<Event>,
    command: Cmd,
}

struct Call {
    ops: Vec<Op>,
    /// An earlier call with these operations failed, perhaps after carrying some out.
    repeat: bool,
}

impl RedisLink {
    pub fn new(
        wire: Wire,
        keys: Keys,
        address: Arc<Address>,
        member: Arc<Member>,
        pushes: bool,
    ) -> Self {
        Self {
            wire,
            keys,
            address,
            member,
            pushes,
            in_flight: VecDeque::new(),
            window: *WINDOW.end(),
            refused: Vec::new(),
            command: Cmd::new(),
        }
    }

    fn call(&mut self, call: Call, source: Option<&str>) {
        script::encode(&mut self.command, source, &self.keys, &self.member, &call.ops);
        self.wire.push(&self.command);
        self.in_flight.push_back(call);
    }

    fn on_value(&mut self, value: Value, events: &mut Vec<Event>) -> Result<()> {
        if let Value::Push { kind, data } = &value {
            let message = data.last().filter(|_| *kind == PushKind::Message);
            events.extend(message.and_then(|grant| script::decode_grant(&self.keys, grant)));
            return Ok(());
        }
        match (self.in_flight.pop_front(), value) {
            (Some(call), Value::ServerError(error)) => self.on_error(call, &error, events),
            (Some(call), Value::Array(values)) if values.len() >= call.ops.len() => {
                let took = self.member.host.now().since(call.ops[0].sent);
                self.window =
                    (took.div_duration_f32(SPAN) as usize).clamp(*WINDOW.start(), self.window);
                let (replies, grants) = values.split_at(call.ops.len());
                for (op, value) in call.ops.into_iter().zip(replies) {
                    let reply = match script::decode_reply(&op, value)
                        .ok_or_else(|| self.garbled())?
                    {
                        Reply::Queued { recheck, poll } => {
                            Reply::Queued { recheck, poll: poll || !self.pushes }
                        }
                        Reply::Gone if call.repeat && matches!(op.verb, Verb::Leave) => Reply::Left,
                        reply => reply,
                    };
                    events.push(Event::Reply(op, reply));
                }
                events.extend(
                    grants.iter().filter_map(|grant| script::decode_grant(&self.keys, grant)),
                );
                Ok(())
            }
            _ => Err(self.garbled()),
        }
    }

    fn on_error(
        &mut self,
        mut call: Call,
        error: &ServerError,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        if error.code() == "NOSCRIPT" {
            self.call(call, Some(script::SOURCE));
        } else if errors::ends_link(error) {
            return Err(errors::translate(&self.address, error));
        } else if call.ops.len() > 1 {
            // One operation, such as a key outside the user's ACL, must not fail its neighbours.
            for op in call.ops {
                self.call(Call { ops: vec![op], repeat: true }, None);
            }
        } else if let Some(op) = call.ops.pop() {
            events.push(Event::Reply(op, Reply::Failed(errors::translate(&self.address, error))));
        }
        Ok(())
    }

    fn garbled(&self) -> Error {
        Error::unavailable(format!(
            "{} sent a reply that dlock's script does not give",
            self.address
        ))
    }
}

impl Link for RedisLink {
    fn room(&self) -> usize {
        if self.in_flight.len() < self.window { BATCH } else { 0 }
    }

    fn is_one_step(&self) -> bool {
        true
    }

    fn send(&mut self, mut ops: Vec<Op>) {
        // A lock at such a key would take the place of some client's records.
        for op in ops.extract_if(.., |op| op.name.contains(RECORDS)) {
            let error =
                Error::invalid(format!("on Redis, a lock name may not contain {RECORDS:?}"));
            self.refused.push(Event::Reply(op, Reply::Failed(error)));
        }
        script::sort(&mut ops);
        if self.keys.sharded {
            let mut slots = BTreeMap::<_, Vec<_>>::new();
            ops.into_iter()
                .for_each(|op| slots.entry(self.keys.slot(&op.name)).or_default().push(op));
            slots.into_values().for_each(|ops| self.call(Call { ops, repeat: false }, None));
        } else if !ops.is_empty() {
            self.call(Call { ops, repeat: false }, None);
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        events.append(&mut self.refused);
        while let Poll::Ready(value) = self.wire.poll_value(cx) {
            let value = value
                .map_err(|cause| Error::unavailable(format!("lost {}: {cause}", self.address)))?;
            self.on_value(value, events)?;
        }
        Ok(())
    }
}
