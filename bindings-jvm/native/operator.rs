//! The functions of `dlock.udl` that inspect, list, revoke and give metrics.

use dlock_core::Result;

use crate::api::CLIENTS;
use crate::glue::{Bucket, Claim, Histogram, Metrics, Page};
use crate::recipes::{call, unsigned};

pub fn client_inspect(client: i64, name: String) -> Result<i64> {
    call(client, |it| it.inspect(name))
}

pub fn client_list(client: i64, prefix: String, cursor: Option<String>) -> Result<i64> {
    call(client, |it| it.list(prefix, cursor.as_deref()))
}

pub fn client_revoke(client: i64, name: String, token: i64, now: bool) -> Result<i64> {
    let token = unsigned("a token", token)?;
    call(client, |it| it.revoke(name, token, now))
}

pub fn client_metrics(client: i64) -> Result<Metrics> {
    let metrics = CLIENTS.get(client)?.metrics();
    Ok(Metrics {
        grants: metrics.grants.cast_signed(),
        waits: metrics.waits.cast_signed(),
        timeouts: metrics.timeouts.cast_signed(),
        losses: metrics.losses.cast_signed(),
        renewal_failures: metrics.renewal_failures.cast_signed(),
        wait_time: metrics.wait.into(),
        hold_time: metrics.hold.into(),
    })
}

impl From<dlock_core::Claim> for Claim {
    fn from(claim: dlock_core::Claim) -> Self {
        Self {
            granted: claim.granted,
            shared: claim.shared,
            limit: claim.limit.map(u32::cast_signed),
            token: claim.token.map(u64::cast_signed),
            revoked: claim.revoked,
            foreign: claim.foreign,
            host: claim.host,
            pid: claim.pid.map(i64::from),
            language: claim.language,
            label: claim.label,
            age: claim.age.map(|it| it.as_secs_f64()),
            remaining: claim.remaining.map(|it| it.as_secs_f64()),
        }
    }
}

impl From<dlock_core::Page> for Page {
    fn from(page: dlock_core::Page) -> Self {
        Self { names: page.names, next: page.next }
    }
}

impl From<dlock_core::Histogram> for Histogram {
    fn from(histogram: dlock_core::Histogram) -> Self {
        let bucket = |(bound, count): (f64, u64)| Bucket { bound, count: count.cast_signed() };
        Self {
            buckets: histogram.buckets().map(bucket).collect(),
            count: histogram.count().cast_signed(),
            sum: histogram.sum().as_secs_f64(),
        }
    }
}
