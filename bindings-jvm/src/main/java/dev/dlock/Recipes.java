package dev.dlock;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * The methods of {@link Client} that start a recipe. They are not final, so that the compiler gives
 * {@code Client} public copies, which reflection can call.
 */
abstract sealed class Recipes extends Operations permits Client {
  /**
   * Waits for several exclusive locks, for as long as it takes.
   *
   * @param names the locks' names
   * @return one lease for all
   * @throws InterruptedException if the thread is interrupted; no name stays held
   */
  public Lease lockAll(Collection<String> names) throws InterruptedException {
    return lockAll(names, AcquireOptions.NONE);
  }

  /**
   * Waits for several exclusive locks.
   *
   * @param names the locks' names
   * @param timeout how long to wait for all
   * @return one lease for all
   * @throws DlockException.Timeout if one stays busy
   * @throws InterruptedException if the thread is interrupted; no name stays held
   */
  public Lease lockAll(Collection<String> names, Duration timeout) throws InterruptedException {
    return lockAll(names, AcquireOptions.NONE.timeout(timeout));
  }

  /**
   * Takes all of {@code names} or none, free of deadlock whatever their order. If one is lost, the
   * lease is lost.
   *
   * @param names up to 1,000 names; repeats count once
   * @param options the kind of lock, without {@code limit}, and how long to wait for all
   * @return one detached lease, whose {@link Lease#tokens} has a token for each name
   * @throws InterruptedException if the thread is interrupted; no name stays held
   */
  public Lease lockAll(Collection<String> names, AcquireOptions options)
      throws InterruptedException {
    List<String> all = copy(names);
    Native.Outcome outcome = Calls.await(lockAllCall(false, all, options, Calls.caller()));
    return new Lease(all.get(0), outcome.grant());
  }

  /**
   * {@return one exclusive lease on all the names, once it is granted}
   *
   * @param names the locks' names
   */
  public CompletableFuture<Lease> lockAllAsync(Collection<String> names) {
    return lockAllAsync(names, AcquireOptions.NONE);
  }

  /**
   * {@return one lease on all the names, once it is granted}
   *
   * @param names the locks' names
   * @param options the kind of lock, and how long to wait for all
   */
  public CompletableFuture<Lease> lockAllAsync(Collection<String> names, AcquireOptions options) {
    List<String> all = copy(names);
    return new ClaimFuture<>(outcome -> new Lease(all.get(0), outcome.grant()))
        .start(() -> lockAllCall(false, all, options, null));
  }

  /**
   * {@return one exclusive lease on all the names, or nothing if one is busy}
   *
   * @param names the locks' names
   */
  public Optional<Lease> tryLockAll(Collection<String> names) {
    return tryLockAll(names, AcquireOptions.NONE);
  }

  /**
   * Asks for several locks once.
   *
   * @param names the locks' names
   * @param options the kind of lock; a timeout is ignored
   * @return one lease for all, or nothing if one is busy
   * @throws DlockException.Cancelled if the thread is interrupted
   */
  public Optional<Lease> tryLockAll(Collection<String> names, AcquireOptions options) {
    List<String> all = copy(names);
    Native.Outcome outcome = Calls.awaitUnchecked(lockAllCall(true, all, options, Calls.caller()));
    return Lease.ifGranted(all.get(0), outcome);
  }

  /**
   * {@return one exclusive lease on all the names, or nothing if one is busy}
   *
   * @param names the locks' names
   */
  public CompletableFuture<Optional<Lease>> tryLockAllAsync(Collection<String> names) {
    return tryLockAllAsync(names, AcquireOptions.NONE);
  }

  /**
   * {@return one lease on all the names, or nothing if one is busy}
   *
   * @param names the locks' names
   * @param options the kind of lock; a timeout is ignored
   */
  public CompletableFuture<Optional<Lease>> tryLockAllAsync(
      Collection<String> names, AcquireOptions options) {
    List<String> all = copy(names);
    return new ClaimFuture<>(outcome -> Lease.ifGranted(all.get(0), outcome))
        .start(() -> lockAllCall(true, all, options, null));
  }

  /**
   * Lets one caller run a job. A run counts from its start, even if it then fails.
   *
   * @param name the name of the job's lock
   * @param cooldown how long after a start the others skip, on the store's clock
   * @return the lease to run it under, or nothing if it is running or started within the cooldown
   * @throws DlockException.Cancelled if the thread is interrupted
   */
  public Optional<Lease> once(String name, Duration cooldown) {
    return once(name, cooldown, AcquireOptions.NONE);
  }

  /**
   * Like {@link #once(String, Duration)}, with options.
   *
   * @param name the name of the job's lock
   * @param cooldown how long after a start the others skip
   * @param options a label or {@code maxHold}
   * @return the lease, or nothing if the job is to be skipped
   */
  public Optional<Lease> once(String name, Duration cooldown, AcquireOptions options) {
    return Lease.ifGranted(
        name, Calls.awaitUnchecked(onceCall(name, cooldown, options, Calls.caller())));
  }

  /**
   * {@return the lease to run a job under, or nothing if it is to be skipped}
   *
   * @param name the name of the job's lock
   * @param cooldown how long after a start the others skip
   */
  public CompletableFuture<Optional<Lease>> onceAsync(String name, Duration cooldown) {
    return onceAsync(name, cooldown, AcquireOptions.NONE);
  }

  /**
   * {@return the lease to run a job under, or nothing if it is to be skipped}
   *
   * @param name the name of the job's lock
   * @param cooldown how long after a start the others skip
   * @param options a label or {@code maxHold}
   */
  public CompletableFuture<Optional<Lease>> onceAsync(
      String name, Duration cooldown, AcquireOptions options) {
    return new ClaimFuture<>(outcome -> Lease.ifGranted(name, outcome))
        .start(() -> onceCall(name, cooldown, options, null));
  }

  /**
   * {@return a small versioned value in the store}
   *
   * @param name the cell's name, which is apart from those of locks
   */
  public Cell cell(String name) {
    return new Cell((Client) this, name);
  }

  /**
   * {@return an election}
   *
   * @param name the name of the lock that its leader holds
   */
  public Election election(String name) {
    return new Election((Client) this, name);
  }

  /**
   * {@return a latch}
   *
   * @param name the latch's name
   * @param count how many arrivals open it; all callers must give the same
   */
  public Latch latch(String name, int count) {
    return new Latch((Client) this, name, count);
  }

  static Native.Terms terms(AcquireOptions options, Long caller) {
    return Arguments.required("options", options).terms(caller);
  }

  private long lockAllCall(boolean once, List<String> names, AcquireOptions options, Long caller) {
    Arguments.required("the name list", names)
        .forEach(name -> Arguments.required("a lock name", name));
    return call(client -> Native.clientLockAll(client, once, names, terms(options, caller)));
  }

  private long onceCall(String name, Duration cooldown, AcquireOptions options, Long caller) {
    double seconds = Arguments.seconds("cooldown", cooldown);
    return call(client -> Native.clientOnce(client, name, seconds, terms(options, caller)));
  }

  /** Lets nulls through, since a future must report them itself. */
  private static List<String> copy(Collection<String> names) {
    return names == null ? null : new ArrayList<>(names);
  }
}
