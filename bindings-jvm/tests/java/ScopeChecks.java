import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.dlock.AcquireOptions;
import dev.dlock.DlockException;
import dev.dlock.Lease;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;

/** The forms that re-enter by thread. */
final class ScopeChecks extends Checks {
  public void scopesReenterOnOneThreadOnly() throws Exception {
    var lock = client.getLock("job");
    client.withLock(
        "job",
        outer -> {
          equal(outer.token(), client.callWithLock("job", Lease::token));
          lock.lock();
          equal(outer.token(), lock.lease().token());
          expect(!elsewhere(lock::tryLock));
          expect(client.tryAcquire("job").isEmpty());
        });
    expectBusy("job");
    client.getLock("job").unlock();
    expectFree("job");
  }

  public void aScopeThatTimesOutNeverRuns() throws Exception {
    rival.acquire("job");
    var options = new AcquireOptions().timeout(Duration.ofMillis(20));
    fails(
        DlockException.Timeout.class,
        "java",
        () -> client.withLock("job", options, lease -> expect(false)));
  }

  public void aLossDoesNotMaskTheScopesOwnError() throws Exception {
    fails(
        DlockException.LockLost.class,
        "max_hold",
        () -> client.withLock("job", BRIEF, lease -> until(() -> !lease.valid())));
    Step failing =
        () ->
            client.withLock(
                "job",
                BRIEF,
                lease -> {
                  until(() -> !lease.valid());
                  throw new IOException("mine");
                });
    var error = fails(IOException.class, "mine", failing);
    expect(error.getSuppressed()[0] instanceof DlockException.LockLost);
    expectFree("job");
  }

  public void onlyTheLockingThreadUnlocks() throws Exception {
    Lock lock = client.getLock("job");
    lock.lock();
    lock.lockInterruptibly();
    var refused = IllegalMonitorStateException.class;
    fails(refused, "job", () -> elsewhere(Executors.callable(lock::unlock)));
    fails(refused, "job", rival.getLock("job")::unlock);
    lock.unlock();
    expectBusy("job");
    lock.unlock();
    fails(refused, "job", lock::unlock);
    fails(UnsupportedOperationException.class, "conditions", lock::newCondition);
    expectFree("job");
  }

  public void unlockReportsALossAndForgetsTheHold() throws Exception {
    var lock = client.getLock("job", BRIEF);
    lock.lock();
    until(() -> !lock.lease().valid());
    fails(DlockException.LockLost.class, "max_hold", lock::unlock);
    fails(IllegalMonitorStateException.class, "job", lock::lease);
  }

  public void aTimedTryLockWaitsThatLong() throws Exception {
    Lease held = rival.acquire("job");
    Lock lock = client.getLock("job");
    expect(!lock.tryLock(-1, SECONDS));
    long start = System.nanoTime();
    expect(!lock.tryLock(100, MILLISECONDS));
    expect(System.nanoTime() - start >= 100_000_000);
    var thread = waiting(() -> lock.tryLock(10, SECONDS));
    held.release();
    expect(result(thread.result()));
  }

  public void aWriterDowngradesAndAReaderCannotUpgrade() throws Exception {
    var ours = client.getReadWriteLock("job");
    var theirs = rival.getReadWriteLock("job");
    ours.readLock().lock();
    expect(theirs.readLock().tryLock());
    theirs.readLock().unlock();
    expect(!theirs.writeLock().tryLock());
    fails(DlockException.InvalidArgument.class, "upgrade", ours.writeLock()::lock);
    fails(IllegalMonitorStateException.class, "job", ours.writeLock()::unlock);
    ours.readLock().unlock();

    ours.writeLock().lock();
    ours.readLock().lock();
    expect(!theirs.readLock().tryLock());
    ours.writeLock().unlock();
    expect(theirs.readLock().tryLock());
    theirs.readLock().unlock();
    expect(!theirs.writeLock().tryLock());
    ours.readLock().unlock();
    expect(theirs.writeLock().tryLock());
  }

  public void permitsNeverReenter() {
    Lock permit = client.getLock("pool", new AcquireOptions().limit(2));
    expect(permit.tryLock() && permit.tryLock() && !permit.tryLock());
    permit.unlock();
    expect(permit.tryLock());
  }
}
