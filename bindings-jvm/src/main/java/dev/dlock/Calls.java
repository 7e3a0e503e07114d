package dev.dlock;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/**
 * Waits for native calls, and returns their outcomes or throws their failures.
 *
 * <p>A platform thread does the I/O itself, in slices. A virtual thread would pin its carrier that
 * way, so it parks until the dispatcher has the outcome.
 */
final class Calls {
  private Calls() {}

  /** An interrupt withdraws the call, unless the outcome came first; then the flag stays set. */
  static Native.Outcome await(long call) throws InterruptedException {
    if (onVirtualThread()) {
      return checked(park(call));
    }
    while (!Thread.interrupted()) {
      Native.Outcome outcome = Native.callWait(call);
      if (outcome != null) {
        return checked(outcome);
      }
    }
    Native.callCancel(call);
    throw new InterruptedException();
  }

  /** Like {@link #await}, for a method that declares no checked exception. */
  static Native.Outcome awaitUnchecked(long call) {
    try {
      return await(call);
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw new DlockException.Cancelled("the thread was interrupted");
    }
  }

  static Native.Outcome awaitUninterruptibly(long call) {
    Native.Outcome outcome = onVirtualThread() ? submit(call).join() : null;
    while (outcome == null) {
      outcome = Native.callWait(call);
    }
    return checked(outcome);
  }

  static Native.Outcome checked(Native.Outcome outcome) {
    Native.Failure failure = outcome.failure();
    if (failure != null) {
      throw DlockException.of(failure.kind(), failure.message());
    }
    return outcome;
  }

  /** Names the calling thread to the core, for an acquire that it will wait for. */
  static Long caller() {
    return Thread.currentThread().threadId();
  }

  static boolean onVirtualThread() {
    return Thread.currentThread().isVirtual();
  }

  private static Native.Outcome park(long call) throws InterruptedException {
    if (Thread.interrupted()) {
      Native.callCancel(call);
      throw new InterruptedException();
    }
    CompletableFuture<Native.Outcome> outcome = submit(call);
    try {
      return outcome.get();
    } catch (InterruptedException interrupt) {
      if (Dispatcher.cancel(call)) {
        throw interrupt;
      }
      Thread.currentThread().interrupt();
      return outcome.join();
    } catch (ExecutionException neverFails) {
      throw new AssertionError(neverFails);
    }
  }

  private static CompletableFuture<Native.Outcome> submit(long call) {
    Exit.noteVirtualThread();
    var outcome = new CompletableFuture<Native.Outcome>();
    Dispatcher.submit(call, outcome::complete);
    return outcome;
  }
}
