//! Moves batches and replies between the engine and a link, and keeps one timer for both.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::{Dialer, Engine, Timing};
use crate::backend::{Event, Link, Member, Store};
use crate::host::{BoxFuture, Host, Instant};
use crate::{Error, lock};

/// How many batches one poll sends before it lets other work run.
const BURST: usize = 16;

/// The engine, and what the driver last knew of it: enough to tell when the driver must run.
pub(crate) struct Shared {
    pub engine: Engine,
    alarm: Instant,
    flow: Flow,
    /// The driver has been asked to run, and has not yet.
    called: bool,
    /// An operation that no caller awaits, such as a release, may be stalled in the link.
    midway: bool,
    /// Several callers were woken together, so the first to come back will not be the only one.
    crowded: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    /// No link, and no attempt at one.
    Off,
    Idle,
    /// Replies are owed, but there is room for another batch.
    Busy,
    /// Dialling, or full. The driver runs again when that changes.
    Blocked,
}

/// Why the driver should run.
pub(crate) enum Need {
    /// A batch can go out on a link that has nothing else to do, and nothing else to expect.
    IdleLink,
    Other,
}

impl Shared {
    pub fn new(engine: Engine) -> Self {
        let (called, midway, crowded) = Default::default();
        Self { engine, alarm: Instant::NEVER, flow: Flow::Off, called, midway, crowded }
    }

    /// Whether somebody would notice if the driver were not run for a few milliseconds.
    pub fn is_awaited(&self) -> bool {
        self.midway || self.engine.is_awaited()
    }

    /// Says, once, that the driver has something new to do.
    pub fn take_need(&mut self) -> Option<Need> {
        let engine = &self.engine;
        let need = match self.flow {
            _ if self.called => return None,
            Flow::Idle if engine.has_ops() && !self.crowded => Need::IdleLink,
            Flow::Idle | Flow::Busy if engine.has_ops() => Need::Other,
            Flow::Off if engine.wants_link() => Need::Other,
            _ if engine.next_tick() < self.alarm || engine.is_finished() => Need::Other,
            _ => return None,
        };
        self.called = true;
        Some(need)
    }
}

struct Connection {
    link: Box<dyn Link>,
    /// Operations sent and not yet answered.
    owed: usize,
    /// The last event, or the first send after a rest.
    heard: Instant,
    silence: Duration,
}

impl Connection {
    fn dead_at(&self) -> Instant {
        let is_timed = self.owed > 0 && !self.link.times_replies();
        if is_timed { self.heard + self.silence } else { Instant::NEVER }
    }
}

pub(crate) struct Driver {
    host: Arc<dyn Host>,
    timing: Timing,
    dialer: Dialer<Box<dyn Link>>,
    dialing: bool,
    connection: Option<Connection>,
    events: Vec<Event>,
    alarm: Option<(Instant, BoxFuture<()>)>,
}

impl Driver {
    pub fn new(store: Arc<dyn Store>, member: Arc<Member>, timing: Timing) -> Self {
        let host = Arc::clone(&member.host);
        let asked = Arc::clone(&store);
        let connect = move || store.connect(Arc::clone(&member));
        let dialer = Dialer::new(connect, move || asked.attempts_collide(), timing, Duration::ZERO);
        Self {
            host,
            timing,
            dialer,
            dialing: false,
            connection: None,
            events: Vec::new(),
            alarm: None,
        }
    }

    /// Does all that can be done now. Ready once the engine has finished.
    pub fn poll(&mut self, shared: &Mutex<Shared>, cx: &mut Context<'_>) -> Poll<()> {
        for _ in 0..BURST {
            match self.step(shared, cx) {
                Step::Again => {}
                Step::Rest => return Poll::Pending,
                Step::Finished => {
                    self.shut_down();
                    return Poll::Ready(());
                }
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    pub fn shut_down(&mut self) {
        (self.connection, self.alarm, self.dialing) = (None, None, false);
        self.dialer.hang_up();
    }

    /// I/O happens outside the engine's lock, so that callers never wait for a system call.
    fn step(&mut self, shared: &Mutex<Shared>, cx: &mut Context<'_>) -> Step {
        let news = self.listen(cx);
        if self.alarm.as_mut().is_some_and(|(_, alarm)| alarm.as_mut().poll(cx).is_ready()) {
            self.alarm = None;
        }

        let mut shared = lock(shared);
        let now = self.host.now();
        let again = self.report(&mut shared.engine, news, now);
        let engine = &mut shared.engine;
        engine.tick(now);
        let room = self.connection.as_ref().map_or(0, |connection| connection.link.room());
        let batch = engine.take_batch(room, now);
        let was_dialing =
            std::mem::replace(&mut self.dialing, self.connection.is_none() && engine.wants_link());
        let (finished, wakers) = (engine.is_finished(), std::mem::take(&mut engine.wakers));

        if let Some(connection) = &mut self.connection {
            if connection.owed == 0 {
                connection.heard = now;
            }
            connection.owed += batch.len();
        }
        let armed = self.alarm.as_ref().map_or(Instant::NEVER, |(at, _)| *at);
        let wanted = engine.next_tick().min(self.next_deadline());
        let again = again || !batch.is_empty() || wanted < armed || (self.dialing && !was_dialing);
        // While another step is certain, nobody need ask for one.
        (shared.alarm, shared.flow, shared.called) = (wanted.min(armed), self.flow(room), again);
        shared.midway = (self.connection.as_ref())
            .is_some_and(|connection| connection.owed > 0 && !connection.link.is_one_step());
        let several = wakers.iter().any(|waker| !waker.will_wake(&wakers[0]));
        shared.crowded = several || (shared.crowded && batch.is_empty());
        drop(shared);

        wakers.into_iter().for_each(Waker::wake);
        if let Some(connection) = self.connection.as_mut().filter(|_| !batch.is_empty()) {
            connection.link.send(batch);
        }
        if was_dialing && !self.dialing {
            self.dialer.hang_up();
        }
        // An alarm that has become too early is left alone: one idle step costs less than a reset.
        if wanted < armed {
            self.alarm = Some((wanted, self.host.sleep_until(wanted)));
        }
        match (finished, again) {
            (true, _) => Step::Finished,
            (_, true) => Step::Again,
            _ => Step::Rest,
        }
    }

    fn listen(&mut self, cx: &mut Context<'_>) -> News {
        if let Some(connection) = &mut self.connection {
            return connection
                .link
                .poll(cx, &mut self.events)
                .map_or_else(News::Broken, |()| News::None);
        }
        if !self.dialing {
            return News::None;
        }
        let now = self.host.now();
        match self.dialer.poll(cx, now) {
            Poll::Pending => News::None,
            Poll::Ready(Err(cause)) => News::Refused(cause),
            Poll::Ready(Ok((link, took))) => {
                self.timing = link.ttl().map_or(self.timing, |ttl| self.timing.with_ttl(ttl));
                // On a slow link, the set-up shows how long a reply may take.
                let silence = self.timing.silence.max(took).min(self.timing.ttl);
                let ready_at = link.ready_at();
                self.connection = Some(Connection { link, owed: 0, heard: now, silence });
                News::Connected(ready_at)
            }
        }
    }

    /// Tells the engine what `listen` heard. True if the link has come or gone.
    fn report(&mut self, engine: &mut Engine, mut news: News, now: Instant) -> bool {
        if let Some(connection) = &mut self.connection {
            if !self.events.is_empty() {
                connection.heard = now;
            }
            if self.events.iter().any(|event| !matches!(event, Event::Progress)) {
                self.dialer.reset();
            }
            for event in self.events.drain(..) {
                connection.owed -= usize::from(matches!(event, Event::Reply(..)));
                engine.on_event(event, now);
            }
            if connection.dead_at() <= now {
                let (store, silence) = (&engine.store, connection.silence);
                news = News::Broken(Error::unavailable(format!(
                    "{store} did not answer for {silence:.1?}"
                )));
            }
        }
        match news {
            News::None => return false,
            News::Connected(ready_at) => {
                engine.timing = self.timing;
                engine.on_connected(ready_at);
            }
            News::Refused(cause) => engine.on_connect_failed(cause, now),
            News::Broken(cause) => {
                self.connection = None;
                engine.on_disconnected(cause);
            }
        }
        true
    }

    fn next_deadline(&self) -> Instant {
        match &self.connection {
            Some(connection) => connection.dead_at(),
            None if self.dialing => self.dialer.next_attempt(),
            None => Instant::NEVER,
        }
    }

    fn flow(&self, room: usize) -> Flow {
        match &self.connection {
            None if !self.dialing => Flow::Off,
            Some(connection) if connection.owed == 0 => Flow::Idle,
            Some(_) if room > 0 => Flow::Busy,
            _ => Flow::Blocked,
        }
    }
}

enum News {
    None,
    Connected(Instant),
    Refused(Error),
    Broken(Error),
}

enum Step {
    Again,
    Rest,
    Finished,
}
