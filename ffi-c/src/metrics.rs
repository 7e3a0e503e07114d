//! A client's running figures.

use std::mem::MaybeUninit;

use dlock_core::{Histogram, Metrics};

use crate::boundary::{enter, in_core, into_handle, required};
use crate::client::dlock_client;
use crate::status::dlock_status;

/// What one client had done in this process when it was asked. A name in `dlock_lock_all` counts
/// as a lock, and a re-entry does not.
pub struct dlock_metrics {
    core: Metrics,
    wait: dlock_histogram,
    hold: dlock_histogram,
}

/// Durations in seconds, counted as Prometheus counts them. It lasts as long as its
/// `dlock_metrics`.
pub struct dlock_histogram(Histogram);

/// Takes a snapshot, which asks nothing of the store and is yours to free. The figures start from
/// zero after a fork, and are zero once the client is closed.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_client_metrics(
    client: Option<&dlock_client>,
    metrics_out: Option<&mut MaybeUninit<*mut dlock_metrics>>,
) -> dlock_status {
    enter(|| {
        let client = &required("client", client)?.core;
        let out = required("metrics_out", metrics_out)?;
        let core = in_core(|| Ok(client.metrics()))?;
        let [wait, hold] = [core.wait.clone(), core.hold.clone()].map(dlock_histogram);
        out.write(into_handle(dlock_metrics { core, wait, hold }));
        Ok(())
    })
}

/// Leases that were handed to callers. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_grants(metrics: Option<&dlock_metrics>) -> u64 {
    metrics.map_or(0, |metrics| metrics.core.grants)
}

/// Claims that had to queue. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_waits(metrics: Option<&dlock_metrics>) -> u64 {
    metrics.map_or(0, |metrics| metrics.core.waits)
}

/// Waits that reached their timeout. A try that finds the lock busy is not one. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_timeouts(metrics: Option<&dlock_metrics>) -> u64 {
    metrics.map_or(0, |metrics| metrics.core.timeouts)
}

/// Leases that ended without a release or a close. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_losses(metrics: Option<&dlock_metrics>) -> u64 {
    metrics.map_or(0, |metrics| metrics.core.losses)
}

/// Renewals that the store failed, or that were under way when a connection broke. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_renewal_failures(metrics: Option<&dlock_metrics>) -> u64 {
    metrics.map_or(0, |metrics| metrics.core.renewal_failures)
}

/// The time from each call to its grant. NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_wait(metrics: Option<&dlock_metrics>) -> Option<&dlock_histogram> {
    metrics.map(|metrics| &metrics.wait)
}

/// The time from each grant to its release or loss. NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_hold(metrics: Option<&dlock_metrics>) -> Option<&dlock_histogram> {
    metrics.map(|metrics| &metrics.hold)
}

/// Frees the snapshot, with its histograms.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_metrics_free(metrics: Option<Box<dlock_metrics>>) {
    drop(metrics);
}

/// How many buckets there are. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_histogram_size(histogram: Option<&dlock_histogram>) -> usize {
    histogram.map_or(0, |histogram| histogram.0.buckets().count())
}

/// The upper bound of the bucket at `index`, from 0. The last is infinity. 0 past the end, and for
/// NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_histogram_bound_seconds_at(
    histogram: Option<&dlock_histogram>,
    index: usize,
) -> f64 {
    bucket(histogram, index).0
}

/// How many durations were no longer than the bound at `index`. 0 past the end, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_histogram_count_at(
    histogram: Option<&dlock_histogram>,
    index: usize,
) -> u64 {
    bucket(histogram, index).1
}

/// How many durations there were. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_histogram_count(histogram: Option<&dlock_histogram>) -> u64 {
    histogram.map_or(0, |histogram| histogram.0.count())
}

/// The total of the durations. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_histogram_sum_seconds(histogram: Option<&dlock_histogram>) -> f64 {
    histogram.map_or(0.0, |histogram| histogram.0.sum().as_secs_f64())
}

fn bucket(histogram: Option<&dlock_histogram>, index: usize) -> (f64, u64) {
    histogram.and_then(|histogram| histogram.0.buckets().nth(index)).unwrap_or_default()
}
