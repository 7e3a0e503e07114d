//! What is particular to the Rust API. The conformance suite covers the rest.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use dlock_core::{Client, ErrorKind, Owner, blocking, bridge};

const SOON: Duration = Duration::from_secs(5);

#[test]
fn dropping_a_lease_releases_it() {
    let client = blocking::Client::connect("memory:drop").unwrap();
    drop(client.acquire("job").wait().unwrap());
    assert!(client.try_acquire("job").wait().unwrap().is_some());
}

#[test]
fn a_lease_outlives_its_client() {
    let lease =
        blocking::Client::connect("memory:outlive?ttl=1s").unwrap().acquire("job").wait().unwrap();
    thread::sleep(Duration::from_secs(2));
    lease.release().unwrap();
}

#[test]
fn threads_take_turns() {
    let client = blocking::Client::connect("memory:threads").unwrap();
    let (sender, tokens) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for _ in 0..500 {
                    let lease = client.acquire("job").wait().unwrap();
                    sender.send(lease.token()).unwrap();
                    thread::yield_now();
                    sender.send(lease.token()).unwrap();
                    lease.release().unwrap();
                }
            });
        }
    });
    let tokens: Vec<_> = tokens.try_iter().collect();
    assert!(tokens.len() == 8000 && tokens.is_sorted());
}

#[tokio::test]
async fn blocking_calls_work_inside_a_runtime() {
    let client = blocking::Client::connect("memory:nested").unwrap();
    client.acquire("job").wait().unwrap().release().unwrap();
    client.close().unwrap();
    assert_eq!(client.acquire("job").wait().unwrap_err().kind(), ErrorKind::Closed);
}

#[tokio::test]
async fn waits_of_one_owner_become_one_lease() {
    let client = Client::connect("memory:owner").await.unwrap();
    let (rival, owner) = (client.acquire("job").await.unwrap(), Owner::new());
    let wait = || client.acquire("job").owner(owner).timeout(SOON).into_future();
    let (first, second, released) =
        tokio::join!(biased; wait(), wait(), async { rival.release().await });
    released.unwrap();
    assert_eq!(first.unwrap().token(), second.unwrap().token());
}

#[tokio::test]
async fn an_inner_max_hold_ends_with_its_release() {
    let client = Client::connect("memory:inner").await.unwrap();
    let outer = client.acquire("job").await.unwrap();
    let inner = || client.acquire("job").owner(outer.owner()).max_hold(Duration::from_millis(200));
    inner().await.unwrap().release().await.unwrap();
    tokio::time::sleep(Duration::from_millis(400)).await;
    assert!(outer.valid());
    let _hanging = inner().await.unwrap();
    assert!(outer.lost().await.unwrap().to_string().contains("max_hold"));
}

#[test]
fn a_callback_that_blocks_or_panics_delays_no_other() {
    let client = blocking::Client::connect("memory:callbacks").unwrap();
    let lease = client.acquire("job").max_hold(Duration::from_millis(50)).wait().unwrap();
    let ((_hold_up, blocked), (sender, told)) = (mpsc::channel::<()>(), mpsc::channel());
    lease.on_lost(move |_| assert!(blocked.recv().is_err()));
    lease.on_lost(|_| panic!("from a callback"));
    lease.on_lost(move |error| sender.send(error.kind()).unwrap());
    assert_eq!(told.recv_timeout(SOON), Ok(ErrorKind::LockLost));
}

#[tokio::test]
async fn a_panic_loses_the_leases_and_spares_the_client() {
    let client = Client::connect("memory:panic").await.unwrap();
    let lease = client.acquire("job").await.unwrap();
    let (wait, panic) = tokio::join!(biased; client.acquire("job").into_future(), async { bridge::force_panic(&client) });
    assert_eq!(
        (wait.unwrap_err().kind(), panic.unwrap_err().kind()),
        (ErrorKind::Internal, ErrorKind::Internal)
    );
    assert!(!lease.valid());
    assert!(client.acquire("other").await.unwrap().valid());
}
