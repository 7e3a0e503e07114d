//! `list`, `inspect` and `watch`.

use std::thread;
use std::time::{Duration, SystemTime};

use dlock_core::{Claim, Client, ErrorKind};
use futures_util::future::join_all;

use crate::exit::{Exit, Result};
use crate::{block_on, claims, output};

/// The most names that are inspected together, however large a store's pages are.
const BATCH: usize = 1000;

pub fn list(client: &Client, prefix: &str) -> Result<Exit> {
    block_on(async {
        let (mut table, mut cursor, mut unread) = (claims::table(), None, None);
        loop {
            let mut page = client.list(prefix, cursor.as_deref()).await?;
            page.names.sort_unstable();
            for names in page.names.chunks(BATCH) {
                let mut found = Vec::new();
                for claims in join_all(names.iter().map(|name| client.inspect(name))).await {
                    found.push(match claims {
                        Ok(claims) => claims,
                        Err(error) if error.kind() == ErrorKind::Unavailable => {
                            return Err(error.into());
                        }
                        // One lock that cannot be read must not hide the rest.
                        Err(error) => {
                            unread.replace(error).inspect(|it| output::note(&it.to_string()));
                            Vec::new()
                        }
                    });
                }
                let locks = names.iter().zip(&found).filter(|(_, claims)| !claims.is_empty());
                output::print(&if output::is_json() {
                    locks.map(|(name, it)| output::json_line(&claims::json(name, it))).collect()
                } else {
                    table.format(locks.flat_map(|(name, it)| claims::rows(name, it)))
                })?;
            }
            cursor = page.next;
            if cursor.is_none() {
                return unread.map_or(Ok(Exit::OK), |error| Err(error.into()));
            }
        }
    })
}

pub fn inspect(client: &Client, name: &str) -> Result<Exit> {
    let found = client.inspect(name).wait()?;
    output::print(&match output::is_json() {
        true => output::json_line(&claims::json(name, &found)),
        false => text(name, &found),
    })?;
    Ok(Exit::OK)
}

pub fn watch(client: &Client, name: &str, interval: Duration) -> Result<Exit> {
    let (mut shown, mut is_cut_off) = (None, false);
    loop {
        match client.inspect(name).wait() {
            Ok(found) => {
                let state = Some(found.iter().cloned().map(timeless).collect::<Vec<_>>());
                if std::mem::take(&mut is_cut_off) || state != shown {
                    show_change(name, &found)?;
                }
                shown = state;
            }
            Err(error) if error.kind() == ErrorKind::Unavailable && shown.is_some() => {
                if !std::mem::replace(&mut is_cut_off, true) {
                    output::note(&format!("still trying: {error}"));
                }
            }
            Err(error) => return Err(error.into()),
        }
        thread::sleep(interval);
    }
}

fn timeless(mut claim: Claim) -> Claim {
    (claim.age, claim.remaining) = (None, None);
    claim
}

fn show_change(name: &str, found: &[Claim]) -> Result<()> {
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    if !output::is_json() {
        return output::print(&format!("{time}\n{}\n", text(name, found)));
    }
    let mut lock = claims::json(name, found);
    lock["time"] = time.into();
    output::print(&output::json_line(&lock))
}

fn text(name: &str, found: &[Claim]) -> String {
    match found {
        [] => "The lock is free.\n".into(),
        _ => claims::table().format(claims::rows(name, found)),
    }
}
