//! The first claims of a name's queue, as one read saw them.

use std::time::Duration;

use crate::backend::sql::dialect::{Key, Row};
use crate::backend::{Blocker, Claimant, Mode, grant, holder};

pub(super) struct Front {
    /// In the order of their tickets.
    pub rows: Vec<Row>,
    /// How many of them are granted.
    pub holders: usize,
    /// Whether the queue may go on behind them.
    pub is_cut: bool,
}

fn who(row: &Row) -> Blocker {
    holder::decode(&row.holder).unwrap_or_else(|| Blocker::Foreign("held by another claim".into()))
}

impl Front {
    pub fn new(mut rows: Vec<Row>, depth: usize) -> Self {
        rows.sort_unstable_by_key(|row| row.ticket);
        let admitted = |(ahead, row): &(usize, &Row)| grant::admits(rows[0].mode, *ahead, row.mode);
        let holders = rows.iter().enumerate().take_while(admitted).count();
        Self { is_cut: rows.len() >= depth, rows, holders }
    }

    pub fn expired(&self) -> impl Iterator<Item = Key> {
        self.rows.iter().filter(|row| row.remaining.is_zero()).map(|row| row.key)
    }

    /// Whether claims that were not read may be granted too.
    pub fn is_too_short(&self) -> bool {
        self.is_cut && self.holders == self.rows.len()
    }

    pub fn place(&self, key: Key) -> Option<usize> {
        self.rows.iter().position(|row| row.key == key)
    }

    pub fn mode(&self) -> Option<Mode> {
        self.rows.first().map(|row| row.mode)
    }

    /// What a new claim in `mode` would wait for.
    pub fn blocker_of(&self, mode: Mode) -> Option<Blocker> {
        let admitted =
            self.holders == self.rows.len() && grant::admits(self.mode()?, self.holders, mode);
        self.blocker().filter(|_| !admitted)
    }

    pub fn blocker(&self) -> Option<Blocker> {
        self.rows.first().map(who)
    }

    pub fn lease(&self, token: u64) -> Option<&Row> {
        self.rows[..self.holders].iter().find(|row| row.ticket == token)
    }

    pub fn claimants(&self, most: usize) -> Vec<Claimant> {
        let claimant = |(place, row): (usize, &Row)| Claimant {
            who: who(row),
            mode: row.mode,
            granted: place < self.holders,
            token: (place < self.holders).then_some(row.ticket),
            revoked: row.revoked,
            age: Some(row.age),
            remaining: Some(row.remaining),
        };
        self.rows.iter().take(most).enumerate().map(claimant).collect()
    }

    /// The time until one of the claims may expire.
    pub fn soonest(&self) -> Duration {
        self.rows.iter().map(|row| row.remaining).min().unwrap_or(Duration::MAX)
    }

    /// The leases that a departed claim may have stood in the way of. Several can leave at once,
    /// each unseen by the others, so a permit counts every later one.
    pub fn let_in_by(&self, ticket: u64, mode: Mode) -> impl Iterator<Item = &Row> {
        let conflicts = move |row: &&Row| (mode, row.mode) != (Mode::Shared, Mode::Shared);
        self.rows[..self.holders].iter().filter(move |row| row.ticket > ticket).filter(conflicts)
    }
}
