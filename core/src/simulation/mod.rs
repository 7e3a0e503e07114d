//! Real clients on a fake clock, against a store behind a faulty network. A seed replays a run.
//!
//! `DLOCK_SEED` picks one seed, or the first of `DLOCK_SEEDS`.

mod cells;
mod network;
mod world;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::network::Network;
use self::world::{Process, World};
use crate::backend::Mode;
use crate::config::Config;
use crate::host::{Host, Instant};
use crate::{AcquireOptions, Client, ErrorKind, Lease, lock};

const TTL: Duration = Duration::from_secs(1);
const NAMES: [&str; 2] = ["a", "b"];
const FAULTS_END: Instant = Instant(20_000_000_000);
const WORK_ENDS: Instant = Instant(26_000_000_000);

/// What the workers have been given, judged without the engine's help.
#[derive(Default)]
struct Ledger {
    leases: Vec<(Mode, Arc<Lease>)>,
    /// For each name, the highest token of any grant, and of any exclusive one.
    highest: HashMap<String, (u64, u64)>,
    late_grants: u32,
    losses: u32,
    working: u32,
}

impl Ledger {
    fn record(&mut self, mode: Mode, lease: &Arc<Lease>) {
        assert!(lease.valid(), "a dead lease was handed out");
        for (name, token) in lease.tokens() {
            let (any, exclusive) = self.highest.entry(name.into()).or_default();
            let must_exceed = if mode == Mode::Exclusive { *any } else { *exclusive };
            assert!(token > must_exceed, "{lease:?} follows token {must_exceed}");
            *any = token.max(*any);
            if mode == Mode::Exclusive {
                *exclusive = token;
            }
        }
        self.leases.push((mode, Arc::clone(lease)));
    }

    fn check_exclusion(&self) {
        let valid: Vec<_> = self.leases.iter().filter(|(_, lease)| lease.valid()).collect();
        for name in NAMES {
            let has_name = |lease: &Lease| lease.tokens().any(|(held, _)| held == name);
            let peers: Vec<_> = valid.iter().filter(|(_, lease)| has_name(lease)).collect();
            let Some((mode, _)) = peers.first() else { continue };
            let most = match mode {
                Mode::Exclusive => 1,
                Mode::Shared => usize::MAX,
                Mode::Permit(limit) => *limit as usize,
            };
            assert!(
                peers.len() <= most && peers.iter().all(|(other, _)| other == mode),
                "{peers:?}"
            );
        }
    }
}

async fn work(process: Arc<Process>, client: Client, ledger: Arc<Mutex<Ledger>>) {
    let world = &process.world;
    while world.now() < WORK_ENDS {
        let name = NAMES[world.below(2) as usize];
        let mode = [Mode::Exclusive, Mode::Exclusive, Mode::Shared, Mode::Permit(2)]
            [world.below(4) as usize];
        let options = AcquireOptions {
            timeout: world.chance(0.4).then(|| world.span(800) * world.below(2) as u32),
            shared: mode == Mode::Shared,
            limit: (mode == Mode::Permit(2)).then_some(2),
            max_hold: world.chance(0.1).then(|| world.span(300) + Duration::from_millis(1)),
            ..AcquireOptions::default()
        };
        let cancel =
            if world.chance(0.2) { process.now() + world.span(60) } else { Instant::NEVER };
        let acquire = match options.limit {
            None if world.chance(0.2) => client.lock_all([name, "b", "a"]),
            _ => client.acquire(name),
        };
        let outcome = tokio::select! {
            biased;
            () = process.sleep_until(cancel) => continue,
            outcome = acquire.options(options).into_future() => outcome,
        };
        match outcome {
            Ok(lease) => hold(&process, &client, &ledger, mode, Arc::new(lease)).await,
            Err(error) => {
                assert!(
                    matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Unavailable),
                    "{error}"
                );
                process.sleep(world.span(20)).await;
            }
        }
    }
    lock(&ledger).working -= 1;
}

async fn hold(
    process: &Process,
    client: &Client,
    ledger: &Mutex<Ledger>,
    mode: Mode,
    lease: Arc<Lease>,
) {
    let world = &process.world;
    lock(ledger).record(mode, &lease);
    lock(ledger).late_grants += u32::from(world.now() > FAULTS_END);
    if mode == Mode::Exclusive && world.chance(0.2) {
        let inner = client.acquire(lease.name()).owner(lease.owner()).await.unwrap();
        assert_eq!(inner.token(), lease.token());
    }
    if mode == Mode::Exclusive && world.chance(0.2) {
        let is_ours = |(_, other): &&mut (_, _)| Arc::ptr_eq(other, &lease);
        lock(ledger).leases.iter_mut().find(is_ours).unwrap().0 = Mode::Shared;
        let _ = lease.downgrade().await;
    }
    let long = world.now() < FAULTS_END && world.chance(0.15);
    process.sleep(world.span(if long { 2500 } else { 40 })).await;

    lock(ledger).leases.retain(|(_, other)| !Arc::ptr_eq(other, &lease));
    let valid = lease.valid();
    lock(ledger).losses += u32::from(!valid);
    if world.chance(0.7) {
        let released = Arc::into_inner(lease).unwrap().release().await;
        assert_eq!(released.is_ok(), valid, "{released:?}");
    }
}

/// Returns how many leases were lost.
fn run(seed: u64) -> u32 {
    let world = World::new(seed);
    let network = Network::new(&world, FAULTS_END);
    let ledger = Arc::new(Mutex::new(Ledger::default()));
    let (mut processes, told) = (Vec::new(), Arc::default());
    for _ in 0..3 {
        let process = world.process();
        let ttl = TTL * (1 + world.below(2) as u32);
        let (store, connect_timeout, prefix) = (network.route(), TTL * 2, String::new());
        let host: Arc<dyn Host> = process.clone();
        let config = Config { store, ttl, connect_timeout, prefix, language: "rust" };
        let client = Client::from_config(config, move || Ok(Arc::clone(&host)));
        for _ in 0..2 {
            lock(&ledger).working += 1;
            process
                .spawn(Box::pin(work(Arc::clone(&process), client.clone(), Arc::clone(&ledger))))
                .unwrap();
        }
        for _ in 0..2 {
            let (network, told) = (Arc::clone(&network), Arc::clone(&told));
            let work = cells::work(Arc::clone(&process), client.clone(), network, told);
            process.spawn(Box::pin(work)).unwrap();
        }
        for _ in 0..world.below(4) {
            process.pause_at(Instant(world.below(FAULTS_END.0 - 3_000_000_000)), world.span(3000));
        }
        processes.push(process);
    }

    while world.step() {
        lock(&ledger).check_exclusion();
        assert!(world.now() < WORK_ENDS + TTL * 15, "the run does not come to rest");
    }
    let ledger = lock(&ledger);
    assert_eq!(ledger.working, 0, "a worker is stuck");
    assert_eq!(world.tasks_left(), 0, "a client outlived its handles and claims");
    assert!(ledger.late_grants > 20, "only {} grants after the faults", ledger.late_grants);
    assert_eq!(network.live_claims(), 0);
    cells::check(&lock(&network.landings), &told);
    ledger.losses
}

#[test]
fn no_faults_make_two_valid_leases_or_repeat_a_write() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (first, count) = number("DLOCK_SEED").map_or((0, 100), |seed| (seed, 1));
    let count = number("DLOCK_SEEDS").unwrap_or(count);
    let mut losses = 0;
    for seed in first..first + count {
        losses +=
            std::panic::catch_unwind(|| run(seed)).unwrap_or_else(|_| panic!("DLOCK_SEED={seed}"));
    }
    assert!(u64::from(losses) >= count / 2, "the faults were too mild to prove anything");
    println!("{count} seeds");
}
