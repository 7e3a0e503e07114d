// Taken now, so that a test's fake clock cannot stop a lease from running out.
const steady = performance.now.bind(performance);
/** @internal */
export const date = Date.now;

/** The two clocks may differ by this many milliseconds for no reason. */
const JITTER = 20;

let skew = date() - steady();
let suspended = 0;

/**
 * @internal A monotonic clock, in milliseconds, that counts suspended time.
 *
 * Only the wall clock runs on while a machine sleeps. So when that gains, the gain is counted,
 * although it may have been set forward.
 */
export function now(): number {
  const time = steady();
  const most = date() - time;
  if (most < skew - JITTER) {
    skew = most;
  } else if (most > skew + JITTER) {
    // Read in the other order, in case this thread was paused between the two.
    const gain = Math.max(0, date() - steady() - skew);
    skew += gain;
    suspended += gain;
  }
  return time + suspended;
}
