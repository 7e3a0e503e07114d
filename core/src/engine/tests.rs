//! Orders of events that are too rare for the simulation to find quickly.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::*;
use crate::AcquireOptions;
use crate::backend::{Event, Op, Reply, Verb};
use crate::request::Request;

fn at(millis: u64) -> Instant {
    Instant(millis * 1_000_000)
}

const QUEUED: Reply = Reply::Queued { recheck: Duration::MAX, poll: false };

/// An engine with a ttl of one second, and an acquire that has just sent its join.
fn joining() -> (Engine, CallId, Op) {
    joining_with(AcquireOptions::default())
}

fn joining_with(options: AcquireOptions) -> (Engine, CallId, Op) {
    let mut engine = Engine::new(
        Timing::new(Duration::from_secs(1), Duration::from_secs(5)),
        "test".into(),
        Default::default(),
    );
    engine.on_connected(Instant(0));
    let call = engine.acquire(Request::new("job".into(), options).unwrap(), at(0)).unwrap();
    assert!(collect(&mut engine, call, at(0)).is_none());
    let join = engine.take_batch(1, at(0)).remove(0);
    (engine, call, join)
}

fn collect(engine: &mut Engine, call: CallId, now: Instant) -> Option<Arc<Hold>> {
    match engine.poll_call(call, Waker::noop(), now) {
        Poll::Ready(Ok(Outcome::Held(hold))) => Some(hold),
        Poll::Pending => None,
        Poll::Ready(_) => panic!("the acquire failed"),
    }
}

#[test]
fn a_push_from_before_a_lapse_grants_nothing() {
    let (mut engine, call, join) = joining();
    engine.on_disconnected(Error::unavailable("reset"));
    engine.on_connected(Instant(0));
    // The first join is granted and lapses unseen. Its repeat then lands, and queues behind a rival.
    let repeat = engine.take_batch(1, at(800)).remove(0);
    engine.on_event(Event::Reply(repeat, QUEUED), at(1100));
    engine.on_event(Event::Granted { claim: join.claim, name: join.name, token: 7 }, at(1100));
    assert!(collect(&mut engine, call, at(1100)).is_none());
    let batch = engine.take_batch(9, at(1100));
    assert!(matches!(
        &batch[..],
        [Op { verb: Verb::Leave, .. }, Op { verb: Verb::Join { .. }, .. }]
    ));
    assert_ne!(batch[1].claim, join.claim);
}

#[test]
fn a_lease_seen_to_lapse_is_not_revived_by_a_reply_in_hand() {
    let (mut engine, call, join) = joining();
    engine.on_event(Event::Reply(join, Reply::Granted(7)), at(1));
    let hold = collect(&mut engine, call, at(1)).unwrap();
    engine.tick(at(800));
    let renewal = engine.take_batch(1, at(800)).remove(0);
    // The driver reads the clock, and stalls while the holder's thread looks.
    assert_eq!(hold.remaining(at(901)), Err(End::Lapsed));
    engine.on_event(Event::Reply(renewal, Reply::Granted(7)), at(899));
    assert_eq!(hold.remaining(at(902)), Err(End::Lapsed));
    assert!(matches!(engine.take_batch(9, at(902))[..], [Op { verb: Verb::Leave, .. }]));
}

#[test]
fn a_grant_with_little_left_is_renewed_before_it_is_handed_over() {
    let (mut engine, call, join) = joining();
    engine.on_event(Event::Reply(join, Reply::Granted(7)), at(800));
    assert!(collect(&mut engine, call, at(800)).is_none());
    let renewal = engine.take_batch(1, at(800)).remove(0);
    engine.on_event(Event::Reply(renewal, Reply::Granted(7)), at(810));
    let hold = collect(&mut engine, call, at(810)).unwrap();
    assert_eq!(hold.remaining(at(810)), Ok(Duration::from_millis(890)));
}

#[test]
fn a_join_that_lands_after_its_withdrawal_is_withdrawn_again() {
    let (mut engine, call, join) = joining();
    engine.cancel(call, at(1));
    let leave = engine.take_batch(1, at(1)).remove(0);
    engine.on_event(Event::Reply(leave, Reply::Gone), at(2));
    engine.on_event(Event::Reply(join.clone(), Reply::Granted(7)), at(3));
    assert!(
        matches!(engine.take_batch(9, at(3))[..], [Op { verb: Verb::Leave, claim, .. }] if claim == join.claim)
    );
}

#[test]
fn a_grant_is_not_kept_past_the_timeout_or_max_hold_of_an_absent_caller() {
    let limit = Some(Duration::from_millis(400));
    for (timeout, max_hold) in [(limit, None), (None, limit), (Some(Duration::ZERO), limit)] {
        let (mut engine, call, join) =
            joining_with(AcquireOptions { timeout, max_hold, ..AcquireOptions::default() });
        engine.on_event(Event::Reply(join, Reply::Granted(7)), at(1));
        engine.tick(at(402));
        let leave = engine.take_batch(1, at(402)).remove(0);
        assert!(matches!(leave.verb, Verb::Leave));
        engine.on_event(Event::Reply(leave, Reply::Left), at(403));

        assert!(collect(&mut engine, call, at(9000)).is_none());
        engine.tick(at(9000));
        let join = engine.take_batch(1, at(9000)).remove(0);
        engine.on_event(Event::Reply(join, Reply::Granted(8)), at(9001));
        assert_eq!(collect(&mut engine, call, at(9001)).unwrap().token, 8);
    }
}

#[test]
fn a_timeout_on_a_silent_link_is_not_taken_for_a_busy_lock() {
    let timeout = Some(Duration::from_millis(100));
    let (mut engine, call, join) =
        joining_with(AcquireOptions { timeout, ..AcquireOptions::default() });
    engine.on_event(Event::Reply(join, QUEUED), at(1));
    engine.tick(at(100));
    engine.tick(at(350));
    let outcome = engine.poll_call(call, Waker::noop(), at(350));
    assert!(matches!(outcome, Poll::Ready(Err(error)) if error.is_transient()));
}

#[test]
fn the_names_already_held_are_given_up_with_an_outcome_that_nobody_collects() {
    for last in [Reply::Granted(8), Reply::Failed(Error::unavailable("down"))] {
        let (mut engine, ..) = joining();
        let (group, max_hold) = (Group::default(), Some(Duration::from_millis(400)));
        let mut grant = |name: &str, reply| {
            let options = AcquireOptions { max_hold, ..AcquireOptions::default() };
            let request = Request::new(name.into(), options).unwrap();
            let call = engine.acquire(Request { part_of: Some(group.clone()), ..request }, at(0));
            let call = call.unwrap();
            assert!(collect(&mut engine, call, at(0)).is_none());
            let join = engine.take_batch(1, at(0)).remove(0);
            engine.on_event(Event::Reply(join, reply), at(1));
            call
        };
        let (first, _) = (grant("a", Reply::Granted(7)), grant("b", last));
        let hold = collect(&mut engine, first, at(1)).unwrap();
        [250, 500].into_iter().for_each(|millis| engine.tick(at(millis)));
        assert_eq!(hold.remaining(at(500)), Err(End::Bound));
        let batch = engine.take_batch(9, at(500));
        assert_eq!(batch.iter().filter(|op| matches!(op.verb, Verb::Leave)).count(), 2);
    }
}

#[test]
fn a_downgrade_that_fails_is_sent_again() {
    let (mut engine, call, join) = joining();
    engine.on_event(Event::Reply(join, Reply::Granted(7)), at(1));
    let hold = collect(&mut engine, call, at(1)).unwrap();
    engine.downgrade(&hold, at(1)).unwrap();
    let downgrade = engine.take_batch(9, at(1)).remove(0);
    engine.on_event(Event::Reply(downgrade, Reply::Failed(Error::unavailable("down"))), at(2));
    engine.tick(at(250));
    assert!(engine.take_batch(9, at(250)).iter().any(|op| op.ask().is_some()));
}

#[test]
fn a_release_on_a_lagging_clock_is_lost_unless_the_store_still_had_the_lease() {
    let cases = [(Some(Reply::Gone), true), (None, true), (Some(Reply::Left), false)];
    for ((reply, is_lost), clock_lags) in cases.iter().flat_map(|it| [(it, true), (it, false)]) {
        let (mut engine, call, join) = joining();
        engine.clock_lags = clock_lags;
        engine.on_event(Event::Reply(join, Reply::Granted(7)), at(1));
        let hold = collect(&mut engine, call, at(1)).unwrap();
        let release = engine.release(&hold, true, at(1)).unwrap().unwrap();
        // The clock has not reached the deadline when the link is given up and the leave repeated.
        engine.take_batch(1, at(1));
        engine.on_disconnected(Error::unavailable("silent"));
        engine.on_connected(Instant(0));
        let leave = engine.take_batch(1, at(200)).remove(0);
        match reply {
            Some(reply) => engine.on_event(Event::Reply(leave, reply.clone()), at(201)),
            None => engine.on_connect_failed(Error::unavailable("refused"), at(201)),
        }
        let outcome = engine.poll_call(release, Waker::noop(), at(201)).map(|it| it.is_err());
        assert_eq!(outcome, Poll::Ready(*is_lost && clock_lags));
    }
}

#[test]
fn dialling_that_had_slowed_down_starts_afresh_for_the_next_call() {
    let timing = Timing::new(Duration::from_secs(10), Duration::from_secs(60));
    let hang = || Box::pin(std::future::pending()) as _;
    let mut dialer = Dialer::<()>::new(hang, || false, timing, Duration::ZERO);
    for now in [at(0), at(40_000)] {
        assert!(dialer.poll(&mut Context::from_waker(Waker::noop()), now).is_pending());
    }
    assert_eq!(dialer.next_attempt(), at(50_000));
    dialer.hang_up();
    assert_eq!(dialer.next_attempt(), at(40_250));
}
