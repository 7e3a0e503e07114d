//! Workers on one cell, whose results are held against the writes that the store carried out.

use std::sync::{Arc, Mutex};

use super::WORK_ENDS;
use super::network::Network;
use super::world::Process;
use crate::host::{Host, Instant};
use crate::{Client, ErrorKind, lock};

/// A swap that was carried out: the value, which no two writes share, or none; and its version.
pub type Landing = (Option<[u8; 8]>, u64);

/// What each writer was told: its value's version, that it was refused, or nothing.
pub type Reports = Mutex<Vec<([u8; 8], Option<Option<u64>>)>>;

pub async fn work(
    process: Arc<Process>,
    client: Client,
    network: Arc<Network>,
    told: Arc<Reports>,
) {
    let (world, cell, mut version) = (&process.world, client.cell("c"), 0);
    while world.now() < WORK_ENDS {
        process.sleep(world.span(150)).await;
        let (start, value) = (lock(&network.landings).len(), world.below(u64::MAX).to_be_bytes());
        // Each version that the cell has had since the call started.
        let during = || {
            let versions = lock(&network.landings).iter().map(|it| it.1).collect::<Vec<_>>();
            [&[0], &versions[..]].concat().split_off(start)
        };
        let wanted = world.chance(0.5).then_some(version);
        let cancel = if world.chance(0.1) { process.now() + world.span(6) } else { Instant::NEVER };
        match world.below(20) {
            0 => assert!(cell.delete().await.is_err() || during().contains(&0)),
            1..8 => {
                let Ok(entry) = cell.get().await else { continue };
                version = entry.map_or(0, |entry| entry.version);
                assert!(during().contains(&version), "a stale read");
            }
            _ => {
                let outcome = tokio::select! {
                    biased;
                    () = process.sleep_until(cancel) => None,
                    outcome = cell.set(value).if_version(wanted).into_future() => Some(outcome),
                };
                let report = match outcome.map(|it| it.map_err(|error| error.kind())) {
                    Some(Ok(new)) => {
                        let before = during().into_iter().take_while(|it| *it != new).last();
                        assert!(before.is_some() && wanted.is_none_or(|it| Some(it) == before));
                        Some(Some(new))
                    }
                    Some(Err(ErrorKind::Conflict)) => {
                        assert!(
                            during().iter().any(|it| *it != wanted.unwrap()),
                            "a false conflict"
                        );
                        Some(None)
                    }
                    None | Some(Err(ErrorKind::Unavailable)) => None,
                    Some(Err(kind)) => panic!("{kind:?}"),
                };
                lock(&told).push((value, report));
            }
        }
    }
}

pub fn check(landings: &[Landing], told: &Reports) {
    let told = lock(told);
    for (value, report) in &*told {
        let versions: Vec<_> =
            landings.iter().filter(|it| it.0 == Some(*value)).map(|it| it.1).collect();
        assert!(versions.len() <= 1, "a write landed twice");
        assert!(report.is_none_or(|version| version == versions.first().copied()));
    }
    assert!(told.iter().filter(|(_, report)| matches!(report, Some(Some(_)))).count() > 20);
}
