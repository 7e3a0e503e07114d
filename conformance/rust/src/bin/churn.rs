//! A load for scenarios, which prints how many cycles it made and fails at the first error.
//!
//! `churn URL CALLERS seconds N`: the callers take and release `job:0`, `job:1` and so on, one each.
//! `churn URL CALLERS names N`: between them, they take and release that many names once.

use std::time::{Duration, Instant};

use dlock_core::Client;

async fn cycle_through(client: Client, numbers: impl Iterator<Item = usize>) -> usize {
    let mut cycles = 0;
    for number in numbers {
        client.acquire(format!("job:{number}")).await.unwrap().release().await.unwrap();
        cycles += 1;
    }
    cycles
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, callers, unit, amount] = &arguments[..] else { panic!("expected four arguments") };
    let [callers, amount] = [callers, amount].map(|number| number.parse().unwrap());
    let client = Client::connect(url).await.unwrap();
    let end = Instant::now() + Duration::from_secs(amount as u64);
    let mut tasks = tokio::task::JoinSet::new();
    for caller in 0..callers {
        let own = std::iter::from_fn(move || (Instant::now() < end).then_some(caller));
        match unit.as_str() {
            "seconds" => tasks.spawn(cycle_through(client.clone(), own)),
            "names" => {
                tasks.spawn(cycle_through(client.clone(), (caller..amount).step_by(callers)))
            }
            other => panic!("unknown unit {other}"),
        };
    }
    println!("{}", tasks.join_all().await.into_iter().sum::<usize>());
}
