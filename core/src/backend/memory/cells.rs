//! Cells in memory: the reference for what a store does with a read and a swap.

use std::collections::HashMap;
use std::sync::Arc;

use crate::backend::ask::bucket;
use crate::backend::{Answer, Stamp, Stored};
use crate::host::Instant;

#[derive(Default)]
pub(super) struct Cells {
    cells: HashMap<String, (Stored, Instant)>,
    deletions: HashMap<u32, u64>,
    last_version: u64,
}

impl Cells {
    pub fn read(&self, key: &str, now: Instant) -> Stored {
        let Some((cell, written)) = self.cells.get(key) else {
            let guard = self.deletions.get(&bucket(key)).copied().unwrap_or(0);
            return Stored { stamp: Stamp { version: 0, guard }, ..Stored::default() };
        };
        Stored { age: now.since(*written), ..cell.clone() }
    }

    /// `time` is the host's clock, and the milliseconds since 1970.
    pub fn swap(
        &mut self,
        key: String,
        stamp: Stamp,
        data: Option<Arc<[u8]>>,
        (now, written): (Instant, u64),
    ) -> Answer {
        let cell = self.read(&key, now);
        if cell.stamp != stamp {
            return Answer::Cell { cell, watched: false };
        }
        if let Some(data) = data {
            self.last_version += 1;
            let stamp = Stamp { version: self.last_version, guard: 0 };
            self.cells.insert(key, (Stored { stamp, written, data, ..Stored::default() }, now));
            return Answer::Swapped { stamp, written };
        }
        self.cells.remove(&key);
        *self.deletions.entry(bucket(&key)).or_default() += 1;
        Answer::Swapped { stamp: self.read(&key, now).stamp, written }
    }
}
