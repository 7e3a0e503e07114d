//! Requests that make no claim: about a cell, a name's queue, or the store itself.
//!
//! A store keeps a cell as bytes, and replaces them only if they are still as the writer saw them.
//! Conditions, fences and repeats are judged once, in `recipes/`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::{Blocker, ClaimId, Mode};
use crate::operator::Finding;

/// How many counters of deletions a store keeps for all its cells.
const BUCKETS: u32 = 64;

/// Which of those counters a cell's deletion moves.
pub(crate) fn bucket(stored_name: &str) -> u32 {
    crate::crc32(stored_name.as_bytes()) % BUCKETS
}

#[derive(Debug)]
pub(crate) struct Question {
    pub ask: Ask,
    doubted: AtomicBool,
}

impl Question {
    pub fn new(ask: Ask) -> Arc<Self> {
        Arc::new(Self { ask, doubted: AtomicBool::new(false) })
    }

    /// Whoever sends the question again, after a sending that may have taken effect, calls this.
    pub fn doubt(&self) {
        self.doubted.store(true, Relaxed);
    }

    pub fn is_doubted(&self) -> bool {
        self.doubted.load(Relaxed)
    }
}

/// Reads see every write that was acknowledged, to any client, before they were sent. With
/// `watch`, a store that can do so follows the next change with [`Event::Changed`].
///
/// [`Event::Changed`]: super::Event::Changed
#[derive(Debug)]
pub(crate) enum Ask {
    /// Answered with `Cell`.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Read { timed: bool, watch: bool },
    /// Writes the cell, or deletes it, if it still has this stamp: `Swapped`. Otherwise `Cell`.
    Swap { stamp: Stamp, data: Option<Arc<[u8]>> },
    /// Answered with `Claims`: at least the first `most` that have not lapsed, holders first.
    #[cfg_attr(not(feature = "zookeeper"), expect(dead_code))]
    Inspect { most: usize, watch: bool },
    /// Answered with `Names`: a page, of bounded size and cost, of the locks in one part of the
    /// store that start with the operation's name. They are given without the member's prefix.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    List { part: u32, cursor: Option<Arc<str>> },
    /// Marks the lease with this token, so that its renewals are answered `Gone` and no longer
    /// extend it. It keeps its place until it leaves or lapses. With `now` it is removed instead.
    /// Answered with `Revoked`.
    Revoke { token: u64, now: bool },
    /// Answered with `Findings` about the store's version, durability and replication.
    Settings,
    /// Makes this exclusive lease shared, in its place and with its token, and runs the grant rule.
    /// Any other claim, or none, is left as it is. Answered with `Done`.
    Downgrade(ClaimId),
}

/// One state of a cell. Once the cell has been written or deleted, it never has this stamp again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// Zero if the cell is absent. Otherwise below 2^53, and above all its earlier versions.
    pub version: u64,
    /// For an absent cell, its bucket's counter of deletions. Otherwise the store's own affair.
    pub guard: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stored {
    pub stamp: Stamp,
    /// Milliseconds since 1970 on the store's clock.
    pub written: u64,
    /// The time since then, on the same clock. Only a `timed` read need give it.
    pub age: Duration,
    pub data: Arc<[u8]>,
}

#[derive(Clone, Debug)]
pub(crate) enum Answer {
    /// `watched` promises the event that was asked for.
    Cell {
        cell: Stored,
        watched: bool,
    },
    Swapped {
        stamp: Stamp,
        written: u64,
    },
    Claims {
        claims: Vec<Claimant>,
        watched: bool,
    },
    /// `next` is the cursor for the rest of this part, and is not empty. `parts` counts them all.
    Names {
        names: Vec<String>,
        next: Option<String>,
        parts: u32,
    },
    /// Whether there was such a lease.
    Revoked(bool),
    Findings(Vec<Finding>),
    Done,
}

/// A claim in a store's queue.
#[derive(Clone, Debug)]
pub(crate) struct Claimant {
    pub who: Blocker,
    pub mode: Mode,
    pub granted: bool,
    /// Only a lease of dlock's has one.
    pub token: Option<u64>,
    pub revoked: bool,
    pub age: Option<Duration>,
    pub remaining: Option<Duration>,
}

/// Why a store cannot do each thing. It is never asked a question that it lacks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lacks {
    pub cells: Option<&'static str>,
    /// Inspecting, listing and revoking.
    pub queues: Option<&'static str>,
    /// Granting in arrival order.
    pub order: Option<&'static str>,
    /// Telling a holder before a rival is granted.
    pub warning: Option<&'static str>,
    pub downgrade: Option<&'static str>,
}

impl Lacks {
    pub fn reason(&self, ask: &Ask) -> Option<&'static str> {
        match ask {
            Ask::Read { .. } | Ask::Swap { .. } => self.cells,
            Ask::Inspect { .. } | Ask::List { .. } | Ask::Revoke { .. } => self.queues,
            Ask::Settings => None,
            Ask::Downgrade(_) => self.downgrade,
        }
    }
}
