//! A session's writers take turns at each cell, so they never spoil each other's attempts.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::{Mutex, MutexGuard};

use super::record::{Record, WriteId};
use crate::host::{Instant, within};
use crate::session::{Sender, Session};
use crate::{Error, Result, lock};

/// How many idle cells are remembered.
const MOST_IDLE: usize = 256;

/// The record last seen, and when it was asked for.
type Seen = Option<(Instant, Arc<Record>)>;

#[derive(Default)]
pub(crate) struct Turns(std::sync::Mutex<State>);

#[derive(Default)]
struct State {
    lines: HashMap<Arc<str>, Arc<Line>>,
    in_use: usize,
    writer: Option<u64>,
    last_write: u64,
}

/// The writers of one cell.
pub(super) struct Line {
    pub seen: Mutex<Seen>,
    writer: u64,
    moves: AtomicU64,
}

impl Line {
    /// Shows those who wait that the store is answering.
    pub fn moved(&self) {
        self.moves.fetch_add(1, Relaxed);
    }
}

impl Session {
    pub(super) fn line(&self, name: &Arc<str>) -> (Arc<Line>, WriteId) {
        let state = &mut *lock(&self.turns.0);
        if state.lines.len() > state.in_use * 2 + MOST_IDLE {
            state.lines.retain(|_, line| Arc::strong_count(line) > 1);
            state.in_use = state.lines.len();
        }
        let writer = *state.writer.get_or_insert_with(|| self.host.random() as u64);
        let new = || Arc::new(Line { seen: Mutex::default(), writer, moves: AtomicU64::new(0) });
        let line = state.lines.entry(Arc::clone(name)).or_insert_with(new);
        state.last_write += 1;
        (Arc::clone(line), WriteId { writer: line.writer, number: state.last_write })
    }

    /// Waits for as long as the line keeps moving.
    pub(super) async fn take_turn<'a>(
        &self,
        name: &Arc<str>,
        line: &'a Arc<Line>,
    ) -> Result<MutexGuard<'a, Seen>> {
        if let Ok(turn) = line.seen.try_lock() {
            return Ok(turn);
        }
        let patience = self.act(Sender::Either, |engine, _| engine.timing().patience)?;
        let (mut turn, mut moves) = (pin!(line.seen.lock()), None);
        while moves.replace(line.moves.load(Relaxed)) != moves {
            if let Some(turn) = within(&*self.host, patience, turn.as_mut()).await {
                return Ok(turn);
            }
        }
        // The writer in front may belong to a host that no longer polls it. Later ones form a new
        // line, as another writer.
        let state = &mut *lock(&self.turns.0);
        if state.lines.get(name).is_some_and(|current| Arc::ptr_eq(current, line)) {
            state.lines.remove(name);
            state.writer = None;
        }
        Err(Error::unavailable(format!(
            "an earlier write of the cell {name:?} has had no answer for {patience:.1?}"
        )))
    }
}
