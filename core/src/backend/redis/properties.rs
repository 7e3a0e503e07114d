//! Keys for any name, and replies that no sound server would give.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use redis::Value::{self, Array, BulkString, Int};

use super::holdoff::{Look, Marker, Memory, Terms};
use super::keys::{self, Keys, SLOTS};
use super::wire::Wire;
use super::{asks, cluster, script, sentinel};
use crate::backend::{
    Answer, Ask, Blocker, Event, Identity, Member, Mode, Op, Reply, Stamp, Stored, Verb,
};
use crate::host::native::Native;
use crate::host::{Endpoint, Instant};
use crate::properties::{fuzz, mutated, mutated_text, number, word};
use crate::request::check_token;

fn member() -> Member {
    let identity = Identity { host: "host".into(), pid: 7, language: "rust".into() };
    let (host, ttl) = (Arc::new(Native::new().unwrap()), Duration::from_secs(10));
    Member { host, id: 1 << 64, ttl, connect_timeout: ttl, prefix: "p:".into(), identity }
}

fn asked() -> Endpoint {
    Endpoint::Tcp("asked".into(), 1)
}

fn text(text: impl ToString) -> Value {
    BulkString(text.to_string().into())
}

/// `valid`, with some of its parts changed, dropped, repeated or replaced by another type.
fn damaged(valid: Value) -> BoxedStrategy<Value> {
    let changed = match valid.clone() {
        Int(_) => number().prop_map(|number| Int(number as i64)).boxed(),
        BulkString(bytes) => mutated(Just(bytes)).prop_map(BulkString).boxed(),
        Array(parts) => {
            let parts: Vec<_> = parts.into_iter().map(damaged).collect();
            let resized = |(parts, change): (Vec<_>, usize)| {
                let length = [0, parts.len().saturating_sub(1), parts.len() * 2];
                let length = length.get(change).copied().unwrap_or(parts.len());
                Array(parts.into_iter().cycle().take(length).collect())
            };
            return (parts, 0..24_usize).prop_map(resized).boxed();
        }
        other => Just(other).boxed(),
    };
    let other = prop_oneof![Just(Value::Nil), Just(Array(vec![])), number().prop_map(text)];
    prop_oneof![8 => Just(valid), 4 => changed, 1 => other].boxed()
}

fn any_damaged(valid: impl IntoIterator<Item = Value>) -> impl Strategy<Value = Value> {
    prop::strategy::Union::new(valid.into_iter().map(damaged))
}

fn ints(numbers: &[i64], last: Option<Value>) -> Value {
    Array(numbers.iter().copied().map(Int).chain(last).collect())
}

fn terms() -> Value {
    BulkString(script::pack_terms(&member(), Mode::Shared, 0, Some("label")))
}

#[test]
fn all_that_a_script_touches_is_in_the_slot_of_its_name() {
    let member = member();
    // Any other prefix with a '{' either has a hash tag, and so one slot, or is refused.
    fuzz(("[p:}]{0,2}", "[{}aé]{1,6}"), |(prefix, name)| {
        let mut keys = Keys::new(&member);
        (keys.prefix, keys.sharded) = (prefix, true);
        let slot = keys.slot(&name);
        let lock = format!("{}{name}", keys.prefix);
        for key in
            [lock, keys.records(slot), keys.cells(slot), keys.channel(slot), keys.changes(&name)]
        {
            assert_eq!(Some(keys::slot(key.as_bytes())), slot, "{key}");
        }
    });
}

#[test]
fn terms_are_read_as_they_were_packed() {
    let member = member();
    fuzz((-1..1_000_000, prop::option::of("[a \né]{1,4}")), |(mode, label)| {
        let (mode, identity) = (Mode::from_number(mode), member.identity.clone());
        let terms = script::pack_terms(&member, mode, 3, label.as_deref());
        let holder = Blocker::Holder { identity, label: label.map(Into::into) };
        assert_eq!(script::unpack_holder(&terms), Some(holder));
        assert_eq!(script::unpack_standing(&terms), Some((mode, false)));
    });
}

#[test]
fn no_reply_grants_a_token_out_of_range() {
    let op = Op { claim: 1, name: "a".into(), verb: Verb::Renew, sent: Instant(0), held: None };
    let replies = [
        Int(9),
        ints(&[1, 50, 0], None),
        ints(&[2], Some(terms())),
        ints(&[3], Some(text("string"))),
        ints(&[4, 2], None),
        ints(&[5, 100], None),
    ];
    fuzz(any_damaged(replies), |value| match script::decode_reply(&"Redis", &op, &value) {
        Some(Reply::Granted(token)) => check_token(token).unwrap(),
        Some(Reply::Queued { recheck, .. }) => assert!(Instant(1) + recheck > Instant(1)),
        Some(Reply::Busy(who)) => assert!(!who.to_string().contains(char::is_control)),
        _ => {}
    });
}

#[test]
fn no_push_grants_a_token_out_of_range() {
    let keys = Keys::new(&member());
    let id = keys.claim_id(5, &mut itoa::Buffer::new()).concat();
    let grant = [&9_f64.to_be_bytes(), &id[..], b"\0p:name"].concat();
    let read = |grant| match script::decode_grant(&keys, &BulkString(grant))? {
        Event::Granted { claim, name, token } => Some((claim, name, token)),
        _ => None,
    };
    assert_eq!(read(grant.clone()), Some((5, "name".into(), 9)));
    fuzz(mutated(Just(grant)), |grant| {
        read(grant).iter().for_each(|it| check_token(it.2).unwrap())
    });
}

#[test]
fn any_answer_is_refused_or_keeps_the_promises_of_its_question() {
    let keys = Keys::new(&member());
    let foreign = Array(vec![text("hash"), Int(-1), Int(5), text("")]);
    let answers = [
        (Ask::Read { timed: true, watch: false }, ints(&[0, 2, 3, 4, 5], Some(text("data")))),
        (Ask::Swap { stamp: Stamp::default(), data: None }, ints(&[1, 2, 3, 4], None)),
        (
            Ask::Inspect { most: 9, watch: false },
            Array(vec![ints(&[9, 1, 2], Some(terms())), foreign]),
        ),
        (Ask::List { part: 0, cursor: None }, Array(vec![text(7), Array(vec![text("p:a")])])),
    ];
    for (ask, valid) in answers {
        assert!(asks::decode(&keys, &ask, &valid, false).is_some());
        fuzz(damaged(valid), |value| match asks::decode(&keys, &ask, &value, false) {
            Some(
                Answer::Cell { cell: Stored { stamp, .. }, .. } | Answer::Swapped { stamp, .. },
            ) => {
                assert!(stamp.version < 1 << 53);
            }
            Some(Answer::Claims { claims, .. }) => {
                claims.iter().filter_map(|it| it.token).for_each(|it| check_token(it).unwrap());
            }
            Some(Answer::Names { next, .. }) => assert_ne!(next.as_deref(), Some("")),
            _ => {}
        });
    }
}

#[test]
fn any_marker_is_refused_or_gives_way_to_one_that_can_be_read() {
    let marker = vec(number(), 6).prop_map(|numbers| {
        numbers.iter().fold("1 a -".into(), |all, number| format!("{all} {number}")) + " 0"
    });
    let info = (word("a b"), word("0 x"), number()).prop_map(|(run, promotion, uptime)| {
        format!("run_id:{run}\r\nmaster_replid2:{promotion}\r\nuptime_in_seconds:{uptime}")
    });
    let look = (prop_oneof![marker.clone(), mutated_text(marker)], number(), mutated_text(info));
    let lengths = prop::option::of((0..3_u64).prop_map(Duration::from_secs));
    fuzz((vec(look, 1..3), lengths, any::<bool>()), |(looks, length, in_cluster)| {
        let terms = Terms { ttl: Duration::from_secs(10), length, in_cluster, epoch: 1 };
        let mut memory = Memory::default();
        for (marker, seconds, info) in looks {
            let reply = vec![text(marker), Array(vec![text(seconds), text(0)]), text(info), Int(1)];
            let Some(look) = Look::new(Array(reply)) else { continue };
            let marker = memory.judge(&look, Marker::parse(&look.marker), terms, Instant(0)).marker;
            memory.note(&marker, Instant(0));
            assert_eq!(Marker::parse(&marker.to_string()), Some(marker));
            assert!(look.now.checked_mul(1000).is_some(), "tokens are in microseconds");
        }
    });
}

#[test]
fn no_map_of_slots_is_larger_than_a_cluster() {
    let node = |host, port| Array(vec![text(host), Int(port), text("id")]);
    let valid = Array(vec![
        Array(vec![Int(0), Int(99), node("a", 1), node("", 2)]),
        Array(vec![Int(100), Int(16383), node("?", 3)]),
    ]);
    assert!(cluster::parse_slots(&asked(), valid.clone()).is_some());
    fuzz(damaged(valid), |reply| {
        let (shards, _) = cluster::parse_slots(&asked(), reply).unwrap_or_default();
        assert!(shards.iter().map(|(_, slots)| slots.len()).sum::<usize>() <= SLOTS.into());
        assert!(shards.iter().all(|(_, slots)| slots.last().is_some_and(|last| *last < SLOTS)));
    });
}

#[test]
fn numbers_out_of_range_are_refused() {
    let range = |first, last| ints(&[first, last], Some(Array(vec![text("a"), Int(1)])));
    for ranges in [vec![range(-65536, 1)], vec![range(2, 1)], vec![range(0, 16383); 2]] {
        assert!(cluster::parse_slots(&asked(), Array(ranges)).is_none());
    }
    assert!(Marker::parse(&format!("1 a - 0 {} 0 1 0 0", u64::MAX)).is_none());
    assert!(Marker::parse(&format!("1 a - 0 0 0 {} 0 0", 1_u64 << 52)).is_none());
}

#[test]
fn a_redirection_points_where_it_says() {
    fuzz((word("a 10.0.0.1 ::1 ? "), any::<u16>()), |(host, port)| {
        let meant = if matches!(host, "" | "?") { "asked" } else { host };
        let target = cluster::redirection(&asked(), &format!("7 {host}:{port}"));
        assert_eq!(target, Some(Endpoint::Tcp(meant.into(), port)));
    });
    fuzz(mutated_text(Just("7 a:1")), |details| drop(cluster::redirection(&asked(), &details)));
}

#[test]
fn any_answer_of_a_sentinel_is_read_or_refused() {
    let other = Array(["name", "n", "ip", "b", "port", "2"].map(text).into());
    let state = Array(["name", "main", "config-epoch", "3"].map(text).into());
    let valid = vec![text("id"), Array(vec![text("a"), text(1)]), state, Array(vec![other])];
    assert!(sentinel::read_answer(&valid, Instant(0)).is_some());
    fuzz(damaged(Array(valid)), |replies| {
        sentinel::read_answer(replies.as_sequence().unwrap_or_default(), Instant(0));
    });
}

#[test]
fn any_bytes_from_a_server_end_in_an_error() {
    let frame = word(
        ":1\r\n $1\r\na\r\n *2\r\n >2\r\n %1\r\n ~1\r\n |1\r\n -MOVED\r\n !1\r\na\r\n _\r\n \
         =5\r\ntxt:a\r\n ,1.5\r\n (1\r\n #t\r\n",
    );
    let sized = (word("$ * > % ~ | ! ="), number());
    let sized = sized.prop_map(|(kind, size)| format!("{kind}{}\r\n", size as i64));
    let frames = vec(prop_oneof![3 => frame.prop_map(String::from), 1 => sized], 1..6);
    fuzz(mutated(frames.prop_map(|frames| frames.concat())), |bytes| {
        let most = bytes.len();
        let stream = tokio::io::join(std::io::Cursor::new(bytes), tokio::io::sink());
        let (mut wire, cx) = (Wire::new(Box::new(stream)), &mut Context::from_waker(Waker::noop()));
        assert!((0..=most).any(|_| matches!(wire.poll_value(cx), Poll::Ready(Err(_)))));
    });
}
