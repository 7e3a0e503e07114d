//! The scripts for questions: their arguments and their replies.

use std::sync::LazyLock;
use std::time::Duration;

use redis::{Cmd, Script, Value};

use super::keys::{Keys, SLOTS};
use super::script::{self, Conditions};
use super::values::text;
use crate::backend::ask::bucket;
use crate::backend::{Answer, Ask, ClaimId, Claimant, Mode, Op, Stamp, Stored};
use crate::request::as_token;

const CELLS: &str = include_str!("cells.lua");
const INSPECT: &str = include_str!("inspect.lua");

/// Operations share a call only with those of their own kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Claims,
    Amendments,
    Cells,
    /// The one operation with this number.
    Alone(ClaimId),
}

impl Kind {
    pub fn of(op: &Op) -> Self {
        match op.ask() {
            None => Self::Claims,
            Some(Ask::Downgrade(_) | Ask::Revoke { .. }) => Self::Amendments,
            Some(Ask::Read { .. } | Ask::Swap { .. }) => Self::Cells,
            Some(Ask::Inspect { .. } | Ask::List { .. } | Ask::Settings) => Self::Alone(op.claim),
        }
    }
}

pub(super) fn encode_alone(
    command: &mut Cmd,
    with_source: bool,
    keys: &Keys,
    op: &Op,
    conditions: Conditions,
) {
    static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(INSPECT));
    script::start(command, &SCRIPT, with_source.then_some(INSPECT));
    let (records, key) = (keys.records(keys.slot_of(op)), [&*keys.prefix, &op.name].concat());
    let node = conditions.node_word();
    match op.ask() {
        Some(Ask::Inspect { most, .. }) => command.arg(2).arg(records).arg(key).arg(most).arg(node),
        Some(Ask::List { cursor, .. }) => {
            let pattern: String = key.chars().flat_map(|char| ['\\', char]).chain(['*']).collect();
            command.arg(1).arg(records).arg(cursor.as_deref().unwrap_or("0")).arg(pattern).arg(node)
        }
        _ => {
            command.clear();
            command.arg("INFO")
        }
    };
}

fn claimant(value: &Value) -> Option<Claimant> {
    let [first, Value::Int(age), Value::Int(left), Value::BulkString(terms)] =
        value.as_sequence()?
    else {
        return None;
    };
    let [age, remaining] = [age, left].map(|it| u64::try_from(*it).ok().map(Duration::from_millis));
    Some(match first {
        Value::Int(token) => {
            let (who, (mode, revoked)) =
                (script::unpack_holder(terms)?, script::unpack_standing(terms)?);
            let token = as_token(*token as u64);
            Claimant { who, mode, granted: token.is_some(), token, revoked, age, remaining }
        }
        Value::BulkString(kind) => {
            let (who, mode) = (script::foreign(kind), Mode::Exclusive);
            Claimant { who, mode, granted: true, token: None, revoked: false, age: None, remaining }
        }
        _ => return None,
    })
}

pub(super) fn encode_cells(
    command: &mut Cmd,
    with_source: bool,
    keys: &Keys,
    batch: &[Op],
    in_cluster: bool,
) {
    static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(CELLS));
    script::start(command, &SCRIPT, with_source.then_some(CELLS));
    command.arg(1).arg(keys.cells(keys.slot(&batch[0].name)));
    command.arg(if in_cluster { "SPUBLISH" } else { "PUBLISH" });
    for op in batch {
        command.arg(&*op.name).arg(bucket(&op.name));
        match op.ask() {
            Some(Ask::Swap { stamp, data }) => {
                let stamp = [stamp.version, stamp.guard].map(|part| (part as f64).to_be_bytes());
                command.arg(if data.is_some() { "s" } else { "d" }).arg(keys.changes(&op.name));
                command.arg(stamp.as_flattened()).arg(data.as_deref().unwrap_or_default())
            }
            Some(Ask::Read { timed: true, .. }) => command.arg(&["t", "", "", ""]),
            _ => command.arg(&["r", "", "", ""]),
        };
    }
}

/// `None` means that the reply is not one that the scripts give.
pub(super) fn decode(keys: &Keys, ask: &Ask, value: &Value, watched: bool) -> Option<Answer> {
    use Value::{BulkString, Int};
    let stamp = |version: &i64, guard: &i64| {
        let version = if *version == 0 { 0 } else { as_token(*version as u64)? };
        Some(Stamp { version, guard: *guard as u64 })
    };
    Some(match (ask, value.as_sequence().unwrap_or_default()) {
        (Ask::Downgrade(_), _) => Answer::Done,
        (Ask::Revoke { .. }, _) => Answer::Revoked(*value == Int(0)),
        (Ask::Inspect { .. }, claims) => Answer::Claims {
            claims: claims.iter().map(claimant).collect::<Option<_>>()?,
            watched: false,
        },
        (Ask::List { .. }, _) => {
            let [cursor, found] = value.as_sequence()? else { return None };
            let (cursor, found) =
                (text(cursor).filter(|it| !it.is_empty())?.to_owned(), found.as_sequence()?.iter());
            let names =
                found.filter_map(|key| text(key)?.strip_prefix(&keys.prefix)).map(Into::into);
            let parts = if keys.sharded { SLOTS.into() } else { 1 };
            Answer::Names { names: names.collect(), next: (cursor != "0").then_some(cursor), parts }
        }
        (Ask::Swap { .. }, [Int(1), Int(version), Int(guard), Int(written)]) => {
            Answer::Swapped { stamp: stamp(version, guard)?, written: *written as u64 }
        }
        (_, [Int(0), Int(version), Int(guard), Int(written), Int(age), BulkString(data)]) => {
            let (written, age) = (*written as u64, Duration::from_millis(*age as u64));
            let cell =
                Stored { stamp: stamp(version, guard)?, written, age, data: data[..].into() };
            Answer::Cell { cell, watched }
        }
        _ => return None,
    })
}
