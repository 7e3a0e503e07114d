package dev.dlock;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/**
 * A fair {@link Lock} that re-enters by thread. A client's instances for one name and mode are
 * interchangeable. Any method may throw a {@link DlockException}: an unreachable store is never
 * reported as a busy lock.
 */
public final class DistributedLock implements Lock {
  /** The leases that each thread has yet to unlock, newest first. Unset while it has none. */
  private static final ThreadLocal<Map<Key, Deque<Lease>>> HELD = new ThreadLocal<>();

  private record Key(Client client, String name, boolean shared) {}

  private final Key key;
  private final AcquireOptions options;

  DistributedLock(Client client, String name, AcquireOptions options) {
    this.options = Arguments.required("options", options);
    this.key = new Key(client, Arguments.required("the lock name", name), options.isShared());
  }

  /** Waits for the lock. An interrupt neither ends the wait nor costs its place in the queue. */
  @Override
  public void lock() {
    keep(Calls.awaitUninterruptibly(start(false, options)));
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    keep(Calls.await(start(false, options)));
  }

  @Override
  public boolean tryLock() {
    return keep(Calls.awaitUninterruptibly(start(true, options)));
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    var timeout = Duration.ofNanos(Math.max(0, Arguments.required("unit", unit).toNanos(time)));
    try {
      return keep(Calls.await(start(false, options.timeout(timeout))));
    } catch (DlockException.Timeout busy) {
      return false;
    }
  }

  /**
   * Releases the calling thread's latest hold.
   *
   * @throws DlockException.LockLost if its lease had been lost
   * @throws IllegalMonitorStateException if the thread has not locked
   */
  @Override
  public void unlock() {
    Deque<Lease> leases = leases();
    Lease lease = leases.pop();
    if (leases.isEmpty()) {
      Map<Key, Deque<Lease>> held = HELD.get();
      held.remove(key);
      if (held.isEmpty()) {
        HELD.remove();
      }
    }
    lease.release();
  }

  /**
   * {@return the lease of the calling thread's latest hold, for its token and its validity}
   *
   * @throws IllegalMonitorStateException if the thread has not locked
   */
  public Lease lease() {
    return leases().peek();
  }

  /**
   * Not supported.
   *
   * @throws UnsupportedOperationException always
   */
  @Override
  public Condition newCondition() {
    throw new UnsupportedOperationException("a distributed lock has no conditions");
  }

  @Override
  public String toString() {
    return "DistributedLock[" + key.name() + (key.shared() ? ", shared]" : "]");
  }

  private long start(boolean once, AcquireOptions options) {
    return key.client().blockingCall(once, key.name(), options.scoped());
  }

  private boolean keep(Native.Outcome outcome) {
    Native.Grant grant = outcome.grant();
    if (grant == null) {
      return false;
    }
    if (HELD.get() == null) {
      HELD.set(new HashMap<>());
    }
    HELD.get().computeIfAbsent(key, any -> new ArrayDeque<>(2)).push(new Lease(key.name(), grant));
    return true;
  }

  private Deque<Lease> leases() {
    Map<Key, Deque<Lease>> held = HELD.get();
    Deque<Lease> leases = held == null ? null : held.get(key);
    if (leases == null) {
      throw new IllegalMonitorStateException("this thread has not locked \"" + key.name() + "\"");
    }
    return leases;
  }
}
