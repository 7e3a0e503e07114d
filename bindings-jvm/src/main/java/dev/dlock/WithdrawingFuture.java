package dev.dlock;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/**
 * A future that withdraws its work when it is completed from outside, and before any dependent
 * stage runs, since one may wait for the same lock.
 */
abstract class WithdrawingFuture<T> extends CompletableFuture<T> {
  /** May be called more than once, and after the work has ended. */
  abstract void withdraw();

  /** Completes from inside: with {@code error}, unless it is null. False if it is too late. */
  final boolean settle(T value, Throwable error) {
    return error == null ? super.complete(value) : super.completeExceptionally(error);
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
