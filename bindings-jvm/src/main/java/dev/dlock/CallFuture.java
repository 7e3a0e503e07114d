package dev.dlock;

import java.lang.ref.Reference;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * The future of a native call. Completing it from outside withdraws the call, and releases a grant
 * that was already on its way.
 *
 * <p>The call is withdrawn before any dependent stage runs, since one may wait for the same lock.
 */
final class CallFuture<T> extends CompletableFuture<T> {
  private final long call;
  private final Function<Native.Grant, T> result;

  private CallFuture(long call, Function<Native.Grant, T> result) {
    this.call = call;
    this.result = result;
  }

  /** Makes a call and starts it. Even a bad argument is reported through the future. */
  static <T> CompletableFuture<T> start(LongSupplier call, Function<Native.Grant, T> result) {
    try {
      var future = new CallFuture<>(call.getAsLong(), result);
      Dispatcher.submit(future.call, outcome -> Workers.add(() -> future.deliver(outcome)));
      return future;
    } catch (DlockException error) {
      return failedFuture(error);
    }
  }

  private void deliver(Native.Outcome outcome) {
    Native.Grant grant;
    try {
      grant = Calls.grant(outcome);
    } catch (DlockException error) {
      super.completeExceptionally(error);
      return;
    }
    T value = result.apply(grant);
    if (!super.complete(value) && grant != null) {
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

  private void withdraw() {
    Dispatcher.cancel(call);
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    withdraw();
    return super.cancel(mayInterruptIfRunning);
  }

  @Override
  public boolean complete(T value) {
    withdraw();
    return super.complete(value);
  }

  @Override
  public boolean completeExceptionally(Throwable error) {
    Objects.requireNonNull(error);
    withdraw();
    return super.completeExceptionally(error);
  }

  @Override
  public CompletableFuture<T> completeAsync(Supplier<? extends T> supplier, Executor executor) {
    whenComplete((value, error) -> withdraw());
    return super.completeAsync(supplier, executor);
  }

  @Override
  public CompletableFuture<T> completeAsync(Supplier<? extends T> supplier) {
    return completeAsync(supplier, defaultExecutor());
  }

  @Override
  public void obtrudeValue(T value) {
    withdraw();
    super.obtrudeValue(value);
  }

  @Override
  public void obtrudeException(Throwable error) {
    Objects.requireNonNull(error);
    withdraw();
    super.obtrudeException(error);
  }
}
