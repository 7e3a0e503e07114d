//! The scripts for cells and holders: their arguments and their replies.

use std::sync::LazyLock;
use std::time::Duration;

use redis::{Cmd, Script, Value};

use super::keys::Keys;
use super::script::{self, Joined};
use crate::backend::ask::bucket;
use crate::backend::{Answer, Ask, Blocker, Mode, Op, Stamp, Stored};

const CELLS: &str = include_str!("cells.lua");
const HOLDER: &str = include_str!("holder.lua");

/// Operations share a call only with those of their own kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Claims,
    Downgrades,
    Cells,
    Holders,
}

impl Kind {
    pub fn of(op: &Op) -> Self {
        match op.ask() {
            None => Self::Claims,
            Some(Ask::Downgrade(_)) => Self::Downgrades,
            Some(Ask::Read { .. } | Ask::Swap { .. }) => Self::Cells,
            Some(Ask::Holder { .. }) => Self::Holders,
        }
    }
}

pub(super) fn encode_holders(command: &mut Cmd, with_source: bool, keys: &Keys, batch: &[Op]) {
    static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(HOLDER));
    script::start(command, &SCRIPT, with_source.then_some(HOLDER));
    command.arg(1).arg(keys.records(keys.slot(&batch[0].name)));
    for op in batch {
        command.arg(Joined([keys.prefix.as_bytes(), op.name.as_bytes()]));
    }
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
pub(super) fn decode(ask: &Ask, value: &Value, watched: bool) -> Option<Answer> {
    use Value::{BulkString, Int};
    let stamp =
        |version: &i64, guard: &i64| Stamp { version: *version as u64, guard: *guard as u64 };
    Some(match (ask, value.as_sequence().unwrap_or_default()) {
        (Ask::Downgrade(_), _) => Answer::Done,
        (Ask::Holder { .. }, []) => Answer::Holder { lease: None, watched: false },
        (Ask::Holder { .. }, [Int(token), BulkString(terms)]) => {
            let Blocker::Holder { label, .. } = script::unpack_holder(terms)? else { return None };
            let is_exclusive = terms.starts_with(&Mode::Exclusive.number().to_be_bytes());
            Answer::Holder { lease: is_exclusive.then_some((*token as u64, label)), watched: false }
        }
        (Ask::Holder { .. }, _) => return None,
        (Ask::Swap { .. }, [Int(1), Int(version), Int(guard), Int(written)]) => {
            Answer::Swapped { stamp: stamp(version, guard), written: *written as u64 }
        }
        (_, [Int(0), Int(version), Int(guard), Int(written), Int(age), BulkString(data)]) => {
            let (written, age) = (*written as u64, Duration::from_millis(*age as u64));
            let cell = Stored { stamp: stamp(version, guard), written, age, data: data[..].into() };
            Answer::Cell { cell, watched }
        }
        _ => return None,
    })
}
