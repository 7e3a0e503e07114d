/** Distributed locks that are fenced, fair and self-renewing. Start at {@link dev.dlock.Client}. */
module dev.dlock {
  // Only to see whether the application has configured it.
  requires static java.logging;

  exports dev.dlock;
}
