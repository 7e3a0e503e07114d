package dev.dlock;

import java.lang.ref.Reference;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * The future of a native call. Completing it from outside withdraws the call, and releases a grant
 * that was already on its way.
 */
class CallFuture<T> extends WithdrawingFuture<T> {
  private final Function<Native.Outcome, T> result;
  private volatile long call;

  CallFuture(Function<Native.Outcome, T> result) {
    this.result = result;
  }

  /** Makes the call and starts it. Even a bad argument is reported through the future. */
  final CompletableFuture<T> start(LongSupplier make) {
    if (Calls.onVirtualThread()) {
      Exit.noteVirtualThread();
    }
    try {
      call = make.getAsLong();
      Dispatcher.submit(call, outcome -> Workers.add(() -> deliver(outcome)));
    } catch (DlockException error) {
      settle(null, error);
    }
    return this;
  }

  @Override
  final void withdraw() {
    Dispatcher.cancel(call);
  }

  private void deliver(Native.Outcome outcome) {
    try {
      Calls.checked(outcome);
    } catch (DlockException error) {
      settle(null, error);
      return;
    }
    T value = result.apply(outcome);
    Native.Grant grant = outcome.grant();
    if (!settle(value, null) && grant != null) {
      try {
        Native.leaseReleaseNow(grant.lease());
      } catch (DlockException.LockLost nobodysLoss) {
        // The aim was that nobody holds it.
      } finally {
        // Or the cleaner could free the handle first, and the lock would stay held.
        Reference.reachabilityFence(value);
      }
    }
  }
}
