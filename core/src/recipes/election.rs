//! An election: the leader is whoever holds the lock, and its value is that lease's label.

use std::sync::Arc;
use std::time::Duration;

use crate::acquire::Target;
use crate::backend::{Answer, Ask, Question};
use crate::request::{MAX_LABEL, Request, check_name, check_text};
use crate::{Acquire, AcquireOptions, Client, Error, Lease, Result, Task};

/// Chooses one leader at a time, in the order in which they campaigned.
#[derive(Clone, Debug)]
pub struct Election {
    client: Client,
    name: Arc<str>,
}

/// Who leads, as the store has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leader {
    /// What it campaigned with.
    pub value: String,
    /// Its lease's token, which is above every earlier leader's.
    pub token: u64,
}

impl Client {
    /// The election on the lock `name`.
    pub fn election(&self, name: impl AsRef<str>) -> Election {
        Election { client: self.clone(), name: name.as_ref().into() }
    }
}

impl Election {
    /// Waits to lead. `value`, of up to 256 bytes, is what observers see, and takes the
    /// place of any label. Release the lease to resign.
    pub fn campaign(&self, value: impl Into<String>) -> Acquire<Lease> {
        Acquire::waiting(&self.client, Target::Campaign(Arc::clone(&self.name), value.into()))
    }

    /// Reads who leads. One that has died is reported until its lease lapses.
    pub fn leader(&self) -> Task<Option<Leader>> {
        Task::new(&self.client, |session| {
            let (name, ask) = (self.checked_name()?, Question::new(Ask::Holder { watch: false }));
            Ok(async move { session.ask(&name, ask).await.map(leader) })
        })
    }

    /// Waits until the leader's token is not `token`, where zero stands for no leader. Short terms
    /// may be missed.
    pub fn changed(&self, token: u64, timeout: Option<Duration>) -> Task<Option<Leader>> {
        Task::new(&self.client, |session| {
            let name = self.checked_name()?;
            Ok(async move {
                let judge = |answer| {
                    let leader = leader(answer);
                    let is_new = leader.as_ref().map_or(0, |leader| leader.token) != token;
                    let same = || Error::timeout(format!("the leader of {name:?} has not changed"));
                    Ok(is_new.then_some(leader).ok_or_else(same))
                };
                session.watch(&name, || Ask::Holder { watch: true }, timeout, judge).await
            })
        })
    }

    fn checked_name(&self) -> Result<Arc<str>> {
        check_name("the lock name", &self.name).map(|()| Arc::clone(&self.name))
    }
}

pub(crate) fn request(name: Arc<str>, value: String, options: AcquireOptions) -> Result<Request> {
    check_text("the value", &value, MAX_LABEL)?;
    if options.shared || options.limit.is_some() {
        return Err(Error::invalid("a campaign takes neither shared nor limit"));
    }
    Request::new(name, AcquireOptions { label: Some(value), ..options })
}

fn leader(answer: Answer) -> Option<Leader> {
    let Answer::Holder { lease, .. } = answer else { unreachable!("the holder was asked for") };
    lease.map(|(token, label)| Leader { value: label.as_deref().unwrap_or("").into(), token })
}
