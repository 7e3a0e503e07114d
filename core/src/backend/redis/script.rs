//! The script's side of the protocol: its arguments, its replies and the grants that it announces.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redis::{Cmd, RedisWrite, Script, ToRedisArgs, Value};

use super::errors;
use super::keys::Keys;
use super::values::text;
use crate::backend::{Ask, Blocker, Event, Identity, Member, Mode, Op, Reply, Verb, limit_differs};
use crate::request::as_token;

/// The stored format that `batch.lua` reads and writes.
pub(super) const FORMAT: u8 = 1;

/// `queue.lua` is wrapped in a function so that the common path does not pay to set it up.
pub(super) const SOURCE: &str = concat!(
    "local function load_queues(...)\n",
    include_str!("queue.lua"),
    "end\n",
    include_str!("batch.lua")
);

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(SOURCE));

/// An argument made of two parts, written without joining them first.
struct Joined<'a>([&'a [u8]; 2]);

impl ToRedisArgs for Joined<'_> {
    fn write_redis_args<W: RedisWrite + ?Sized>(&self, out: &mut W) {
        let mut writer = out.writer_for_next_arg();
        for part in self.0 {
            std::io::Write::write_all(&mut writer, part).expect("a command is written to memory");
        }
    }
}

/// What a call needs to know besides its operations.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Conditions {
    /// The end of a hold-off, on the server's clock; zero if there is none.
    pub held_until: u64,
    /// A token that the counter must reach.
    pub floor: u64,
    /// On a cluster: a number for the node, or zero, and the ms by which clocks may differ.
    pub node: Option<(u32, u64)>,
    pub redisson: bool,
}

impl Conditions {
    pub fn node_word(self) -> String {
        self.node.map(|(node, skew)| format!("c{node},{skew}")).unwrap_or_default()
    }
}

/// Puts a batch in the order that the script expects. In a hold-off, leases are reclaimed by joins.
pub(super) fn sort(batch: &mut Vec<Op>, holding_off: bool) {
    let rank = |op: &Op| match op.verb {
        Verb::Leave => 0,
        Verb::Join { .. } | Verb::Ask(_) => 1,
        Verb::Renew if holding_off && op.held.is_some() => 1,
        Verb::Renew => 2,
    };
    // A stable sort, in less code than the library's.
    for later in 1..=2 {
        if !batch.is_sorted_by_key(rank) {
            let moved: Vec<_> = batch.extract_if(.., |op| rank(op) == later).collect();
            batch.extend(moved);
        }
    }
}

/// Begins a call of `script`, which carries its `source` if that is given.
pub(super) fn start(command: &mut Cmd, script: &Script, source: Option<&str>) {
    command.clear();
    match source {
        Some(source) => command.arg("EVAL").arg(source),
        None => command.arg("EVALSHA").arg(script.get_hash()),
    };
}

/// Fills `command` with the call for a sorted batch of fewer than 256 operations in one slot.
/// Either all are downgrades and revocations, which go as joins, or none is.
pub(super) fn encode(
    command: &mut Cmd,
    source: Option<&str>,
    keys: &Keys,
    member: &Member,
    batch: &[Op],
    conditions: Conditions,
) {
    let Conditions { held_until, floor, redisson, .. } = conditions;
    start(command, &SCRIPT, source);
    let slot = batch.first().map_or(keys.anchor, |op| keys.slot(&op.name));
    command.arg(batch.len() + 1).arg(keys.records(slot));
    let (mut leaves, mut numbers, mut distinct) = (0, Vec::new(), Vec::new());
    for op in batch {
        command.arg(Joined([keys.prefix.as_bytes(), op.name.as_bytes()]));
        let terms = match (&op.verb, &op.held) {
            (Verb::Leave, _) => {
                leaves += 1;
                continue;
            }
            (Verb::Join { mode, wait, label }, _) => (None, *mode, *wait, label),
            (Verb::Renew, Some(held)) if held_until > 0 => {
                (Some(held.token), held.mode, false, &held.label)
            }
            (Verb::Renew, _) => continue,
            (Verb::Ask(_), _) => {
                numbers.push(numbers.len() as u8 + 1);
                continue;
            }
        };
        let known = distinct.iter().position(|other| *other == terms).unwrap_or_else(|| {
            distinct.push(terms);
            distinct.len() - 1
        });
        numbers.push(known as u8 + 1);
    }
    let asks = batch.first().is_some_and(|op| op.ask().is_some());
    if conditions == Conditions::default() && !asks {
        command.arg(leaves);
    } else {
        let q = if held_until > 0 || redisson || asks { "q" } else { "" };
        command.arg(format!("{leaves} {held_until} {floor} {q}{}", conditions.node_word()));
    }
    command.arg(Joined([&numbers, &[]])).arg(member.ttl.as_millis() as u64);
    let mut digits = itoa::Buffer::new();
    for op in batch {
        let claim = if let Some(Ask::Downgrade(claim)) = op.ask() { *claim } else { op.claim };
        command.arg(Joined(keys.claim_id(claim, &mut digits)));
    }
    for ask in batch.iter().filter_map(Op::ask) {
        match ask {
            Ask::Revoke { token, now } => command
                .arg(Joined([if *now { b"N" } else { b"V" }, &(*token as f64).to_be_bytes()])),
            _ => command.arg("D"),
        };
    }
    for (token, mode, wait, label) in distinct {
        let terms =
            pack_terms(member, mode, u8::from(wait) | u8::from(redisson) << 1, label.as_deref());
        let reclaim = token.map(|token| [&b"R"[..], &(token as f64).to_be_bytes()].concat());
        command.arg(Joined([&reclaim.unwrap_or_default(), &terms]));
    }
}

/// The size of the terms' fixed part: mode, ttl, flags and pid.
const TERMS_HEAD: usize = 13;

pub(super) fn pack_terms(member: &Member, mode: Mode, flags: u8, label: Option<&str>) -> Vec<u8> {
    let Identity { host, pid, language } = &member.identity;
    let ttl = member.ttl.as_millis() as u32;
    let fixed: [&[u8]; 4] =
        [&mode.number().to_be_bytes(), &ttl.to_be_bytes(), &[flags], &pid.to_be_bytes()];
    let text = [host.as_bytes(), b"\0", language.as_bytes(), b"\0", label.unwrap_or("").as_bytes()];
    fixed.iter().chain(&text).flat_map(|part| part.iter().copied()).collect()
}

/// A claim's mode, and whether it has been revoked.
pub(super) fn unpack_standing(terms: &[u8]) -> Option<(Mode, bool)> {
    Some((Mode::from_number(i32::from_be_bytes(*terms.first_chunk()?)), terms.get(8)? & 4 != 0))
}

pub(super) fn foreign(kind: &[u8]) -> Blocker {
    Blocker::Foreign(format!(
        "its key holds a {} that dlock did not set: another library's lock, or data",
        kind.escape_ascii()
    ))
}

pub(super) fn unpack_holder(terms: &[u8]) -> Option<Blocker> {
    let (head, text) = terms.split_at_checked(TERMS_HEAD)?;
    let pid = u32::from_be_bytes(*head.last_chunk()?);
    let text = String::from_utf8_lossy(text);
    let mut parts = text.splitn(3, '\0');
    let identity =
        Identity { host: parts.next()?.to_owned(), pid, language: parts.next()?.to_owned() };
    Some(Blocker::Holder {
        identity,
        label: parts.next().filter(|label| !label.is_empty()).map(Arc::from),
    })
}

/// Reads the reply to one operation. `None` means that it is not one that the script gives.
pub(super) fn decode_reply(server: &impl Display, op: &Op, value: &Value) -> Option<Reply> {
    use Value::{BulkString, Int};
    Some(match value {
        Int(token @ 1..) => Reply::Granted(as_token(*token as u64)?),
        Int(0) => Reply::Left,
        Int(-1) => Reply::Gone,
        Value::Array(parts) => match &parts[..] {
            [Int(1), Int(recheck @ 0..), Int(poll)] => Reply::Queued {
                recheck: Duration::from_millis(*recheck as u64 + 1),
                poll: *poll == 1,
            },
            [Int(2), BulkString(terms)] => Reply::Busy(unpack_holder(terms)?),
            [Int(3), BulkString(kind)] => Reply::Busy(foreign(kind)),
            [Int(4), Int(limit)] => {
                Reply::Failed(limit_differs(&op.name, u32::try_from(*limit).ok()?))
            }
            [Int(5), Int(left @ 0..)] => {
                Reply::Failed(errors::held_off(server, Duration::from_millis(*left as u64)))
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// Reads the lock key of an unsettled queue, which follows the replies in a list of its own.
pub(super) fn decode_unsettled(keys: &Keys, value: &Value) -> Option<Event> {
    let [key] = value.as_sequence()? else { return None };
    Some(Event::Unsettled(text(key)?.strip_prefix(&keys.prefix)?.into()))
}

/// Reads a grant: its token, its claim's id, and its lock key.
pub(super) fn decode_grant(keys: &Keys, value: &Value) -> Option<Event> {
    let Value::BulkString(grant) = value else { return None };
    let (token, rest) = grant.split_first_chunk()?;
    let (id, key) = str::from_utf8(rest).ok()?.split_once('\0')?;
    let (claim, name) = (keys.parse_claim_id(id)?, key.strip_prefix(&keys.prefix)?.into());
    Some(Event::Granted { claim, name, token: as_token(f64::from_be_bytes(*token) as u64)? })
}
