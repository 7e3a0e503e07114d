//! The ops that an operator's tools would use.

use dlock_core::{Claim, Client, Histogram, Result};
use serde_json::{Value, json};

fn claim(claim: &Claim) -> Value {
    let [age, remaining] = [claim.age, claim.remaining].map(|it| it.map(|it| it.as_secs_f64()));
    json!({
        "granted": claim.granted, "shared": claim.shared, "limit": claim.limit,
        "token": claim.token, "revoked": claim.revoked, "foreign": claim.foreign,
        "host": claim.host, "pid": claim.pid, "language": claim.language, "label": claim.label,
        "age": age, "remaining": remaining,
    })
}

fn histogram(histogram: &Histogram) -> Value {
    let counts: Vec<_> = histogram.buckets().map(|(_, count)| count).collect();
    json!({ "counts": counts, "sum": histogram.sum().as_secs_f64() })
}

/// Returns the reply's `result`.
pub async fn obey(client: &Client, line: &Value) -> Result<Value> {
    let name = line["name"].as_str().unwrap();
    Ok(match line["op"].as_str().unwrap() {
        "inspect" => client.inspect(name).await?.iter().map(claim).collect(),
        "list" => {
            let mut page = client.list(name, None).await?;
            let mut names = std::mem::take(&mut page.names);
            while let Some(cursor) = &page.next {
                page = client.list(name, Some(cursor)).await?;
                names.append(&mut page.names);
            }
            json!(names)
        }
        "revoke" => {
            json!(client.revoke(name, line["token"].as_u64().unwrap(), line["now"] == true).await?)
        }
        "metrics" => {
            let it = client.metrics();
            json!({
                "grants": it.grants, "waits": it.waits, "timeouts": it.timeouts,
                "losses": it.losses, "renewal_failures": it.renewal_failures,
                "wait": histogram(&it.wait), "hold": histogram(&it.hold),
            })
        }
        other => panic!("unknown op {other}"),
    })
}
