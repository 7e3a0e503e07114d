//! Questions to the store, and waits for their answers to change.

use std::sync::Arc;

use super::calls::{Outcome, Purpose};
use super::{CallId, Engine};
use crate::backend::{Ask, ClaimId, Op, Question, Reply, Verb};
use crate::host::Instant;
use crate::{Error, Result};

/// A question that has not been answered. It is asked again on each new link.
pub(super) struct Query {
    name: Arc<str>,
    question: Arc<Question>,
    pub call: Option<CallId>,
    was_sent: bool,
}

impl Query {
    pub fn op(&mut self, id: ClaimId, now: Instant) -> Op {
        if std::mem::replace(&mut self.was_sent, true) {
            self.question.doubt();
        }
        let verb = Verb::Ask(Arc::clone(&self.question));
        Op { claim: id, name: Arc::clone(&self.name), verb, sent: now, held: None }
    }
}

impl Engine {
    pub fn ask(&mut self, name: Arc<str>, question: Arc<Question>, now: Instant) -> Result<CallId> {
        self.check_open()?;
        self.check_served(&question.ask)?;
        let call = self.add_call(Purpose::Ask(self.last_claim + 1), now + self.timing.patience);
        self.add_query(name, question, Some(call));
        Ok(call)
    }

    pub(super) fn check_served(&self, ask: &Ask) -> Result<()> {
        self.lacks.reason(ask).map_or(Ok(()), |reason| Err(Error::unsupported(reason)))
    }

    pub(super) fn add_query(
        &mut self,
        name: Arc<str>,
        question: Arc<Question>,
        call: Option<CallId>,
    ) -> ClaimId {
        self.last_claim += 1;
        self.queries.insert(self.last_claim, Query { name, question, call, was_sent: false });
        if self.is_up() {
            self.outbox.push_query(self.last_claim);
        }
        self.last_claim
    }

    /// Has the store run the grant rule, by the downgrade of a claim that cannot exist.
    pub(super) fn settle(&mut self, name: Arc<str>) {
        let id = self.add_query(name, Question::new(Ask::Downgrade(0)), None);
        self.settling.push(id);
    }

    /// Nobody awaits the answer any more. Only a downgrade goes on.
    pub(super) fn drop_query(&mut self, id: ClaimId) {
        match self.queries.get_mut(&id) {
            Some(query) if matches!(query.question.ask, Ask::Downgrade(_)) => query.call = None,
            _ => drop(self.queries.remove(&id)),
        }
    }

    pub(super) fn on_answer(&mut self, id: ClaimId, reply: Reply) {
        let Some(query) = self.queries.remove(&id) else { return };
        self.settling.retain(|other| *other != id);
        self.check_closing();
        if let (Ask::Downgrade(claim), Reply::Failed(error)) = (&query.question.ask, &reply)
            && let Some(claim) = self.claims.get_mut(claim)
        {
            tracing::warn!("the downgrade of {:?} failed: {error}", query.name);
            claim.owes_downgrade = error.is_transient();
        }
        let Some(call) = query.call else { return };
        let outcome = match reply {
            Reply::Answer(answer) => Ok(Outcome::Answer(answer)),
            Reply::Failed(error) => Err(error),
            _ => unreachable!("a question is answered, or fails"),
        };
        self.finish(call, outcome);
    }

    /// Starts a call that ends when `name` may have changed. Since pushes can be lost, that is
    /// after a round at the latest.
    pub fn listen(&mut self, name: Arc<str>, now: Instant) -> Result<CallId> {
        self.check_open()?;
        let call = self.add_call(Purpose::Listen(Arc::clone(&name)), now + self.timing.round);
        self.listeners.insert((name, call));
        Ok(call)
    }

    /// The store's watches may have ended.
    pub(super) fn wake_listeners(&mut self) {
        for call in self.listeners.iter().map(|(_, call)| *call).collect::<Vec<_>>() {
            self.set_due(call, Instant(0));
        }
    }

    pub(super) fn on_changed(&mut self, name: &Arc<str>, now: Instant) {
        let all = (Arc::clone(name), 0)..=(Arc::clone(name), CallId::MAX);
        for call in self.listeners.range(all).map(|(_, call)| *call).collect::<Vec<_>>() {
            self.on_call_due(call, now);
        }
    }
}
