//! Decides whether a server may have lost locks, and until when it must then grant nothing.
//!
//! A permanent marker names the server's incarnation. Every client reads it when it connects and
//! now and then after that, and works out the same end from it. Times are the server's, in ms.

use std::fmt;
use std::time::Duration;

use redis::Value;

use super::values;
use crate::host::Instant;

const FORMAT: &str = "1";
/// Stands for an id that `INFO` does not show.
const NONE: &str = "-";
/// A primary that is cut off can take writes until half a `cluster-node-timeout` after the others
/// have given it up. This is half the default.
const CLUSTER_LAG: u64 = 7500;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Marker {
    /// `run_id`, which changes at a restart and differs between servers.
    run: String,
    /// `master_replid2`, which changes at each promotion. Unlike `master_replid` it does not when
    /// a first replica attaches.
    promotion: String,
    /// Sentinel's `config-epoch`. It may name a server that was never demoted, and so shows no
    /// promotion.
    epoch: u64,
    /// When a client first saw this incarnation.
    noticed: u64,
    /// No earlier incarnation granted or renewed after this.
    since: u64,
    until: u64,
    /// The longest `ttl` in use, and when a client with it was last here.
    pub longest: u64,
    longest_at: u64,
    /// The only sign of a loss is that the server had no marker and had not run for long.
    pub is_young: bool,
}

impl Marker {
    /// `None` for anything but a marker of this format.
    pub fn parse(text: &str) -> Option<Self> {
        let [FORMAT, run, promotion, numbers @ ..] = &text.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        // These bounds keep the sums in `judge` from overflowing, and its marker readable.
        let number = |text: &&str| text.parse().ok().filter(|number| *number < 1 << 53);
        let numbers: Vec<u64> = numbers.iter().map(number).collect::<Option<_>>()?;
        let [epoch, noticed, since, until, longest, longest_at, young] = numbers.try_into().ok()?;
        u32::try_from(longest).ok()?;
        let (run, promotion) = ((*run).to_owned(), (*promotion).to_owned());
        Some(Self {
            run,
            promotion,
            epoch,
            noticed,
            since,
            until,
            longest,
            longest_at,
            is_young: young == 1,
        })
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, promotion, epoch, noticed, since, until, longest, longest_at, .. } = self;
        write!(f, "{FORMAT} {run} {promotion} {epoch} {noticed} {since} {until}")?;
        write!(f, " {longest} {longest_at} {}", u8::from(self.is_young))
    }
}

/// One reading of a server.
pub(super) struct Look {
    /// As it is stored; empty if there is none.
    pub marker: String,
    pub now: u64,
    pub info: String,
    /// The last token that the server knows of.
    pub counter: u64,
}

impl Look {
    /// Reads the marker, `TIME`, `INFO` and the counter.
    pub fn new(reply: Value) -> Option<Self> {
        let [marker, time, info, counter] = reply.as_sequence()? else { return None };
        Some(Self {
            marker: values::text(marker)?.to_owned(),
            now: values::time(time)?,
            info: values::text(info)?.to_owned(),
            counter: if matches!(counter, Value::Nil) { 0 } else { values::number(counter)? },
        })
    }

    /// One word, since a space in a marker would make it unreadable for every client.
    pub fn field(&self, name: &str) -> Option<String> {
        values::field(&self.info, name)?.split(' ').next().map(Into::into)
    }

    /// The policy by which the server evicts, if it has a limit to evict at.
    pub fn eviction(&self) -> Option<String> {
        let limited = self.field("maxmemory").is_some_and(|limit| limit != "0");
        self.field("maxmemory_policy").filter(|policy| limited && policy != "noeviction")
    }
}

/// What a client remembers of a server from earlier connections.
#[derive(Default)]
pub(super) struct Memory {
    /// The marker's `noticed`, and when it was last read.
    contact: Option<(u64, Instant)>,
    /// The longest `ttl` that was in use then.
    longest: u64,
    pub highest_token: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub ttl: Duration,
    /// The `holdoff` option.
    pub length: Option<Duration>,
    /// A marker moves between a cluster's nodes with its slot, so it proves no switch of servers.
    pub in_cluster: bool,
    pub epoch: u64,
}

pub(super) struct Verdict {
    pub marker: Marker,
    /// When this client's hold-off ends.
    pub until: u64,
}

impl Memory {
    pub fn note(&mut self, marker: &Marker, now: Instant) {
        (self.contact, self.longest) = (Some((marker.noticed, now)), marker.longest);
    }

    /// The marker that the server should have, given the one that it has.
    pub fn judge(&self, look: &Look, found: Option<Marker>, terms: Terms, at: Instant) -> Verdict {
        let (now, ttl) = (look.now, terms.ttl.as_millis() as u64);
        let run = look.field("run_id");
        let promotion = look.field("master_replid2").filter(|id| id.bytes().any(|it| it != b'0'));
        // Uptime is a difference of whole seconds, so the start may be a second later than it says.
        let uptime = look.field("uptime_in_seconds").and_then(|it| it.parse::<u64>().ok());
        let started = uptime.map(|uptime| now.min((now / 1000 + 1).saturating_sub(uptime) * 1000));

        let is_same = |marker: &Marker| {
            run.as_ref().is_none_or(|run| *run == marker.run || marker.run == NONE)
                && promotion.as_ref().is_none_or(|id| *id == marker.promotion)
        };
        let is_renamed = terms.epoch > found.as_ref().map_or(0, |marker| marker.epoch);
        let is_promoted = promotion.is_some() || is_renamed;
        let mut marker = match found {
            Some(marker) if is_same(&marker) && !is_renamed => marker,
            earlier => Marker {
                run: NONE.into(),
                promotion: promotion.clone().unwrap_or(NONE.into()),
                epoch: terms.epoch,
                noticed: now,
                since: if is_promoted { now } else { started.unwrap_or(0) },
                until: 0,
                is_young: earlier.is_none() && !is_promoted,
                longest: earlier.map_or(0, |earlier| earlier.longest),
                longest_at: now,
            },
        };
        marker.run = run.clone().unwrap_or(marker.run);

        let replaced = self.contact.filter(|(noticed, _)| *noticed != marker.noticed);
        let has_fallen = run.is_none() && look.counter < self.highest_token;
        if let Some((_, contact)) = replaced {
            // A server that started after our last contact has had every lock since its start.
            let contact = now.saturating_sub(at.since(contact).as_millis() as u64);
            if started.is_none_or(|started| started < contact && !terms.in_cluster) {
                marker.since = marker.since.max(marker.noticed);
            }
        } else if has_fallen {
            marker.since = now;
        }

        // A newcomer's longer ttl is no reason to stop a server that has been granting again.
        if marker.until == 0 || now < marker.until || replaced.is_some() || has_fallen {
            let remembered = if replaced.is_some() { self.longest } else { 0 };
            let lag = if terms.in_cluster && marker.promotion != NONE { CLUSTER_LAG } else { 0 };
            let longest = marker.longest.max(ttl).max(remembered);
            marker.until = marker.until.max(marker.since + lag + longest);
        }
        let unused_for = now.saturating_sub(marker.longest_at);
        if ttl > marker.longest
            || unused_for > marker.longest * if ttl == marker.longest { 1 } else { 3 }
        {
            (marker.longest, marker.longest_at) = (ttl, now);
        }
        // A clock that has been set back must not stretch the hold-off.
        if marker.since > now {
            (marker.since, marker.until) = (now, now + marker.longest);
        }
        let until = terms.length.map_or(marker.until, |it| marker.since + it.as_millis() as u64);
        Verdict { until: if terms.length == Some(Duration::ZERO) { 0 } else { until }, marker }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: u64 = 3_600_000;
    const NOW: u64 = 500_000 * HOUR;

    /// A client that connects `after` ms past `NOW`. Returns the ms of hold-off left.
    fn connect(memory: &mut Memory, marker: &mut String, info: &str, ttl: u64, after: u64) -> u64 {
        let info = info.replace(' ', "\r\n");
        let look = Look { marker: marker.clone(), now: NOW + after, info, counter: 100 };
        let terms =
            Terms { ttl: Duration::from_secs(ttl), length: None, in_cluster: false, epoch: 0 };
        let at = Instant(after * 1_000_000);
        let verdict = memory.judge(&look, Marker::parse(marker), terms, at);
        memory.note(&verdict.marker, at);
        *marker = verdict.marker.to_string();
        verdict.until.saturating_sub(look.now)
    }

    fn newcomer(marker: &mut String, info: &str, ttl: u64, after: u64) -> u64 {
        connect(&mut Memory::default(), marker, info, ttl, after)
    }

    const OLD: &str = "run_id:a uptime_in_seconds:9999 master_replid2:000";

    #[test]
    fn a_server_without_a_marker_is_held_off_only_while_young_or_if_promoted() {
        let first = |info| newcomer(&mut String::new(), info, 10, 0);
        assert_eq!(first(OLD), 0);
        assert_eq!(first("run_id:a uptime_in_seconds:4"), 7000);
        assert_eq!(first("run_id:a uptime_in_seconds:9999 master_replid2:x"), 10_000);
        assert_eq!(first(""), 0);

        let marker = &mut String::new();
        assert_eq!(newcomer(marker, "run_id:a uptime_in_seconds:60", 10, 0), 0);
        assert_eq!(newcomer(marker, "run_id:a uptime_in_seconds:60", 300, 1), 0);
    }

    #[test]
    fn each_promotion_holds_off_once_for_the_longest_ttl_in_use() {
        let marker = &mut String::new();
        newcomer(marker, OLD, 60, 0);
        let promoted = "run_id:a uptime_in_seconds:9999 master_replid2:x";
        assert_eq!(newcomer(marker, promoted, 10, 1000), 60_000);
        assert_eq!(newcomer(marker, promoted, 10, 21_000), 40_000);
        assert_eq!(newcomer(marker, promoted, 10, HOUR), 0);
        // The last replica has left, and the server has forgotten that it was promoted.
        assert_eq!(newcomer(marker, OLD, 10, HOUR + 1), 0);
        assert_eq!(newcomer(marker, &promoted.replace(":x", ":y"), 10, HOUR + 2), 10_000);
    }

    #[test]
    fn a_restart_long_ago_costs_nothing_but_a_switch_of_servers_does() {
        for (uptime, left) in [(60, 0), (9999, 10_000)] {
            let memory = &mut Memory::default();
            connect(memory, &mut String::new(), OLD, 10, 0);
            let other = format!("run_id:b uptime_in_seconds:{uptime}");
            assert_eq!(connect(memory, &mut String::new(), &other, 10, HOUR), left);
        }
    }

    #[test]
    fn an_earlier_client_remembers_the_longest_ttl_for_an_empty_server() {
        let (memory, marker) = (&mut Memory::default(), &mut String::new());
        newcomer(marker, OLD, 60, 0);
        connect(memory, marker, OLD, 10, 0);
        let restarted = "run_id:b uptime_in_seconds:0";
        assert_eq!(connect(memory, &mut String::new(), restarted, 10, 1000), 60_000);
    }

    #[test]
    fn without_info_a_lost_marker_or_a_fallen_counter_is_the_sign() {
        let (memory, marker) = (&mut Memory::default(), &mut String::new());
        assert_eq!(connect(memory, marker, "", 10, 0), 0);
        assert_eq!(connect(memory, marker, "", 10, 1), 0);
        memory.highest_token = 101;
        assert_eq!(connect(memory, marker, "", 10, 2), 10_000);
        memory.highest_token = 0;
        assert_eq!(connect(memory, &mut String::new(), "", 10, HOUR), 10_000);
    }
}
