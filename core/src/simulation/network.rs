//! The memory store's table, behind links that delay, reorder, lose and repeat.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};
use std::time::Duration;

use super::cells::Landing;
use super::world::World;
use crate::backend::memory::Table;
use crate::backend::{Answer, Ask, Event, Link, Member, Op, Reply, Store};
use crate::host::{BoxFuture, Instant};
use crate::{Error, Result, lock};

pub struct Network {
    world: Arc<World>,
    faults_end: Instant,
    table: Mutex<Table>,
    pub landings: Mutex<Vec<Landing>>,
    /// Each member's newest link, where its pushes go.
    inboxes: Mutex<HashMap<u128, Arc<Mutex<Inbox>>>>,
}

#[derive(Default)]
struct Inbox {
    events: Vec<Event>,
    waker: Option<Waker>,
    silent: bool,
    broken: bool,
}

impl Network {
    pub fn new(world: &Arc<World>, faults_end: Instant) -> Arc<Self> {
        let (table, landings, inboxes) = Default::default();
        Arc::new(Self { world: Arc::clone(world), faults_end, table, landings, inboxes })
    }

    /// One client's way to the store, with its own outages.
    pub fn route(self: &Arc<Self>) -> Arc<dyn Store> {
        let outage = |_| {
            let start = Instant(self.world.below(self.faults_end.0));
            (start, (start + self.world.span(3000)).min(self.faults_end))
        };
        Arc::new(Route {
            network: Arc::clone(self),
            outages: (0..self.world.below(4)).map(outage).collect(),
        })
    }

    pub fn live_claims(&self) -> usize {
        lock(&self.table).live_claims(self.world.now())
    }

    fn fault(&self, probability: f64) -> bool {
        self.world.now() < self.faults_end && self.world.chance(probability)
    }

    fn delay(&self) -> Duration {
        self.world.span(match () {
            () if self.fault(0.005) => 2500,
            () if self.fault(0.03) => 300,
            () => 3,
        })
    }

    fn deliver(&self, inbox: Arc<Mutex<Inbox>>, events: Vec<Event>) {
        self.world.after(self.delay(), move || {
            let mut inbox = lock(&inbox);
            if !inbox.silent {
                inbox.events.extend(events);
                inbox.waker.take().into_iter().for_each(Waker::wake);
            }
        });
    }

    fn apply(&self, member: &Arc<Member>, batch: Vec<Op>) -> Vec<Event> {
        let (mut table, mut pushes) = (lock(&self.table), Vec::new());
        let mut reply = |op: Op| {
            let reply = table.apply(member, &op, self.world.now(), &mut pushes);
            if let (Some(Ask::Swap { data, .. }), Reply::Answer(Answer::Swapped { stamp, .. })) =
                (op.ask(), &reply)
            {
                let value = data.as_ref().and_then(|data| data.last_chunk().copied());
                lock(&self.landings).push((value, stamp.version));
            }
            Event::Reply(op, reply)
        };
        let replies = batch.into_iter().map(&mut reply).collect();
        for (member, push) in pushes {
            let copies = if self.fault(0.2) { self.world.below(3) } else { 1 };
            for _ in 0..copies {
                self.deliver(Arc::clone(&lock(&self.inboxes)[&member]), vec![push.clone()]);
            }
        }
        replies
    }
}

#[derive(Clone)]
struct Route {
    network: Arc<Network>,
    outages: Vec<(Instant, Instant)>,
}

impl Route {
    fn is_out(&self) -> bool {
        self.outages.iter().any(|(start, end)| (*start..*end).contains(&self.network.world.now()))
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the simulated store")
    }
}

impl Store for Route {
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>> {
        let route = self.clone();
        Box::pin(async move {
            member.host.sleep_until(member.host.now() + route.network.delay()).await;
            if route.is_out() {
                if route.network.world.chance(0.5) {
                    std::future::pending::<()>().await;
                }
                return Err(Error::unavailable("refused"));
            }
            let inbox = Arc::<Mutex<Inbox>>::default();
            lock(&route.network.inboxes).insert(member.id, Arc::clone(&inbox));
            Ok(Box::new(FaultyLink { route, member, inbox, last_landing: Instant(0) }) as _)
        })
    }
}

struct FaultyLink {
    route: Route,
    member: Arc<Member>,
    inbox: Arc<Mutex<Inbox>>,
    last_landing: Instant,
}

impl Link for FaultyLink {
    fn room(&self) -> usize {
        3
    }

    fn send(&mut self, batch: Vec<Op>) {
        let network = &self.route.network;
        let mut inbox = lock(&self.inbox);
        inbox.broken |= network.fault(0.01);
        inbox.silent |= self.route.is_out() || network.fault(0.01);
        // A link that has failed may still have carried the request.
        if (inbox.silent || inbox.broken) && network.world.chance(0.7) {
            return;
        }
        if network.fault(0.03) {
            let (this, member, copy) =
                (Arc::clone(network), Arc::clone(&self.member), batch.clone());
            // The copy never overtakes its original: only a client's retry can repeat a request.
            let original = network.world.span(3);
            network.world.after(original + network.world.span(2500), move || {
                drop(this.apply(&member, copy))
            });
            return self.carry(batch, original);
        }
        let (now, mut delay) = (network.world.now(), network.delay());
        // Reordering is a fault too: a join that lands behind its leave stays for a ttl.
        if now >= network.faults_end {
            delay = delay.max(self.last_landing.since(now) + Duration::from_nanos(1));
            self.last_landing = now + delay;
        }
        self.carry(batch, delay);
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        let mut inbox = lock(&self.inbox);
        events.append(&mut inbox.events);
        inbox.waker = Some(cx.waker().clone());
        if inbox.broken { Err(Error::unavailable("reset")) } else { Ok(()) }
    }
}

impl FaultyLink {
    fn carry(&self, batch: Vec<Op>, delay: Duration) {
        let (network, member, inbox) =
            (Arc::clone(&self.route.network), Arc::clone(&self.member), Arc::clone(&self.inbox));
        self.route
            .network
            .world
            .after(delay, move || network.deliver(inbox, network.apply(&member, batch)));
    }
}
