package dev.dlock;

import java.lang.ref.Cleaner;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A held lock. It renews itself until it is released or lost, even if it is garbage-collected. Any
 * thread may release it.
 */
public final class Lease implements AutoCloseable {
  private static final long NO_CALL = 0;

  private final String name;
  private final Native.Grant grant;
  private final Handle handle;

  Lease(String name, Native.Grant grant) {
    this.name = name;
    this.grant = grant;
    this.handle = new Handle(grant.lease());
  }

  static Optional<Lease> ifGranted(String name, Native.Outcome outcome) {
    Native.Grant grant = outcome.grant();
    return grant == null ? Optional.empty() : Optional.of(new Lease(name, grant));
  }

  /** {@return the lock's name, without the client's prefix} Of several, it is the first given. */
  public String name() {
    return name;
  }

  /** {@return the fencing token, which is above that of every earlier conflicting grant} */
  public long token() {
    return grant.token();
  }

  /** {@return each name with its token, in the order in which they were given} */
  public Map<String, Long> tokens() {
    if (grant.parts() == null) {
      return Map.of(name, token());
    }
    var tokens = new LinkedHashMap<String, Long>();
    grant.parts().forEach(part -> tokens.put(part.lockName(), part.token()));
    return Collections.unmodifiableMap(tokens);
  }

  /** {@return the handle with which to re-enter this lock} */
  public Owner owner() {
    return new Owner(grant.owner());
  }

  /** {@return whether the lock is still held} It turns false before a rival can be granted. */
  public boolean valid() {
    return handle.remainingNanos() > 0;
  }

  /** {@return how long the lease stays valid if no further renewal succeeds} */
  public Duration remaining() {
    return Duration.ofNanos(handle.remainingNanos());
  }

  /**
   * Checks that the lock is still held.
   *
   * @throws DlockException.LockLost with the reason, if it is not
   */
  public void check() {
    if (!valid()) {
      throw ended();
    }
  }

  /**
   * Has {@code callback} run once if the lease is, or has been, lost. A release is no loss.
   *
   * @param callback runs on one of dlock's threads, and may block or call the client
   */
  public void onLost(Runnable callback) {
    if (handle.watch(Arguments.required("the callback", callback))) {
      Workers.add(callback);
      Workers.start();
    }
  }

  /**
   * Turns an exclusive lease into a shared one, with the same token and nobody in between. From
   * this call on, count it as shared, even if the call is interrupted or the store is unreachable.
   *
   * @throws DlockException.LockLost if the lease has ended
   * @throws DlockException.Cancelled if the thread is interrupted
   */
  public void downgrade() {
    Calls.awaitUnchecked(downgradeCall());
  }

  /**
   * Like {@link #downgrade}, without blocking.
   *
   * @return the store's answer
   */
  public CompletableFuture<Void> downgradeAsync() {
    return new CallFuture<Void>(none -> null).start(this::downgradeCall);
  }

  /**
   * Releases the lock, and waits for the store's answer for {@code connect_timeout} at most, even
   * on an interrupted thread. A second release does nothing.
   *
   * @throws DlockException.LockLost if the lease had been lost
   */
  public void release() {
    long call = handle.release(!Calls.onVirtualThread());
    if (call != NO_CALL) {
      Calls.awaitUninterruptibly(call);
    }
  }

  /**
   * Like {@link #release}, without blocking. The release goes on if the future is cancelled.
   *
   * @return the store's answer, which may be ignored
   */
  public CompletableFuture<Void> releaseAsync() {
    long call = handle.release(false);
    return call == NO_CALL
        ? CompletableFuture.completedFuture(null)
        : new CallFuture<Void>(none -> null).start(() -> call);
  }

  /** The same as {@link #release}. */
  @Override
  public void close() {
    release();
  }

  @Override
  public String toString() {
    return "Lease[" + name + ", token " + token() + (valid() ? ", valid]" : ", ended]");
  }

  private long downgradeCall() {
    long call = handle.downgrade();
    if (call == NO_CALL) {
      throw ended();
    }
    return call;
  }

  private DlockException ended() {
    String loss = handle.loss();
    return new DlockException.LockLost(
        loss != null ? loss : "the lock \"" + name + "\" is not held: it has been released");
  }

  /**
   * The native lease. A release frees it at once, so memory does not wait for the collector. The
   * monitor is never held across a wait, and keeps the cleaner away during a call.
   */
  private static final class Handle {
    private final long id;
    private final Cleaner.Cleanable cleanable;
    private boolean freed;
    private String lossWhenFreed;

    Handle(long id) {
      this.id = id;
      this.cleanable = Library.CLEANER.register(this, () -> Native.leaseFree(id));
    }

    synchronized long remainingNanos() {
      return freed ? 0 : Native.leaseRemaining(id);
    }

    synchronized String loss() {
      return freed ? lossWhenFreed : Native.leaseLoss(id);
    }

    /** True if the lease was lost and then freed, so that the caller must run the callback. */
    synchronized boolean watch(Runnable callback) {
      if (!freed) {
        Dispatcher.submit(
            Native.leaseWatch(id),
            outcome -> {
              if (outcome.failure() != null) {
                Workers.add(callback);
              }
            });
      }
      return lossWhenFreed != null;
    }

    synchronized long downgrade() {
      return freed ? NO_CALL : Native.leaseDowngrade(id);
    }

    synchronized long release(boolean blocking) {
      if (freed) {
        return NO_CALL;
      }
      long call = Native.leaseRelease(id, blocking);
      lossWhenFreed = Native.leaseLoss(id);
      freed = true;
      cleanable.clean();
      return call;
    }
  }
}
