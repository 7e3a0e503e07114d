package dev.dlock;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Lets callers wait until a number of others have arrived. It stays open, and stored, until it is
 * deleted.
 *
 * <p>An interrupt ends any blocking call but {@code await} with {@link DlockException.Cancelled}.
 */
public final class Latch {
  private final Client client;
  private final String name;
  private final int count;

  Latch(Client client, String name, int count) {
    this.client = client;
    this.name = Arguments.required("the latch name", name);
    this.count = count;
  }

  /**
   * Counts one arrival.
   *
   * @return how many are left
   */
  public int countDown() {
    return left(Calls.awaitUnchecked(countDownCall(null)));
  }

  /**
   * Counts an arrival that may be repeated.
   *
   * @param key up to 256 bytes; all calls with one key count once
   * @return how many are left
   */
  public int countDown(String key) {
    return left(Calls.awaitUnchecked(countDownCall(Arguments.required("the key", key))));
  }

  /** {@return how many are left, once an arrival is counted} */
  public CompletableFuture<Integer> countDownAsync() {
    return new CallFuture<>(Latch::left).start(() -> countDownCall(null));
  }

  /**
   * {@return how many are left, once an arrival is counted}
   *
   * @param key up to 256 bytes; all calls with one key count once
   */
  public CompletableFuture<Integer> countDownAsync(String key) {
    return new CallFuture<>(Latch::left)
        .start(() -> countDownCall(Arguments.required("the key", key)));
  }

  /** {@return how many have yet to arrive} */
  public int remaining() {
    return left(Calls.awaitUnchecked(remainingCall()));
  }

  /** {@return how many have yet to arrive} */
  public CompletableFuture<Integer> remainingAsync() {
    return new CallFuture<>(Latch::left).start(this::remainingCall);
  }

  /**
   * Waits until all have arrived, for as long as it takes.
   *
   * @throws InterruptedException if the thread is interrupted
   */
  public void await() throws InterruptedException {
    Calls.await(awaitCall(null));
  }

  /**
   * Waits until all have arrived.
   *
   * @param timeout how long to wait
   * @throws DlockException.Timeout if some are still missing
   * @throws InterruptedException if the thread is interrupted
   */
  public void await(Duration timeout) throws InterruptedException {
    Calls.await(awaitCall(Arguments.seconds("timeout", timeout)));
  }

  /** {@return a future that completes once all have arrived} Cancel it to end the wait. */
  public CompletableFuture<Void> awaitAsync() {
    return new CallFuture<Void>(none -> null).start(() -> awaitCall(null));
  }

  /**
   * {@return a future that completes once all have arrived}
   *
   * @param timeout how long until it fails with {@link DlockException.Timeout}
   */
  public CompletableFuture<Void> awaitAsync(Duration timeout) {
    return new CallFuture<Void>(none -> null)
        .start(() -> awaitCall(Arguments.seconds("timeout", timeout)));
  }

  /**
   * Removes the latch, so that its name starts again from the count. A waiter that has not yet seen
   * it open goes on waiting.
   */
  public void delete() {
    Calls.awaitUnchecked(deleteCall());
  }

  /** {@return the store's answer to a {@link #delete}} */
  public CompletableFuture<Void> deleteAsync() {
    return new CallFuture<Void>(none -> null).start(this::deleteCall);
  }

  @Override
  public String toString() {
    return "Latch[" + name + ", count " + count + "]";
  }

  private long countDownCall(String key) {
    return client.call(handle -> Native.latchCountDown(handle, name, count, key));
  }

  private long remainingCall() {
    return client.call(handle -> Native.latchRemaining(handle, name, count));
  }

  private long awaitCall(Double timeout) {
    return client.call(handle -> Native.latchOpened(handle, name, count, timeout));
  }

  private long deleteCall() {
    return client.call(handle -> Native.latchDelete(handle, name, count));
  }

  private static int left(Native.Outcome outcome) {
    return outcome.number().intValue();
  }
}
