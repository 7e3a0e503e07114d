//! One cycle of each feature, through the async API and the blocking one.

use std::time::Duration;

use dlock_core::{Client, Result, blocking};

use crate::Job;

const PERMITS: u32 = 64;
const COOLDOWN: Duration = Duration::from_secs(60);

/// Tokio's timer takes a millisecond even over nothing.
pub async fn sleep(duration: Duration) {
    if !duration.is_zero() {
        tokio::time::sleep(duration).await;
    }
}

fn add_one(old: Option<&[u8]>) -> [u8; 8] {
    (old.map_or(0, |old| u64::from_be_bytes(old.try_into().unwrap())) + 1).to_be_bytes()
}

/// The features whose calls differ only in how they end.
macro_rules! begin {
    ($client:ident, $feature:expr, $name:ident, $($end:tt)+) => {
        match $feature {
            "wait" => Some($client.acquire($name).$($end)+?),
            "try" => $client.try_acquire($name).$($end)+?,
            "shared" => Some($client.acquire($name).shared().$($end)+?),
            "permits" => Some($client.acquire($name).limit(PERMITS).$($end)+?),
            "once" => $client.once($name, COOLDOWN).$($end)+?,
            "election" => Some($client.election($name).campaign("me").$($end)+?.into()),
            "lock_all" => {
                let names = ["a", "b", "c"].map(|letter| [$name, letter].concat());
                Some($client.lock_all(names).$($end)+?)
            }
            "re-entry" => {
                let outer = $client.acquire($name).$($end)+?;
                drop($client.acquire($name).owner(outer.owner()).$($end)+?);
                Some(outer)
            }
            "latch" => {
                let latch = $client.latch($name, 1);
                latch.count_down(None).$($end)+?;
                latch.opened(None).$($end)+?;
                latch.delete().$($end)+?;
                None
            }
            other => panic!("unknown feature {other}"),
        }
    };
}

pub async fn cycle(client: &Client, url: &str, job: &Job, name: &str) -> Result<()> {
    let lease = match job.feature.as_str() {
        "cell" => return client.cell(name).update(add_one).await.map(drop),
        "inspect" => return client.inspect(name).await.map(drop),
        "connect" => return Client::connect(url).await?.close().await,
        feature => begin!(client, feature, name, await),
    };
    let Some(lease) = lease else { return Ok(()) };
    sleep(job.hold).await;
    lease.release().await
}

pub fn cycle_blocking(client: &blocking::Client, url: &str, job: &Job, name: &str) -> Result<()> {
    let lease = match job.feature.as_str() {
        "cell" => return client.cell(name).update_blocking(add_one).map(drop),
        "inspect" => return client.as_async().inspect(name).wait().map(drop),
        "connect" => return blocking::Client::connect(url)?.close(),
        feature => begin!(client, feature, name, wait()),
    };
    let Some(lease) = lease else { return Ok(()) };
    std::thread::sleep(job.hold);
    lease.release()
}
