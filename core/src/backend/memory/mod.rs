//! `memory:`, a store inside one process, for tests. `memory:NAME` is a separate one.

mod cells;
mod table;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};

use url::Url;

pub(crate) use self::table::Table;
use super::{Event, Link, Member, Op, Store};
use crate::config::{decode, has_login};
use crate::host::BoxFuture;
use crate::host::fork::PerProcess;
use crate::{Error, Result, lock};

static SPACES: PerProcess<Mutex<HashMap<String, Arc<Mutex<Space>>>>> = PerProcess::new();

#[derive(Default)]
struct Space {
    table: Table,
    inboxes: HashMap<u128, Inbox>,
}

#[derive(Default)]
struct Inbox {
    events: Vec<Event>,
    waker: Option<Waker>,
}

pub(super) struct Memory {
    name: String,
}

impl Memory {
    pub fn new(url: &Url) -> Result<Self> {
        if has_login(url) {
            return Err(Error::invalid("a memory: address takes no user or password"));
        }
        let name = format!("{}{}", url.authority(), url.path());
        Ok(Self { name: decode("name", name.trim_matches('/'))? })
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "memory:{}", self.name.escape_debug())
    }
}

impl Store for Memory {
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>> {
        let space = Arc::clone(lock(&SPACES.get()).entry(self.name.clone()).or_default());
        Box::pin(async move { Ok(Box::new(MemoryLink { space, member, batch: Vec::new() }) as _) })
    }
}

struct MemoryLink {
    space: Arc<Mutex<Space>>,
    member: Arc<Member>,
    batch: Vec<Op>,
}

impl Link for MemoryLink {
    fn room(&self) -> usize {
        256
    }

    fn send(&mut self, mut batch: Vec<Op>) {
        self.batch.append(&mut batch);
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        let (mut pushes, mut wakers) = (Vec::new(), Vec::new());
        let mut space = lock(&self.space);
        let now = self.member.host.now();
        for op in self.batch.drain(..) {
            let reply = space.table.apply(&self.member, &op, now, &mut pushes);
            events.push(Event::Reply(op, reply));
        }
        for (member, push) in pushes {
            if let Some(inbox) = space.inboxes.get_mut(&member) {
                inbox.events.push(push);
                wakers.extend(inbox.waker.take().filter(|_| member != self.member.id));
            }
        }
        let inbox = space.inboxes.entry(self.member.id).or_default();
        events.append(&mut inbox.events);
        inbox.waker = Some(cx.waker().clone());
        drop(space);
        wakers.into_iter().for_each(Waker::wake);
        Ok(())
    }
}

impl Drop for MemoryLink {
    fn drop(&mut self) {
        lock(&self.space).inboxes.remove(&self.member.id);
    }
}
