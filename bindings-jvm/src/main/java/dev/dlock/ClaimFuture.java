package dev.dlock;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The future of an acquire.
 *
 * <p>{@link CompletableFuture} skips the function of a stage that has been cancelled or has timed
 * out, and then nobody would release the lease. So the caller gets a stand-in for each stage that
 * is handed the lease. Giving up on it withdraws the claim, or else the function still runs.
 */
final class ClaimFuture<T> extends CallFuture<T> {
  ClaimFuture(Function<Native.Outcome, T> result) {
    super(result);
  }

  @Override
  public <U> CompletableFuture<U> thenApply(Function<? super T, ? extends U> work) {
    return new Stage<>(this, super.thenApply(work));
  }

  @Override
  public <U> CompletableFuture<U> thenApplyAsync(Function<? super T, ? extends U> work) {
    return new Stage<>(this, super.thenApplyAsync(work));
  }

  @Override
  public <U> CompletableFuture<U> thenApplyAsync(
      Function<? super T, ? extends U> work, Executor executor) {
    return new Stage<>(this, super.thenApplyAsync(work, executor));
  }

  @Override
  public CompletableFuture<Void> thenAccept(Consumer<? super T> work) {
    return new Stage<>(this, super.thenAccept(work));
  }

  @Override
  public CompletableFuture<Void> thenAcceptAsync(Consumer<? super T> work) {
    return new Stage<>(this, super.thenAcceptAsync(work));
  }

  @Override
  public CompletableFuture<Void> thenAcceptAsync(Consumer<? super T> work, Executor executor) {
    return new Stage<>(this, super.thenAcceptAsync(work, executor));
  }

  @Override
  public <U> CompletableFuture<U> thenCompose(
      Function<? super T, ? extends CompletionStage<U>> work) {
    return new Stage<>(this, super.thenCompose(work));
  }

  @Override
  public <U> CompletableFuture<U> thenComposeAsync(
      Function<? super T, ? extends CompletionStage<U>> work) {
    return new Stage<>(this, super.thenComposeAsync(work));
  }

  @Override
  public <U> CompletableFuture<U> thenComposeAsync(
      Function<? super T, ? extends CompletionStage<U>> work, Executor executor) {
    return new Stage<>(this, super.thenComposeAsync(work, executor));
  }

  @Override
  public <U> CompletableFuture<U> handle(BiFunction<? super T, Throwable, ? extends U> work) {
    return new Stage<>(this, super.handle(work));
  }

  @Override
  public <U> CompletableFuture<U> handleAsync(BiFunction<? super T, Throwable, ? extends U> work) {
    return new Stage<>(this, super.handleAsync(work));
  }

  @Override
  public <U> CompletableFuture<U> handleAsync(
      BiFunction<? super T, Throwable, ? extends U> work, Executor executor) {
    return new Stage<>(this, super.handleAsync(work, executor));
  }

  @Override
  public CompletableFuture<T> whenComplete(BiConsumer<? super T, ? super Throwable> work) {
    return new Stage<>(this, super.whenComplete(work));
  }

  @Override
  public CompletableFuture<T> whenCompleteAsync(BiConsumer<? super T, ? super Throwable> work) {
    return new Stage<>(this, super.whenCompleteAsync(work));
  }

  @Override
  public CompletableFuture<T> whenCompleteAsync(
      BiConsumer<? super T, ? super Throwable> work, Executor executor) {
    return new Stage<>(this, super.whenCompleteAsync(work, executor));
  }

  private static final class Stage<U> extends WithdrawingFuture<U> {
    private final CompletableFuture<?> claim;

    /** Keeps the claim's cancellation from replacing the outcome that caused it. */
    private volatile boolean givenUp;

    Stage(CompletableFuture<?> claim, CompletableFuture<U> work) {
      this.claim = claim;
      work.handle((value, error) -> !givenUp && settle(value, error));
    }

    @Override
    void withdraw() {
      givenUp = true;
      claim.cancel(false);
    }
  }
}
