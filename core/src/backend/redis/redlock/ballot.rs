//! One question to the nodes, and their answers. Sets of nodes are bit masks.

use std::sync::Arc;

use crate::Error;
use crate::backend::{Blocker, ClaimId, Op, Reply, Verb};
use crate::host::Instant;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Join,
    /// Writes the token to the nodes that hold the claim.
    Confirm,
    Renew,
    Leave,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Won,
    Lost,
    /// Too many nodes have failed to tell.
    Unknown,
}

pub(super) struct Ballot {
    /// The engine's operation, until it is answered.
    pub op: Option<Op>,
    pub claim: ClaimId,
    pub name: Arc<str>,
    pub stage: Stage,
    /// The time in the nodes' operations, which tells this ballot's replies from earlier ones.
    stamp: Instant,
    pub asked: u16,
    open: u16,
    yes: u16,
    no: u16,
    /// In a join, the highest that has been offered.
    pub token: u64,
    pub blocker: Option<Blocker>,
    pub fault: Option<Error>,
}

impl Ballot {
    pub fn new(op: Op, stage: Stage, stamp: Instant, asked: u16, token: u64) -> Self {
        let ((yes, no, blocker, fault), claim, name) =
            (Default::default(), op.claim, Arc::clone(&op.name));
        Self {
            op: Some(op),
            claim,
            name,
            stage,
            stamp,
            asked,
            open: asked,
            yes,
            no,
            token,
            blocker,
            fault,
        }
    }

    /// False if the reply is not to this ballot.
    pub fn vote(&mut self, node: usize, request: &Op, reply: Reply) -> bool {
        let is_ours = matches!(
            (self.stage, &request.verb),
            (Stage::Join, Verb::Join { .. })
                | (Stage::Confirm | Stage::Renew, Verb::Renew)
                | (Stage::Leave, Verb::Leave)
        );
        let bit = self.open & 1 << node;
        if !is_ours || request.sent != self.stamp || bit == 0 {
            return false;
        }
        self.open ^= bit;
        match reply {
            Reply::Granted(token) if self.stage == Stage::Join => {
                (self.yes, self.token) = (self.yes | bit, self.token.max(token));
            }
            // The node granted late, and perhaps after it had given a rival a higher token.
            Reply::Granted(token) if self.stage == Stage::Confirm && token > self.token => {
                self.no |= bit
            }
            Reply::Granted(_) | Reply::Left => self.yes |= bit,
            Reply::Busy(blocker) => (self.no, self.blocker) = (self.no | bit, Some(blocker)),
            Reply::Gone | Reply::Queued { .. } | Reply::Answer(_) => self.no |= bit,
            Reply::Failed(error) => self.fault = Some(error),
        }
        true
    }

    /// `None` while the answers that are still to come can change it.
    pub fn outcome(&self, nodes: usize) -> Option<Outcome> {
        let [yes, no, open] = [self.yes, self.no, self.open].map(|set| set.count_ones() as usize);
        let (majority, is_held) =
            (nodes / 2 + 1, matches!(self.stage, Stage::Renew | Stage::Leave));
        // "Busy" needs the word of a majority, and the nodes still to answer may all fail.
        let needs_more = is_held || self.fault.is_some() || yes + no < majority;
        Some(match () {
            () if yes >= majority => Outcome::Won,
            () if no > nodes - majority => Outcome::Lost,
            () if yes + open >= majority || (open > 0 && needs_more) => return None,
            () if yes + no + open < majority => Outcome::Unknown,
            // A lease's other nodes may be among those that failed.
            () if self.stage == Stage::Renew => Outcome::Unknown,
            () if self.stage == Stage::Leave => Outcome::Won,
            () => Outcome::Lost,
        })
    }

    pub fn was_split(&self) -> bool {
        self.yes != 0
    }

    /// The nodes that said no, once all have answered.
    pub fn refusers(&self) -> Option<u16> {
        (self.open == 0).then_some(self.no)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Mode;

    /// The first outcome of a join, as five nodes answer in turn: yes, no, failed, or not asked.
    fn first_outcome(answers: [usize; 5]) -> Outcome {
        let verb = Verb::Join { mode: Mode::Exclusive, wait: false, label: None };
        let op = Op { claim: 1, name: "job".into(), verb, sent: Instant(0), held: None };
        let asked = (0..5).filter(|node| answers[*node] < 3).map(|node| 1 << node).sum();
        let mut ballot = Ballot::new(op.clone(), Stage::Join, op.sent, asked, 0);
        let replies = [Reply::Granted(1), Reply::Gone, Reply::Failed(Error::unavailable(""))];
        for (node, answer) in answers.into_iter().enumerate() {
            if let (None, Some(reply)) = (ballot.outcome(5), replies.get(answer)) {
                ballot.vote(node, &op, reply.clone());
            }
        }
        ballot.outcome(5).unwrap()
    }

    #[test]
    fn the_order_of_the_answers_does_not_change_the_outcome() {
        for number in 0..4_usize.pow(5) {
            let answers = std::array::from_fn(|node| number >> (2 * node) & 3);
            let count = |kind| answers.iter().filter(|answer| **answer == kind).count();
            let expected = match (count(0), count(1)) {
                (3.., _) => Outcome::Won,
                (yes, no) if yes + no >= 3 => Outcome::Lost,
                _ => Outcome::Unknown,
            };
            assert!(first_outcome(answers) == expected, "{answers:?}");
        }
    }
}
