//! The ops for cells, elections and latches.

use std::time::UNIX_EPOCH;

use dlock_core::{Client, Entry, Leader, Result};
use serde_json::{Value, json};

use crate::seconds;

fn entry(entry: Option<&Entry>) -> Value {
    json!(entry.map(|entry| {
        let written = entry.written.duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
        let value = str::from_utf8(&entry.value).unwrap();
        json!({ "value": value, "version": entry.version, "written": written })
    }))
}

fn leader(leader: Option<&Leader>) -> Value {
    json!(leader.map(|leader| json!({ "value": leader.value, "token": leader.token })))
}

fn add_one(old: Option<&[u8]>) -> String {
    (old.map_or(0, |old| str::from_utf8(old).unwrap().parse().unwrap()) + 1_u64).to_string()
}

/// Returns the reply's `result`.
pub async fn obey(client: &Client, line: &Value) -> Result<Value> {
    let name = line["name"].as_str().unwrap();
    let (cell, election) = (client.cell(name), client.election(name));
    let latch = || client.latch(name, line["count"].as_i64().unwrap());
    let say = |item| println!("{}", json!({ "seen": line["id"], "item": item }));
    Ok(match line["op"].as_str().unwrap() {
        "get" => entry(cell.get().await?.as_ref()),
        "set" | "delete" => {
            let write = line["value"].as_str().map_or(cell.delete(), |value| cell.set(value));
            json!(
                write.if_version(line["if_version"].as_u64()).token(line["token"].as_u64()).await?
            )
        }
        "increment" => json!(cell.update(add_one).await?),
        "watch" => {
            let mut last = cell.get().await?;
            loop {
                say(entry(last.as_ref()));
                last = cell.changed(last.map_or(0, |entry| entry.version), None).await?;
            }
        }
        "leader" => leader(election.leader().await?.as_ref()),
        "observe" => {
            let mut last = election.leader().await?;
            loop {
                say(leader(last.as_ref()));
                last = election.changed(last.map_or(0, |leader| leader.token), None).await?;
            }
        }
        "count_down" => json!(latch().count_down(line["key"].as_str()).await?),
        "latch_remaining" => json!(latch().remaining().await?),
        "latch_wait" => json!(latch().opened(seconds(&line["timeout"])).await?),
        "latch_delete" => json!(latch().delete().await?),
        "stripe" => {
            let (key, stripes) = (line["key"].as_str().unwrap(), line["stripes"].as_i64().unwrap());
            json!(dlock_core::stripe(name, key, stripes)?)
        }
        _ => crate::operator::obey(client, line).await?,
    })
}
