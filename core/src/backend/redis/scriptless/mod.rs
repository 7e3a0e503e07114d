//! `scripts=off`: exclusive locks from `SET NX PX` and `WATCH`, with no records.
//!
//! A key's value is its claim's id and its holder. The token is drawn in the `SET`'s transaction.

mod session;

use std::collections::VecDeque;
use std::task::{Context, Poll};

use rustc_hash::FxHashSet;

use self::session::Session;
use super::{Server, errors};
use crate::Result;
use crate::backend::{Event, Link, Op};
use crate::host::{BoxFuture, Instant};

const BATCH: usize = 64;

pub(super) async fn connect(server: Server) -> Result<ScriptlessLink> {
    let session = Session::open(server).await?;
    let ready_at = session.guard.ready_at();
    Ok(ScriptlessLink { idle: Some(session), busy: None, backlog: VecDeque::new(), ready_at })
}

/// `WATCH` belongs to the connection, so batches take turns.
pub(super) struct ScriptlessLink {
    idle: Option<Session>,
    busy: Option<BoxFuture<Result<Session>>>,
    backlog: VecDeque<Op>,
    ready_at: Instant,
}

impl Link for ScriptlessLink {
    fn room(&self) -> usize {
        BATCH.saturating_sub(self.backlog.len())
    }

    fn ready_at(&self) -> Instant {
        self.ready_at
    }

    fn send(&mut self, batch: Vec<Op>) {
        self.backlog.extend(batch);
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        loop {
            if let Some(busy) = &mut self.busy {
                let Poll::Ready(session) = busy.as_mut().poll(cx) else { return Ok(()) };
                self.busy = None;
                events.append(&mut self.idle.insert(session?).events);
            }
            let Some(mut session) = self.idle.take_if(|_| !self.backlog.is_empty()) else { break };
            let mut claims = FxHashSet::default();
            let size = self.backlog.iter().take_while(|op| claims.insert(op.claim)).count();
            let batch = self.backlog.drain(..size).collect();
            self.busy = Some(Box::pin(async move { session.serve(batch).await.map(|()| session) }));
        }
        // Nothing is owed, so anything that comes is the connection's end.
        let Some(Session { wire, server, .. }) = &mut self.idle else { return Ok(()) };
        match wire.poll_value(cx) {
            Poll::Pending => Ok(()),
            Poll::Ready(Ok(_)) => Err(errors::garbled(server)),
            Poll::Ready(Err(cause)) => Err(errors::lost(server, cause)),
        }
    }
}
