//! Reads and swaps of cells, in both modes.
//!
//! They have rounds of their own, each of a bounded size, so that claims neither wait long for them
//! nor fail with them. A refused swap joins the reads, and so is answered from a later snapshot.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::dialect::{CellTables, Fault, Found, Landed, Outcome, Swap, garbled};
use super::link::Reporter;
use super::schema;
use crate::backend::{Answer, Ask, Member, Op, Reply, Stamp, Stored};
use crate::{Error, Result};

const MOST_OPS: usize = 64;
/// For the data that one round sends or fetches. MySQL's hexadecimal doubles what is sent.
const MOST_BYTES: usize = 256 << 10;

pub(super) fn is_for_cell(op: &Op) -> bool {
    matches!(op.ask(), Some(Ask::Read { .. } | Ask::Swap { .. }))
}

pub(super) struct Cells {
    member: Arc<Member>,
    reporter: Reporter,
    swaps: VecDeque<Pending>,
    reads: VecDeque<Pending>,
}

struct Pending {
    op: Op,
    stored_name: Arc<str>,
    /// The most operations that its round may have: fewer for a large cell, or after a failure.
    crowd: usize,
}

impl Pending {
    fn swap(&self) -> Option<Swap<'_>> {
        let Ask::Swap { stamp, data } = self.op.ask()? else { return None };
        Some(Swap { name: &self.stored_name, stamp: *stamp, data: data.as_deref() })
    }
}

impl Cells {
    pub fn new(member: Arc<Member>, reporter: Reporter) -> Self {
        Self { member, reporter, swaps: VecDeque::new(), reads: VecDeque::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.swaps.is_empty() && self.reads.is_empty()
    }

    pub fn add(&mut self, op: Op) {
        let stored_name = self.member.stored_name(&op.name);
        let pending = Pending { op, stored_name, crowd: MOST_OPS };
        if pending.swap().is_some() { &mut self.swaps } else { &mut self.reads }.push_back(pending);
    }

    pub fn fail_all(&mut self, error: &Error) {
        for pending in self.swaps.drain(..).chain(self.reads.drain(..)) {
            self.reporter.reply(pending.op, Reply::Failed(error.clone()));
        }
    }

    /// Makes at most one round of swaps and one of reads. Fails if the connection breaks.
    pub async fn step(&mut self, connection: &mut impl CellTables) -> Result<()> {
        if self.is_idle() {
            return Ok(());
        }
        self.shed();
        if !self.swaps.is_empty() {
            self.swap(connection).await?;
        }
        if !self.reads.is_empty() {
            self.read(connection).await?;
        }
        Ok(())
    }

    /// Drops what its caller has given up on. The link's window does not bound these queues.
    fn shed(&mut self) {
        let (now, patience) = (self.member.host.now(), self.member.connect_timeout);
        for queue in [&mut self.swaps, &mut self.reads] {
            while queue.front().is_some_and(|pending| pending.op.sent + patience < now)
                && let Some(pending) = queue.pop_front()
            {
                let error = Error::unavailable("the database is behind with this client's cells");
                self.reporter.reply(pending.op, Reply::Failed(error));
            }
        }
    }

    async fn swap<C: CellTables>(&mut self, connection: &mut C) -> Result<()> {
        let mut bytes = 0;
        let round = take(&mut self.swaps, |round, next| {
            // MySQL's script names a cell up to three times.
            bytes += next.swap().and_then(|swap| swap.data).map_or(0, <[u8]>::len);
            bytes += 3 * next.stored_name.len();
            bytes <= MOST_BYTES && round.iter().all(|it| it.stored_name != next.stored_name)
        });
        let swaps: Vec<_> = round.iter().filter_map(Pending::swap).collect();
        let landed = match self.reporter.watching(connection.swap_cells(&swaps)).await {
            Ok(landed) => landed,
            Err(fault) => {
                if C::MAY_COMMIT_AND_FAIL {
                    round.iter().for_each(|pending| pending.op.doubt());
                }
                let again = self.recover(round, fault).await?;
                put_back(&mut self.swaps, again);
                return Ok(());
            }
        };
        for (place, pending) in (0..).zip(round) {
            match landed.iter().find(|row| row.0 == place) {
                Some(row) => self.reply(pending, swapped(*row)),
                None => self.reads.push_back(pending),
            }
        }
        Ok(())
    }

    async fn read(&mut self, connection: &mut impl CellTables) -> Result<()> {
        let round = take(&mut self.reads, |_, _| true);
        let mut names: Vec<_> = round.iter().map(|it| Arc::clone(&it.stored_name)).collect();
        names.sort_unstable();
        names.dedup();
        let share = MOST_BYTES / names.len();
        let mut found = match self.reporter.watching(connection.read_cells(&names, share)).await {
            Ok(found) => found,
            Err(fault) => {
                let again = self.recover(round, fault).await?;
                put_back(&mut self.reads, again);
                return Ok(());
            }
        };
        found.retain(|row| (0..names.len() as i64).contains(&row.0));
        let mut large = Vec::new();
        for pending in round {
            let row = found.iter().find(|row| names[row.0 as usize] == pending.stored_name);
            match row.map(|row| (row, row.5 as usize)) {
                Some((row, size)) if size <= share => self.reply(pending, cell(row)),
                Some((_, size)) if size <= MOST_BYTES => {
                    large.push(Pending { crowd: MOST_BYTES / size, ..pending });
                }
                Some(_) => self.reply(pending, Err(garbled("a cell is too large"))),
                None => self.reply(pending, Err(garbled("a counter of deletions is missing"))),
            }
        }
        put_back(&mut self.reads, large);
        Ok(())
    }

    /// What to ask again after a fault. One operation may be to blame, so each then goes alone.
    async fn recover(&self, mut round: Vec<Pending>, fault: Fault) -> Result<Vec<Pending>> {
        match fault {
            Fault::Broken(cause) => return Err(cause),
            Fault::Retry => schema::pause(&self.member).await,
            Fault::Refused(_) if round.len() > 1 => round.iter_mut().for_each(|it| it.crowd = 1),
            refused => self.reply(round.remove(0), Err(refused)),
        }
        Ok(round)
    }

    fn reply(&self, pending: Pending, outcome: Outcome<Answer>) {
        let reply = match outcome {
            Ok(answer) => Reply::Answer(answer),
            Err(Fault::Refused(error) | Fault::Broken(error)) => Reply::Failed(error),
            Err(Fault::Retry) => unreachable!("it has been retried"),
        };
        self.reporter.reply(pending.op, reply);
    }
}

/// Takes the first operation, and those after it for as long as each `fits` with those before.
fn take(
    queue: &mut VecDeque<Pending>,
    mut fits: impl FnMut(&[Pending], &Pending) -> bool,
) -> Vec<Pending> {
    let (mut round, mut crowd) = (Vec::new(), MOST_OPS);
    while let Some(next) = queue.front() {
        crowd = crowd.min(next.crowd);
        if !(fits(&round, next) && round.len() < crowd || round.is_empty()) {
            break;
        }
        round.extend(queue.pop_front());
    }
    round
}

fn put_back(queue: &mut VecDeque<Pending>, round: Vec<Pending>) {
    round.into_iter().rev().for_each(|pending| queue.push_front(pending));
}

fn stamp(version: i64, deletions: i64) -> Outcome<Stamp> {
    match version {
        0 => Ok(Stamp { version: 0, guard: deletions as u64 }),
        _ if (1..1 << 53).contains(&version) => Ok(Stamp { version: version as u64, guard: 0 }),
        _ => Err(garbled(format!("the version {version} is not from 1 to 2^53"))),
    }
}

fn swapped((_, version, deletions, written): Landed) -> Outcome<Answer> {
    Ok(Answer::Swapped { stamp: stamp(version, deletions)?, written: written.max(0) as u64 })
}

fn cell((_, version, deletions, written, age, _, data): &Found) -> Outcome<Answer> {
    let cell = Stored {
        stamp: stamp(*version, *deletions)?,
        written: (*written).max(0) as u64,
        age: Duration::from_micros((*age).max(0) as u64),
        data: data[..].into(),
    };
    Ok(Answer::Cell { cell, watched: false })
}
