package dev.dlock;

import java.time.Duration;

/**
 * The options of an acquire. An instance never changes: each method returns a new one.
 *
 * <pre>{@code
 * client.acquire("exports", new AcquireOptions().limit(3).timeout(Duration.ofSeconds(5)));
 * }</pre>
 */
public final class AcquireOptions {
  static final AcquireOptions NONE = new AcquireOptions();

  private final Double timeout;
  private final boolean shared;
  private final Integer limit;
  private final Long owner;
  private final String label;
  private final Double maxHold;

  /** Makes the options of an exclusive lock that is waited for without limit. */
  public AcquireOptions() {
    this(null, false, null, null, null, null);
  }

  private AcquireOptions(
      Double timeout, boolean shared, Integer limit, Long owner, String label, Double maxHold) {
    this.timeout = timeout;
    this.shared = shared;
    this.limit = limit;
    this.owner = owner;
    this.label = label;
    this.maxHold = maxHold;
  }

  /**
   * {@return options that fail with {@link DlockException.Timeout} if the lock stays busy}
   *
   * @param timeout how long to wait; zero tries once
   */
  public AcquireOptions timeout(Duration timeout) {
    double seconds = Arguments.seconds("timeout", timeout);
    return new AcquireOptions(seconds, shared, limit, owner, label, maxHold);
  }

  /** {@return the options of a read lock, which is shared with other read locks} */
  public AcquireOptions shared() {
    return new AcquireOptions(timeout, true, limit, owner, label, maxHold);
  }

  /**
   * {@return the options of a semaphore's permit, which never re-enters}
   *
   * @param limit how many permits there are
   */
  public AcquireOptions limit(int limit) {
    return new AcquireOptions(timeout, shared, limit, owner, label, maxHold);
  }

  /**
   * {@return options that re-enter if {@code owner} holds the name}
   *
   * @param owner a lease's {@link Lease#owner}, or {@link Owner#create}'s
   */
  public AcquireOptions owner(Owner owner) {
    long id = Arguments.required("owner", owner).id;
    return new AcquireOptions(timeout, shared, limit, id, label, maxHold);
  }

  /**
   * {@return options with a label}
   *
   * @param label text that a rival's timeout shows beside the holder
   */
  public AcquireOptions label(String label) {
    Arguments.required("label", label);
    return new AcquireOptions(timeout, shared, limit, owner, label, maxHold);
  }

  /**
   * {@return options for a holder that may hang}
   *
   * @param maxHold how long after its grant the lease is lost
   */
  public AcquireOptions maxHold(Duration maxHold) {
    double seconds = Arguments.seconds("maxHold", maxHold);
    return new AcquireOptions(timeout, shared, limit, owner, label, seconds);
  }

  boolean isShared() {
    return shared;
  }

  boolean isExclusive() {
    return !shared && limit == null;
  }

  /** These options for a scope, whose owner is the calling thread unless one was given. */
  AcquireOptions scoped() {
    return owner != null
        ? this
        : new AcquireOptions(timeout, shared, limit, Owner.ofThisThread(), label, maxHold);
  }

  Native.Terms terms(Long caller) {
    return new Native.Terms(timeout, shared, limit, owner, label, maxHold, caller);
  }
}
