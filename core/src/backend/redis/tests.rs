//! The scripts on a real server, held equal to the memory store.

use std::collections::HashMap;
use std::pin::Pin;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use proptest::prelude::*;
use redis::{Cmd, Connection, Value, cmd};
use tokio::io::{AsyncRead, ReadBuf};

use super::keys::Keys;
use super::script;
use super::wire::Wire;
use crate::backend::memory::Table;
use crate::backend::{Ask, Event, Identity, Member, Mode, Op, Question, Reply, Verb};
use crate::host::Instant;
use crate::host::native::Native;
use crate::properties::check;

struct Server {
    process: Child,
    folder: tempfile::TempDir,
}

impl Server {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command =
            Command::new(std::env::var("REDIS_SERVER").unwrap_or("redis-server".into()));
        command.args(["--port", "0", "--save", "", "--unixsocket", "socket"]).current_dir(&folder);
        Self {
            process: command.stdout(Stdio::null()).spawn().expect("redis-server is installed"),
            folder,
        }
    }

    fn connect(&self) -> Connection {
        let client =
            redis::Client::open(format!("unix://{}/socket", self.folder.path().display())).unwrap();
        let attempt = |_| {
            client
                .get_connection()
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(10)))
                .ok()
        };
        (0..1000).find_map(attempt).expect("redis-server starts")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

const NAMES: [&str; 2] = ["a", "b"];
/// Time passes in these steps, and no ttl is a multiple, so real time never decides an expiry.
const TICK: Duration = Duration::from_secs(20);
const TTLS: [u64; 3] = [30, 50, 110];

#[derive(Clone, Debug)]
enum Step {
    Tick,
    /// A member's batch. Each entry is a claim's number, and a verb.
    Batch(usize, Vec<(u64, Verb)>),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let modes = vec![
        Mode::Exclusive,
        Mode::Shared,
        Mode::Shared,
        Mode::Permit(2),
        Mode::Permit(2),
        Mode::Permit(3),
    ];
    let join = (prop::sample::select(modes), prop::bool::weighted(0.8));
    let verb = prop_oneof![
        4 => join.prop_map(|(mode, wait)| Verb::Join { mode, wait, label: None }),
        3 => Just(Verb::Renew),
        3 => Just(Verb::Leave),
    ];
    let batch = (0..TTLS.len(), prop::collection::btree_map(0..6_u64, verb, 1..4));
    let batch = batch.prop_map(|(member, verbs)| Step::Batch(member, verbs.into_iter().collect()));
    let downgrade = (0..TTLS.len(), 0..6_u64).prop_map(|(member, claim)| {
        Step::Batch(member, vec![(claim + 100, Verb::Ask(Question::new(Ask::Downgrade(claim))))])
    });
    prop::collection::vec(prop_oneof![1 => Just(Step::Tick), 2 => downgrade, 7 => batch], 1..70)
}

/// Both stores, and the tokens that each gave for the same grants.
struct Pair<'a> {
    redis: &'a mut Connection,
    table: Table,
    members: &'a [Arc<Member>],
    now: Instant,
    tokens: HashMap<u64, u64>,
}

impl<'a> Pair<'a> {
    fn new(redis: &'a mut Connection, members: &'a [Arc<Member>]) -> Self {
        Self { redis, table: Table::default(), members, now: Instant(0), tokens: HashMap::new() }
    }

    fn tick(&mut self) {
        self.now = self.now + TICK;
        let age = "for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, redis.call('PTTL', key) - ARGV[1]) end";
        cmd("EVAL")
            .arg(age)
            .arg(NAMES.len())
            .arg(&NAMES)
            .arg(TICK.as_millis() as u64)
            .exec(self.redis)
            .unwrap();
    }

    /// Runs the script with a fixed time, and with its publications appended to its replies.
    fn run_script(&mut self, member: &Member, batch: &[Op]) -> Vec<Value> {
        let seconds = 1_800_000_000 + self.now.0 / 1_000_000_000;
        let source = script::SOURCE.replace(r#"call("TIME")"#, &format!("{{{seconds}, 0}}"));
        let source = source
            .replace(r#"redis.pcall(publish, channels .. client, "#, "table.insert(replies, ");
        assert!(!source.contains("TIME") && source.contains("table.insert(replies"));
        let mut command = Cmd::new();
        script::encode(
            &mut command,
            Some(&source),
            &Keys::new(member),
            member,
            batch,
            Default::default(),
        );
        command.query(self.redis).unwrap()
    }

    fn same_token(&mut self, rust: u64, lua: u64) {
        assert_eq!(*self.tokens.entry(rust).or_insert(lua), lua, "a claim's token changed");
    }

    fn batch(&mut self, member: usize, verbs: Vec<(u64, Verb)>) {
        let member = &self.members[member];
        let op = |(claim, verb)| Op {
            claim,
            name: NAMES[claim as usize % 2].into(),
            verb,
            sent: self.now,
            held: None,
        };
        let mut batch: Vec<_> = verbs.into_iter().map(op).collect();
        script::sort(&mut batch, false);
        let values = self.run_script(member, &batch);

        let mut pushes = Vec::new();
        for (op, value) in batch.iter().zip(&values) {
            match (
                self.table.apply(member, op, self.now, &mut pushes),
                script::decode_reply(&"Redis", op, value).unwrap(),
            ) {
                (Reply::Granted(rust), Reply::Granted(lua)) => self.same_token(rust, lua),
                (Reply::Busy(rust), Reply::Busy(lua)) => assert_eq!(rust, lua),
                (Reply::Failed(rust), Reply::Failed(lua)) => {
                    assert_eq!(rust.to_string(), lua.to_string())
                }
                (Reply::Queued { .. }, Reply::Queued { poll: false, .. }) => {}
                (Reply::Left | Reply::Answer(_), Reply::Left) | (Reply::Gone, Reply::Gone) => {}
                (rust, lua) => panic!("{op:?}: Rust says {rust:?}, and Lua {lua:?}"),
            }
        }
        let decode = |value| {
            self.members
                .iter()
                .find_map(|m| Some((m.id, script::decode_grant(&Keys::new(m), value)?)))
        };
        let announced: Vec<_> =
            values[batch.len()..].iter().map(|value| decode(value).unwrap()).collect();
        let parts = |(member, event): &(u128, Event)| match event {
            Event::Granted { claim, name, token } => ((*member, *claim, name.clone()), *token),
            _ => unreachable!(),
        };
        assert_eq!(pushes.len(), announced.len(), "{pushes:?} and {announced:?}");
        for (rust, lua) in pushes.iter().map(parts).zip(announced.iter().map(parts)) {
            assert_eq!(rust.0, lua.0);
            self.same_token(rust.1, lua.1);
        }
    }
}

fn members() -> [Arc<Member>; 3] {
    let host = Arc::new(Native::new().unwrap());
    let member = |ttl| {
        let identity = Identity { host: "host".into(), pid: ttl as u32, language: "rust".into() };
        let (id, ttl) = (u128::from(ttl) << 64, Duration::from_secs(ttl));
        Arc::new(Member {
            host: host.clone(),
            id,
            ttl,
            connect_timeout: ttl,
            prefix: String::new(),
            identity,
        })
    };
    TTLS.map(member)
}

#[test]
fn a_try_is_not_refused_by_the_dead_once_the_last_live_holder_has_left() {
    let (server, members) = (Server::start(), members());
    let mut redis = server.connect();
    let mut pair = Pair::new(&mut redis, &members);
    let join = |mode, wait| Verb::Join { mode, wait, label: None };
    pair.batch(2, vec![(0, join(Mode::Shared, true))]);
    pair.batch(0, (0..100).map(|number| (number * 2, join(Mode::Shared, true))).collect());
    (0..2).for_each(|_| pair.tick());
    let op = |(claim, verb)| Op { claim, name: "a".into(), verb, sent: pair.now, held: None };
    let batch = [(0, Verb::Leave), (2, join(Mode::Exclusive, false))].map(op);
    let values = pair.run_script(&members[2], &batch);
    assert!(matches!(script::decode_reply(&"Redis", &batch[1], &values[1]), Some(Reply::Gone)));
}

#[test]
fn the_lua_grant_rule_equals_the_rust_one() {
    let (server, members) = (Server::start(), members());
    let redis = std::cell::RefCell::new(server.connect());
    let agree = |steps: Vec<Step>| {
        let redis = &mut *redis.borrow_mut();
        cmd("FLUSHALL").arg("SYNC").exec(redis).unwrap();
        cmd("SCRIPT").arg("FLUSH").exec(redis).unwrap();
        let mut pair = Pair::new(redis, &members);
        for step in steps {
            match step {
                Step::Tick => pair.tick(),
                Step::Batch(member, verbs) => pair.batch(member, verbs),
            }
        }
        // Once everything has lapsed, a sweep leaves the counter alone in the store.
        (0..6).for_each(|_| pair.tick());
        pair.run_script(&members[0], &[]);
        let keys: Vec<String> = cmd("KEYS").arg("*").query(pair.redis).unwrap();
        let fields: Vec<String> = cmd("HKEYS").arg(&keys[0]).query(pair.redis).unwrap();
        assert_eq!((keys, fields), (vec!["dlock:records".into()], vec![String::new()]));
    };
    // A waiter leaves when the key has outlasted the last holder.
    let join =
        |member, mode| Step::Batch(member, vec![(0, Verb::Join { mode, wait: true, label: None })]);
    let leave = || Step::Batch(2, vec![(0, Verb::Leave)]);
    let queue = [join(2, Mode::Shared), join(0, Mode::Shared), leave(), join(2, Mode::Exclusive)];
    agree([&queue[..], &[Step::Tick, Step::Tick, leave()]].concat());
    check(steps(), agree);
}

/// Yields one byte at a time, with a pause before each.
struct Trickle(&'static [u8], bool);

impl AsyncRead for Trickle {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        self.1 = !self.1;
        if self.1 {
            return Poll::Pending;
        }
        buffer.put_slice(self.0.split_off(..1).unwrap_or_default());
        Poll::Ready(Ok(()))
    }
}

#[test]
fn replies_may_be_split_anywhere() {
    const REPLIES: [&[u8]; 3] = [
        b"*3\r\n:1800000000000001\r\n*2\r\n:2\r\n$4\r\na\r\nb\r\n:-1\r\n",
        b">2\r\n$7\r\nmessage\r\n$0\r\n\r\n",
        b"-NOSCRIPT x\r\n",
    ];
    let stream = tokio::io::join(Trickle(REPLIES.concat().leak(), false), tokio::io::sink());
    let mut wire = Wire::new(Box::new(stream));
    let mut next = || loop {
        if let Poll::Ready(value) = wire.poll_value(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    };
    for reply in REPLIES {
        assert_eq!(next().unwrap(), redis::parse_redis_value(reply).unwrap());
    }
    assert_eq!(next().unwrap_err().to_string(), "the connection was closed");
}
