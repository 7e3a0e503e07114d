//! Sentinel: the primary is the server that a majority of all known Sentinels name.
//!
//! A primary that has been cut off goes on taking writes. So a reply promises nothing later than
//! the last time that a majority named it, and no client uses a new one before a majority has.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use redis::{Value, cmd};

use super::address::Topology;
use super::values::{number, text};
use super::wire::Wire;
use super::{Redis, Server, errors};
use crate::backend::{Event, Link, Member, Op};
use crate::engine::Timing;
use crate::host::{BoxFuture, Endpoint, Instant, within};
use crate::{Error, Result, lock};

pub(super) async fn connect(store: Redis, member: Arc<Member>) -> Result<Box<dyn Link>> {
    let mut council = Council::new(store.clone(), Arc::clone(&member));
    let (primary, mut vouched) = poll_fn(|cx| {
        council.poll(cx);
        council
            .majority()
            .map(Ok)
            .or_else(|| council.refusal().map(Err))
            .map_or(Poll::Pending, Poll::Ready)
    })
    .await?;
    let link = {
        let mut opening = pin!(store.connect_to(&member, primary.0.clone(), primary.1));
        poll_fn(|cx| {
            council.confirm(cx, &primary, &mut vouched)?;
            opening.as_mut().poll(cx)
        })
        .await?
    };
    let link = link.ok_or_else(|| Error::invalid(format!("{store} is a node of a cluster")))?;
    Ok(Box::new(SentinelLink { link, council, primary, vouched }))
}

/// A server, and the `config-epoch` in which it is the primary.
type Primary = (Endpoint, u64);

struct SentinelLink {
    link: Box<dyn Link>,
    council: Council,
    primary: Primary,
    vouched: Instant,
}

impl Link for SentinelLink {
    fn room(&self) -> usize {
        self.link.room()
    }

    fn ready_at(&self) -> Instant {
        self.link.ready_at()
    }

    fn is_one_step(&self) -> bool {
        self.link.is_one_step()
    }

    fn send(&mut self, batch: Vec<Op>) {
        self.link.send(batch);
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        self.council.confirm(cx, &self.primary, &mut self.vouched)?;
        let (before, outcome) = (events.len(), self.link.poll(cx, events));
        for event in &mut events[before..] {
            if let Event::Reply(op, _) = event {
                op.sent = op.sent.min(self.vouched);
            }
        }
        outcome
    }
}

/// The Sentinels, each of which is asked again and again.
struct Council {
    store: Redis,
    member: Arc<Member>,
    /// Each with the fault of its last question, if that has ended.
    seats: HashMap<Endpoint, Option<Result<()>>>,
    questions: FuturesUnordered<Question>,
    /// By Sentinel id: the primary that it named, and when it was asked.
    votes: HashMap<String, (Primary, Instant)>,
    /// The most Sentinels that anybody has known of.
    size: usize,
}

type Question = BoxFuture<(Endpoint, Result<(Wire, Answer)>)>;

pub(super) struct Answer {
    id: String,
    primary: Primary,
    asked: Instant,
    others: Vec<Endpoint>,
}

impl Council {
    fn new(store: Redis, member: Arc<Member>) -> Self {
        let (seeds, size) = (store.seeds(), store.address.hosts.len());
        let (seats, questions, votes) = Default::default();
        let mut council = Self { store, member, seats, questions, votes, size };
        seeds.into_iter().for_each(|seed| council.seat(seed));
        council
    }

    fn seat(&mut self, endpoint: Endpoint) {
        if !self.seats.contains_key(&endpoint) {
            self.seats.insert(endpoint.clone(), None);
            self.ask(endpoint, None, Duration::ZERO);
        }
    }

    fn ask(&mut self, endpoint: Endpoint, wire: Option<Wire>, after: Duration) {
        let server = self.store.server(&self.member, endpoint, 0);
        self.questions.push(Box::pin(async move {
            let Member { host, ttl, .. } = &*server.member;
            if !after.is_zero() {
                host.sleep_until(host.now() + after).await;
            }
            let mut patience = (*ttl / 5).max(Duration::from_millis(200));
            if after.is_zero() {
                // The first question waits for a connection too, and the link may be a slow one.
                patience = patience.max(Timing::of(&server.member).patience / 2);
            }
            let answer = within(&**host, patience, question(&server, wire)).await;
            let silent = || Err(errors::lost(&server, format!("no answer for {patience:.1?}")));
            (server.endpoint.clone(), answer.unwrap_or_else(silent))
        }));
    }

    /// True if there is a new vote.
    fn poll(&mut self, cx: &mut Context<'_>) -> bool {
        let (period, mut news) = ((self.member.ttl / 10).min(Duration::from_secs(1)), false);
        while let Poll::Ready(Some((endpoint, outcome))) = self.questions.poll_next_unpin(cx) {
            self.seats
                .insert(endpoint.clone(), Some(outcome.as_ref().map(drop).map_err(Error::clone)));
            let Ok((wire, answer)) = outcome else {
                // One that was discovered is seated again for as long as the others list it.
                if self.store.address.hosts.contains(&endpoint) {
                    self.ask(endpoint, None, period / 4);
                } else {
                    self.seats.remove(&endpoint);
                }
                continue;
            };
            self.ask(endpoint, Some(wire), period);
            self.size = self.size.max(answer.others.len() + 1);
            // An address that lists them all is used as it is, since it may be the only way in.
            if self.store.address.hosts.len() < self.size {
                answer.others.into_iter().for_each(|other| self.seat(other));
                *lock(&self.store.discovered) = self.seats.keys().cloned().collect();
            }
            self.votes.insert(answer.id, (answer.primary, answer.asked));
            news = true;
        }
        news
    }

    /// Moves `vouched` on to when a majority last named `primary`, which must be recent.
    fn confirm(
        &mut self,
        cx: &mut Context<'_>,
        primary: &Primary,
        vouched: &mut Instant,
    ) -> Result<()> {
        if self.poll(cx)
            && let Some((named, at)) = self.majority()
        {
            if named != *primary {
                return Err(errors::lost(&self.store, format!("it has moved to {}", named.0)));
            }
            *vouched = at.max(*vouched);
        }
        if self.member.host.now().since(*vouched) > self.member.ttl / 2 {
            return Err(errors::lost(&self.store, "no majority of its Sentinels names it"));
        }
        Ok(())
    }

    /// The primary, and the last time at which a majority is known to have named it.
    fn majority(&self) -> Option<(Primary, Instant)> {
        self.votes.values().find_map(|(primary, _)| {
            let agreeing = self.votes.values().filter(|(named, _)| named == primary);
            let mut times: Vec<_> = agreeing.map(|(_, asked)| asked.0).collect();
            times.sort_unstable();
            Some((primary.clone(), Instant(*times.iter().nth_back(self.size / 2)?)))
        })
    }

    /// Why there is no majority, once every Sentinel has been asked.
    fn refusal(&self) -> Option<Error> {
        let outcomes: Vec<_> = self.seats.values().map(Option::as_ref).collect::<Option<_>>()?;
        let faults: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
        let causes: String = faults.iter().map(|fault| format!("; {fault}")).collect();
        let (store, size) = (&self.store, self.size);
        let split = || {
            Error::unavailable(format!(
                "no majority of {size} Sentinels names a primary for {store}{causes}"
            ))
        };
        Some(faults.into_iter().find(|fault| !fault.is_transient()).cloned().unwrap_or_else(split))
    }
}

async fn question(server: &Server, wire: Option<Wire>) -> Result<(Wire, Answer)> {
    let Topology::Sentinel(sentinels) = &server.address.topology else {
        unreachable!("only they are asked")
    };
    let mut wire = match wire {
        Some(wire) => wire,
        None => server.log_in(&sentinels.login).await?,
    };
    let (service, asked) = (&sentinels.service, server.member.host.now());
    let commands = [
        &["MYID"][..],
        &["GET-MASTER-ADDR-BY-NAME", service],
        &["MASTER", service],
        &["SENTINELS", service],
    ]
    .map(|words| cmd("SENTINEL").arg(words).take());
    let replies = wire.ask_all(&commands).await.map_err(|cause| server.unreachable(cause))?;
    match &replies[..] {
        [Value::ServerError(said), ..] if said.code() == "ERR" => {
            return Err(Error::invalid(format!(
                "{server} is not a Sentinel of version 6.2 or later"
            )));
        }
        [Value::ServerError(said), ..] if said.code() == "NOAUTH" => {
            let message = format!("the Sentinel at {} needs sentinel_password", server.endpoint);
            return Err(Error::new(crate::ErrorKind::Denied, message));
        }
        [_, Value::Nil, ..] => {
            return Err(Error::invalid(format!(
                "the Sentinel at {} has no service {service:?}",
                server.endpoint
            )));
        }
        _ => {}
    }
    let replies: Vec<_> =
        replies.into_iter().map(|reply| server.accept(reply)).collect::<Result<_>>()?;
    Ok((wire, read_answer(&replies, asked).ok_or_else(|| errors::garbled(server))?))
}

pub(super) fn read_answer(replies: &[Value], asked: Instant) -> Option<Answer> {
    let place = |host, port| Some(Endpoint::Tcp(text(host)?.to_owned(), number(port)?));
    let [id, primary, state, others] = replies else { return None };
    let [host, port] = primary.as_sequence()? else { return None };
    let others = others.as_sequence()?.iter();
    let others = others.filter_map(|other| place(field(other, "ip")?, field(other, "port")?));
    let epoch = number(field(state, "config-epoch")?).filter(|epoch| *epoch < 1 << 53)?;
    let (id, primary) = (text(id)?.to_owned(), (place(host, port)?, epoch));
    Some(Answer { id, primary, asked, others: others.collect() })
}

fn field<'a>(pairs: &'a Value, name: &str) -> Option<&'a Value> {
    let (pairs, _) = pairs.as_sequence()?.as_chunks();
    pairs.iter().find(|[key, _]| text(key) == Some(name)).map(|[_, value]| value)
}
