//! Claims, pages and metrics, as the objects that `lib/operator.ts` describes.
//!
//! The punctuation is written here because `serde_json`'s trees and floats would make the
//! WebAssembly module much larger.

use std::time::Duration;

use dlock_core::{Claim, Histogram, Lease, Metrics, Page};
use serde_core::Serialize;

pub fn plain(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_else(|_| unreachable!("text and integers are JSON"))
}

pub fn object(fields: &[(&str, String)]) -> String {
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("\"{name}\":{value}")).collect();
    format!("{{{}}}", fields.join(","))
}

fn array(items: &mut dyn Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(","))
}

fn millis(duration: Option<Duration>) -> String {
    duration.map_or("null".into(), |it| format!("{}e-6", it.as_nanos()))
}

pub fn claims(claims: &[Claim]) -> String {
    array(&mut claims.iter().map(|claim| {
        object(&[
            ("granted", plain(claim.granted)),
            ("shared", plain(claim.shared)),
            ("limit", plain(claim.limit)),
            ("token", plain(claim.token)),
            ("revoked", plain(claim.revoked)),
            ("foreign", plain(&claim.foreign)),
            ("host", plain(&claim.host)),
            ("pid", plain(claim.pid)),
            ("language", plain(&claim.language)),
            ("label", plain(&claim.label)),
            ("ageMs", millis(claim.age)),
            ("remainingMs", millis(claim.remaining)),
        ])
    }))
}

pub fn page(page: &Page) -> String {
    object(&[("names", plain(&page.names)), ("next", plain(&page.next))])
}

pub fn tokens(lease: &Lease) -> String {
    array(&mut lease.tokens().map(plain))
}

/// The last bucket's bound, which is infinite, becomes `null`.
pub fn metrics(metrics: &Metrics) -> String {
    let bucket = |(bound, count): (f64, u64)| {
        let bound = millis(Duration::try_from_secs_f64(bound).ok());
        object(&[("boundMs", bound), ("count", plain(count))])
    };
    let histogram = |it: &Histogram| {
        object(&[
            ("buckets", array(&mut it.buckets().map(bucket))),
            ("count", plain(it.count())),
            ("sumMs", millis(Some(it.sum()))),
        ])
    };
    object(&[
        ("grants", plain(metrics.grants)),
        ("waits", plain(metrics.waits)),
        ("timeouts", plain(metrics.timeouts)),
        ("losses", plain(metrics.losses)),
        ("renewalFailures", plain(metrics.renewal_failures)),
        ("wait", histogram(&metrics.wait)),
        ("hold", histogram(&metrics.hold)),
    ])
}
