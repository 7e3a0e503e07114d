//! Claims, pages and metrics, as the objects that `lib/operator.ts` describes.

use std::time::Duration;

use napi_derive::napi;

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Claim {
    pub granted: bool,
    pub shared: bool,
    pub limit: Option<u32>,
    pub token: Option<f64>,
    pub revoked: bool,
    pub foreign: Option<String>,
    pub host: Option<String>,
    pub pid: Option<u32>,
    pub language: Option<String>,
    pub label: Option<String>,
    pub age_ms: Option<f64>,
    pub remaining_ms: Option<f64>,
}

#[napi(object, object_from_js = false)]
pub struct Page {
    pub names: Vec<String>,
    pub next: Option<String>,
}

#[napi(object, object_from_js = false)]
pub struct Bucket {
    pub bound_ms: f64,
    pub count: f64,
}

#[napi(object, object_from_js = false)]
pub struct Histogram {
    pub buckets: Vec<Bucket>,
    pub count: f64,
    pub sum_ms: f64,
}

#[napi(object, object_from_js = false)]
pub struct Metrics {
    pub grants: f64,
    pub waits: f64,
    pub timeouts: f64,
    pub losses: f64,
    pub renewal_failures: f64,
    pub wait: Histogram,
    pub hold: Histogram,
}

fn millis(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e6
}

impl From<dlock_core::Claim> for Claim {
    fn from(claim: dlock_core::Claim) -> Self {
        Self {
            granted: claim.granted,
            shared: claim.shared,
            limit: claim.limit,
            token: claim.token.map(|token| token as f64),
            revoked: claim.revoked,
            foreign: claim.foreign,
            host: claim.host,
            pid: claim.pid,
            language: claim.language,
            label: claim.label,
            age_ms: claim.age.map(millis),
            remaining_ms: claim.remaining.map(millis),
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
        let bucket = |(bound, count)| Bucket { bound_ms: bound * 1000.0, count: count as f64 };
        Self {
            buckets: histogram.buckets().map(bucket).collect(),
            count: histogram.count() as f64,
            sum_ms: millis(histogram.sum()),
        }
    }
}

impl From<dlock_core::Metrics> for Metrics {
    fn from(metrics: dlock_core::Metrics) -> Self {
        Self {
            grants: metrics.grants as f64,
            waits: metrics.waits as f64,
            timeouts: metrics.timeouts as f64,
            losses: metrics.losses as f64,
            renewal_failures: metrics.renewal_failures as f64,
            wait: metrics.wait.into(),
            hold: metrics.hold.into(),
        }
    }
}
