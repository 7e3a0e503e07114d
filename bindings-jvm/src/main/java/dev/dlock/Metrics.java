package dev.dlock;

import java.time.Duration;
import java.util.List;

/**
 * What one client has done. A name in {@code lockAll} counts as a lock, and a re-entry does not.
 *
 * @param grants leases that were handed to callers
 * @param waits claims that had to queue
 * @param timeouts waits that reached their timeout; a try that finds the lock busy is not one
 * @param losses leases that ended without a release or a close
 * @param renewalFailures renewals that the store failed, or that a broken connection cut short
 * @param waitTime the time from each call to its grant
 * @param holdTime the time from each grant to its release or loss
 */
public record Metrics(
    long grants,
    long waits,
    long timeouts,
    long losses,
    long renewalFailures,
    Histogram waitTime,
    Histogram holdTime) {
  /**
   * Durations, counted as Prometheus counts them.
   *
   * @param buckets in the order of their bounds, of which the last is infinity
   * @param count how many durations there were
   * @param sum their total
   */
  public record Histogram(List<Bucket> buckets, long count, Duration sum) {}

  /**
   * One step of a histogram.
   *
   * @param boundSeconds its upper bound
   * @param count how many durations were no longer than that
   */
  public record Bucket(double boundSeconds, long count) {}
}
