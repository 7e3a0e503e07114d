package dev.dlock;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongUnaryOperator;

/**
 * A handle to a lock store. Make one and share it: all its locks use one connection.
 *
 * <p>{@code acquire} and its relatives return a detached {@link Lease}, which re-enters only with
 * {@link AcquireOptions#owner}. {@code withLock} and {@code getLock} re-enter by thread.
 *
 * <p>A method that returns a future reports every error through it. Cancelling or otherwise
 * completing that future withdraws the claim. So does giving up on a stage made directly from it by
 * {@code thenApply}, {@code thenAccept}, {@code thenCompose}, {@code handle} or {@code
 * whenComplete}; if the grant came first, its function still runs. Dependent stages run on dlock's
 * threads, and may block.
 */
public final class Client extends Recipes implements AutoCloseable {
  /**
   * Work to do under a lock.
   *
   * @param <E> what it may throw
   */
  @FunctionalInterface
  public interface Action<E extends Exception> {
    /**
     * Does the work.
     *
     * @param lease the held lock
     * @throws E if the work fails
     */
    void run(Lease lease) throws E;
  }

  /**
   * Work to do under a lock, with a result.
   *
   * @param <T> its result
   * @param <E> what it may throw
   */
  @FunctionalInterface
  public interface Task<T, E extends Exception> {
    /**
     * Does the work.
     *
     * @param lease the held lock
     * @return the result
     * @throws E if the work fails
     */
    T call(Lease lease) throws E;
  }

  final long handle;

  private Client(long handle) {
    this.handle = handle;
    Library.CLEANER.register(this, () -> Native.clientFree(handle));
  }

  /** {@return a client that is connected to the address in {@code DLOCK_URL}} */
  public static Client connect() {
    return connect(null);
  }

  /**
   * {@return a connected client}
   *
   * @param url the store's address, such as {@code redis://localhost}
   */
  public static Client connect(String url) {
    return connect(url, new ClientOptions());
  }

  /**
   * Connects, retrying transient failures until {@code connect_timeout}.
   *
   * @param url the store's address, or null for {@code DLOCK_URL}
   * @param options the client's options
   * @return the client
   * @throws DlockException.Cancelled if the thread is interrupted
   */
  public static Client connect(String url, ClientOptions options) {
    Client client = create(url, options);
    try {
      Calls.awaitUnchecked(Native.clientReady(client.handle));
      return client;
    } catch (DlockException error) {
      client.closeAsync();
      throw error;
    }
  }

  /**
   * Like {@link #connect(String, ClientOptions)}, without blocking.
   *
   * @param url the store's address, or null for {@code DLOCK_URL}
   * @param options the client's options
   * @return the client, once it is connected
   */
  public static CompletableFuture<Client> connectAsync(String url, ClientOptions options) {
    Client client;
    try {
      client = create(url, options);
    } catch (DlockException error) {
      return CompletableFuture.failedFuture(error);
    }
    var future = new CallFuture<>(none -> client).start(() -> Native.clientReady(client.handle));
    future.whenComplete((connected, error) -> {
      if (connected != client) {
        client.closeAsync();
      }
    });
    return future;
  }

  /**
   * {@return a client that connects at first use}
   *
   * @param url the store's address, or null for {@code DLOCK_URL}
   */
  public static Client create(String url) {
    return create(url, new ClientOptions());
  }

  /**
   * Checks the address and the options, but connects at first use, so it suits a static field.
   *
   * @param url the store's address, or null for {@code DLOCK_URL}
   * @param options the client's options
   * @return the client
   */
  public static Client create(String url, ClientOptions options) {
    Library.load();
    if (Arguments.required("options", options).credentials == null) {
      return new Client(Native.clientNew(url, options.settings, null));
    }
    var desk = new Desk(Native.deskNew(), options.credentials);
    desk.awaitRequest();
    return new Client(Native.clientNew(url, options.settings, desk.handle()));
  }

  /**
   * Waits for an exclusive lock, for as long as it takes.
   *
   * @param name the lock's name
   * @return the lease
   * @throws InterruptedException if the thread is interrupted; the claim is withdrawn
   */
  public Lease acquire(String name) throws InterruptedException {
    return acquire(name, AcquireOptions.NONE);
  }

  /**
   * Waits for an exclusive lock.
   *
   * @param name the lock's name
   * @param timeout how long to wait
   * @return the lease
   * @throws DlockException.Timeout if the lock stays busy
   * @throws InterruptedException if the thread is interrupted; the claim is withdrawn
   */
  public Lease acquire(String name, Duration timeout) throws InterruptedException {
    return acquire(name, AcquireOptions.NONE.timeout(timeout));
  }

  /**
   * Waits for a lock, in arrival order.
   *
   * @param name the lock's name
   * @param options the kind of lock, and how long to wait
   * @return the lease
   * @throws InterruptedException if the thread is interrupted; the claim is withdrawn
   */
  public Lease acquire(String name, AcquireOptions options) throws InterruptedException {
    return new Lease(name, Calls.await(blockingCall(false, name, options)).grant());
  }

  /**
   * {@return an exclusive lease, or nothing if the lock is busy}
   *
   * @param name the lock's name
   */
  public Optional<Lease> tryAcquire(String name) {
    return tryAcquire(name, AcquireOptions.NONE);
  }

  /**
   * Asks for a lock once.
   *
   * @param name the lock's name
   * @param options the kind of lock; a timeout is ignored
   * @return the lease, or nothing if the lock is busy, which never stands for unreachable
   * @throws DlockException.Cancelled if the thread is interrupted
   */
  public Optional<Lease> tryAcquire(String name, AcquireOptions options) {
    return Lease.ifGranted(name, Calls.awaitUnchecked(blockingCall(true, name, options)));
  }

  /**
   * {@return an exclusive lease, once it is granted}
   *
   * @param name the lock's name
   */
  public CompletableFuture<Lease> acquireAsync(String name) {
    return acquireAsync(name, AcquireOptions.NONE);
  }

  /**
   * {@return a lease, once it is granted}
   *
   * @param name the lock's name
   * @param options the kind of lock, and how long to wait
   */
  public CompletableFuture<Lease> acquireAsync(String name, AcquireOptions options) {
    return new ClaimFuture<>(outcome -> new Lease(name, outcome.grant()))
        .start(() -> call(false, name, options, null));
  }

  /**
   * {@return an exclusive lease, or nothing if the lock is busy}
   *
   * @param name the lock's name
   */
  public CompletableFuture<Optional<Lease>> tryAcquireAsync(String name) {
    return tryAcquireAsync(name, AcquireOptions.NONE);
  }

  /**
   * {@return a lease, or nothing if the lock is busy}
   *
   * @param name the lock's name
   * @param options the kind of lock; a timeout is ignored
   */
  public CompletableFuture<Optional<Lease>> tryAcquireAsync(String name, AcquireOptions options) {
    return new ClaimFuture<>(outcome -> Lease.ifGranted(name, outcome))
        .start(() -> call(true, name, options, null));
  }

  /**
   * Runs {@code action} under an exclusive lock.
   *
   * @param <E> what the action may throw
   * @param name the lock's name
   * @param action the work
   * @throws E if the action does
   * @throws InterruptedException if the wait is interrupted
   */
  public <E extends Exception> void withLock(String name, Action<E> action)
      throws E, InterruptedException {
    withLock(name, AcquireOptions.NONE, action);
  }

  /**
   * Runs {@code action} under a lock, which re-enters by thread.
   *
   * @param <E> what the action may throw
   * @param name the lock's name
   * @param options the kind of lock, and how long to wait
   * @param action the work
   * @throws E if the action does
   * @throws DlockException.LockLost if the lease was lost, and the action threw nothing
   * @throws InterruptedException if the wait is interrupted
   */
  public <E extends Exception> void withLock(String name, AcquireOptions options, Action<E> action)
      throws E, InterruptedException {
    Arguments.required("the action", action);
    try (Lease lease = acquireScoped(name, options)) {
      action.run(lease);
    }
  }

  /**
   * Like {@link #withLock(String, Action)}, for work with a result.
   *
   * @param <T> the task's result
   * @param <E> what the task may throw
   * @param name the lock's name
   * @param task the work
   * @return the task's result
   * @throws E if the task does
   * @throws InterruptedException if the wait is interrupted
   */
  public <T, E extends Exception> T callWithLock(String name, Task<T, E> task)
      throws E, InterruptedException {
    return callWithLock(name, AcquireOptions.NONE, task);
  }

  /**
   * Like {@link #withLock(String, AcquireOptions, Action)}, for work with a result.
   *
   * @param <T> the task's result
   * @param <E> what the task may throw
   * @param name the lock's name
   * @param options the kind of lock, and how long to wait
   * @param task the work
   * @return the task's result
   * @throws E if the task does
   * @throws InterruptedException if the wait is interrupted
   */
  public <T, E extends Exception> T callWithLock(
      String name, AcquireOptions options, Task<T, E> task) throws E, InterruptedException {
    Arguments.required("the task", task);
    try (Lease lease = acquireScoped(name, options)) {
      return task.call(lease);
    }
  }

  /**
   * {@return an exclusive lock, as a {@link java.util.concurrent.locks.Lock}}
   *
   * @param name the lock's name
   */
  public DistributedLock getLock(String name) {
    return getLock(name, AcquireOptions.NONE);
  }

  /**
   * {@return a lock, as a {@link java.util.concurrent.locks.Lock}}
   *
   * @param name the lock's name
   * @param options the options of each acquire
   */
  public DistributedLock getLock(String name, AcquireOptions options) {
    return new DistributedLock(this, name, options);
  }

  /**
   * {@return the shared and the exclusive lock on a name}
   *
   * @param name the lock's name
   */
  public DistributedReadWriteLock getReadWriteLock(String name) {
    return getReadWriteLock(name, AcquireOptions.NONE);
  }

  /**
   * {@return the shared and the exclusive lock on a name}
   *
   * @param name the lock's name
   * @param options the options of each acquire, without {@code shared} or {@code limit}
   */
  public DistributedReadWriteLock getReadWriteLock(String name, AcquireOptions options) {
    return new DistributedReadWriteLock(this, name, options);
  }

  /**
   * Invalidates every lease, then releases them. Waiting and later calls fail with {@link
   * DlockException.Closed}.
   */
  @Override
  public void close() {
    Calls.awaitUninterruptibly(closeCall());
  }

  /**
   * Like {@link #close}, without blocking. Closing goes on if the future is cancelled.
   *
   * @return the store's answer
   */
  public CompletableFuture<Void> closeAsync() {
    return new CallFuture<Void>(none -> null).start(this::closeCall);
  }

  @Override
  public String toString() {
    try {
      return Native.clientDescribe(handle);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Makes an acquire that the calling thread will wait for. */
  long blockingCall(boolean once, String name, AcquireOptions options) {
    return call(once, name, options, Calls.caller());
  }

  private long call(boolean once, String name, AcquireOptions options, Long caller) {
    return call(client -> Native.clientAcquire(client, once, name, terms(options, caller)));
  }

  @Override
  long call(LongUnaryOperator make) {
    try {
      return make.applyAsLong(handle);
    } finally {
      // Or the cleaner could free the handle between its reading and its use.
      Reference.reachabilityFence(this);
    }
  }

  private long closeCall() {
    return call(Native::clientClose);
  }

  private Lease acquireScoped(String name, AcquireOptions options) throws InterruptedException {
    return acquire(name, Arguments.required("options", options).scoped());
  }
}
