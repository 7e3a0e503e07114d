//! One connection's watch over its server's marker, and the hold-off that follows from it.

use std::time::Duration;

use redis::{Cmd, Value, cmd};

use super::holdoff::{Look, Marker, Terms};
use super::keys::Keys;
use super::{Server, errors};
use crate::host::Instant;
use crate::{Error, Result, lock};

/// A connection can outlive a demotion and a promotion, so a busy one reads the marker this often.
const PERIOD: Duration = Duration::from_secs(2);

pub(super) struct Guard {
    server: Server,
    /// The marker, as it was last adopted.
    marker: Option<Marker>,
    /// The marker's slot has left this node, and the marker is to be written in another.
    pub has_moved: bool,
    next_look: Instant,
    adopted: Option<Instant>,
    /// The hold-off's end on the server's clock, and a time on ours that is no earlier.
    end: (u64, Instant),
    /// `run_id`, if the server shows it.
    pub identity: Option<String>,
}

pub(super) struct Verdict {
    look: Look,
    pub marker: Marker,
    until: u64,
}

impl Verdict {
    pub fn changes_marker(&self) -> bool {
        self.marker.to_string() != self.look.marker
    }

    /// Stores the marker, unless another client has changed it since it was read.
    pub fn replacement(&self, keys: &Keys) -> Option<Cmd> {
        let command = || script(keys).arg(&self.look.marker).arg(self.marker.to_string()).take();
        self.changes_marker().then(command)
    }

    /// How far the counter is behind the server's clock, or behind `floor`.
    pub fn counter_lag(&self, floor: u64) -> u64 {
        floor.max(self.look.now * 1000).saturating_sub(self.look.counter)
    }
}

fn script(keys: &Keys) -> Cmd {
    cmd("EVAL")
        .arg(include_str!("marker.lua"))
        .arg(2)
        .arg(keys.marker())
        .arg(keys.records(keys.anchor))
        .take()
}

impl Guard {
    pub fn new(server: Server) -> Self {
        let (next_look, end) = (Instant(0), (0, Instant(0)));
        Self {
            server,
            marker: None,
            has_moved: false,
            next_look,
            adopted: None,
            end,
            identity: None,
        }
    }

    pub fn look_soon(&mut self) {
        self.next_look = Instant(0);
    }

    /// True once in each period.
    pub fn take_turn(&mut self, now: Instant) -> bool {
        let due = self.next_look <= now || self.has_moved;
        if due {
            self.next_look = now + PERIOD;
        }
        due
    }

    /// A refused `INFO` is asked for only once, since each refusal goes in the server's ACL log.
    pub fn tries_info(&self) -> bool {
        self.marker.is_none() || self.identity.is_some()
    }

    pub fn look(&self, keys: &Keys) -> Cmd {
        // Listing a cluster's nodes is costly, and one that keeps answering has not been frozen.
        let Server { anchor, member, .. } = &self.server;
        let is_stale = self.adopted.is_none_or(|at| member.host.now().since(at) > PERIOD * 2);
        let info = if self.tries_info() { "i" } else { "" };
        let cluster = if anchor.is_some() && is_stale { "c" } else { "" };
        script(keys).arg([info, cluster].concat()).take()
    }

    pub fn judge(&self, reply: Value) -> Result<Verdict> {
        let Server { address, member, memory, anchor, epoch, .. } = &self.server;
        let (server, look) = (&self.server, Look::new(reply));
        let look = look.ok_or_else(|| errors::garbled(server))?;
        if look.field("dlock_frozen").is_some() {
            return Err(errors::lost(server, "it has not heard from its cluster for 5 s"));
        }
        if let Some(policy) = look.eviction()
            && (policy.starts_with("allkeys") || !address.scripts)
            && !address.allow_eviction
        {
            return Err(Error::unsupported(format!(
                "{server} has the maxmemory-policy {policy}, which can evict a lock that is held; \
                 change it, or accept that with allow_eviction=true"
            )));
        }
        let found = match Marker::parse(&look.marker) {
            _ if self.has_moved => self.marker.clone(),
            None if !look.marker.is_empty() => {
                let format = look.marker.split(' ').next().filter(|format| format.len() < 4);
                return Err(Error::unsupported(format!(
                    "{server} has a dlock marker of format {}, which this version cannot read",
                    format.unwrap_or("unknown").escape_debug()
                )));
            }
            found => found,
        };
        let terms = Terms {
            ttl: member.ttl,
            length: address.holdoff,
            in_cluster: anchor.is_some(),
            epoch: *epoch,
        };
        let verdict = lock(memory).judge(&look, found, terms, member.host.now());
        Ok(Verdict { look, marker: verdict.marker, until: verdict.until })
    }

    /// Whether the server has been granting, or soon would, when it should not.
    pub fn is_surprise(&self, verdict: &Verdict) -> bool {
        verdict.until > verdict.look.now.max(self.end.0)
    }

    pub fn adopt(&mut self, Verdict { look, marker, until }: Verdict) {
        let (server, now) = (&self.server, self.server.member.host.now());
        lock(&server.memory).note(&marker, now);
        if until > look.now {
            let left = Duration::from_millis(until - look.now + 1);
            if self.marker.is_none() {
                tracing::warn!("{}", errors::held_off(server, left));
            }
            self.end = (until, now + left);
        }
        (self.identity, self.marker) = (look.field("run_id"), Some(marker));
        (self.next_look, self.adopted, self.has_moved) = (now + PERIOD, Some(now), false);
    }

    /// The end of the hold-off on the server's clock, unless it is surely over.
    pub fn held_until(&self, now: Instant) -> Option<u64> {
        (now < self.end.1).then_some(self.end.0)
    }

    /// A number for the server, or zero, and the ms by which the guarantees let clocks differ.
    pub fn node(&self) -> (u32, u64) {
        let number = |run: &String| u32::from_str_radix(run.get(..8)?, 16).ok();
        let longest = self.marker.as_ref().map_or(0, |marker| marker.longest);
        let hold_off = self.server.address.holdoff.map_or(longest, |it| it.as_millis() as u64);
        (self.identity.as_ref().and_then(number).unwrap_or(0), hold_off)
    }

    pub fn left(&self, now: Instant) -> Duration {
        self.end.1.since(now)
    }

    /// A server that has only just been started is not yet ready. One that has failed over is.
    pub fn ready_at(&self) -> Instant {
        if self.marker.as_ref().is_some_and(|marker| marker.is_young) {
            self.end.1
        } else {
            Instant(0)
        }
    }
}
