//! One of several servers behind a link. It connects again by itself, so that it never costs the
//! others their connections.

use std::collections::{HashSet, VecDeque};
use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use super::handshake::{self, Opened};
use super::link::RedisLink;
use super::{Server, errors};
use crate::backend::{Event, Link, Op};
use crate::engine::{Dialer, Timing};
use crate::host::{Alarm, Instant};
use crate::operator::Finding;
use crate::{Error, Result};

/// How long a connection waits for the slowest servers, once it has enough.
const GRACE: Duration = Duration::from_millis(50);

const MOST_BACKLOG: usize = 1 << 16;

pub(super) struct Node {
    pub server: Server,
    dialer: Dialer<Box<RedisLink>>,
    pub link: Option<Box<RedisLink>>,
    /// Why there is no link, once an attempt has ended.
    pub fault: Option<Error>,
    pub backlog: VecDeque<Op>,
    /// How long a reply may take: at the least, and on this link.
    patience: (Duration, Duration),
    /// The last reply, or the first request after a rest.
    heard: Instant,
    alarm: Alarm,
}

/// A node has failed, and these operations may or may not have been carried out.
pub(super) struct Failure {
    pub cause: Error,
    pub ops: Vec<Op>,
}

impl Node {
    pub fn new(server: Server, patience: Duration) -> Self {
        let (dialer, heard) = (dialer(&server), server.member.host.now());
        let (link, fault, backlog, alarm) = Default::default();
        Self { server, dialer, link, fault, backlog, patience: (patience, patience), heard, alarm }
    }

    pub fn move_anchor(&mut self, anchor: Option<u16>) {
        if std::mem::replace(&mut self.server.anchor, anchor) != anchor {
            self.dialer = dialer(&self.server);
            self.link.iter_mut().for_each(|link| link.move_anchor(anchor));
        }
    }

    pub fn finding(&self) -> Finding {
        match (&self.link, &self.fault) {
            (Some(_), _) => Finding::sound("node", format!("{} is up", self.server)),
            (None, fault) => {
                let silent = || format!("{} has not answered", self.server);
                Finding::sound("node", fault.as_ref().map_or_else(silent, Error::to_string))
                    .warning("bring the node back: locks need a majority of them all")
            }
        }
    }

    pub fn is_owed(&self) -> bool {
        !self.backlog.is_empty() || self.link.as_ref().is_some_and(|link| link.is_owed())
    }

    pub fn push(&mut self, op: Op, now: Instant) {
        if !self.is_owed() {
            self.heard = now;
        }
        self.backlog.push_back(op);
    }

    /// Sends a connected node operations in a slot that it is importing.
    pub fn send_asking(&mut self, ops: Vec<Op>, now: Instant) {
        if !self.is_owed() {
            self.heard = now;
        }
        self.link.as_mut().expect("the node is connected").send_asking(ops);
    }

    pub fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Option<Failure> {
        let cause = self.advance(cx, events).err()?;
        self.fault = Some(cause.clone());
        cx.waker().wake_by_ref();
        Some(Failure { cause, ops: self.hang_up() })
    }

    /// Returns the operations that have had no reply.
    pub fn hang_up(&mut self) -> Vec<Op> {
        let mut ops: Vec<_> =
            self.link.take().iter_mut().flat_map(|it| it.take_unanswered()).collect();
        ops.extend(self.backlog.drain(..));
        ops
    }

    fn advance(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        let now = self.server.member.host.now();
        if self.link.is_none()
            && let Poll::Ready(outcome) = self.dialer.poll(cx, now)
        {
            let (link, took) = outcome?;
            (self.link, self.fault, self.heard) = (Some(link), None, now);
            self.patience.1 = self.patience.0.max(took).min(self.server.member.ttl / 2);
        }
        if self.link.is_some() && self.backlog.len() > MOST_BACKLOG {
            return Err(errors::lost(&self.server, "it does not keep up"));
        }
        let before = events.len();
        while let Some(link) = &mut self.link {
            link.poll(cx, events)?;
            // A batch has at most one operation for each claim.
            let (mut claims, room) = (HashSet::with_hasher(rustc_hash::FxBuildHasher), link.room());
            let size =
                self.backlog.iter().take(room).take_while(|op| claims.insert(op.claim)).count();
            if size == 0 {
                break;
            }
            link.send(self.backlog.drain(..size).collect());
        }
        if events.len() > before || self.link.as_ref().is_some_and(|it| !it.bounced.is_empty()) {
            self.heard = now;
            self.dialer.reset();
        }
        let dead_at = if self.is_owed() { self.heard + self.patience.1 } else { Instant::NEVER };
        if dead_at <= now {
            return Err(errors::lost(
                &self.server,
                format!("no answer for {:.1?}", self.patience.1),
            ));
        }
        let dial_at = if self.link.is_none() { self.dialer.next_attempt() } else { Instant::NEVER };
        self.alarm.wake_by(dead_at.min(dial_at), &*self.server.member.host, cx);
        Ok(())
    }
}

fn dialer(server: &Server) -> Dialer<Box<RedisLink>> {
    let (timing, server) = (Timing::of(&server.member), server.clone());
    let connect = move || {
        let (opening, name) = (handshake::connect(server.clone()), server.to_string());
        Box::pin(async move {
            match opening.await? {
                Opened::Link(link) => Ok(link),
                Opened::Cluster => Err(Error::invalid(format!("{name} is a node of a cluster"))),
            }
        }) as _
    };
    Dialer::new(connect, || false, timing, timing.ttl)
}

/// Connects to at least `needed` nodes, and to the others if they are not much slower.
pub(super) async fn gather(nodes: &mut [Node], needed: usize) -> Result<()> {
    let host = std::sync::Arc::clone(&nodes[0].server.member.host);
    let (started, mut grace) = (host.now(), None);
    nodes.iter_mut().for_each(|node| node.dialer.let_overlap(false));
    poll_fn(|cx| {
        nodes.iter_mut().for_each(|node| drop(node.poll(cx, &mut Vec::new())));
        let faults: Vec<_> = nodes.iter().filter_map(|node| node.fault.as_ref()).collect();
        if faults.len() > nodes.len() - needed {
            let causes: Vec<_> = faults.iter().map(ToString::to_string).collect();
            let lasting = faults.iter().find(|fault| !fault.is_transient());
            return Poll::Ready(Err(
                lasting.map_or_else(|| Error::unavailable(causes.join("; ")), |it| (*it).clone())
            ));
        }
        let up = nodes.iter().filter(|node| node.link.is_some()).count();
        if up < needed {
            return Poll::Pending;
        }
        if up + faults.len() == nodes.len() {
            return Poll::Ready(Ok(()));
        }
        let now = host.now();
        grace
            .get_or_insert_with(|| host.sleep_until(now + GRACE.max(now.since(started))))
            .as_mut()
            .poll(cx)
            .map(Ok)
    })
    .await?;
    nodes.iter_mut().for_each(|node| node.dialer.let_overlap(true));
    Ok(())
}
