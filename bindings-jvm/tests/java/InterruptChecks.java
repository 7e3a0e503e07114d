import dev.dlock.Client;
import dev.dlock.DlockException;
import dev.dlock.Lease;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;

/** {@code Thread.interrupt}. */
final class InterruptChecks extends Checks {
  public void anInterruptEndsAWaitAndWithdrawsItsClaim() throws Exception {
    Lease held = rival.acquire("job");
    Lock lock = client.getLock("job");
    Step[] waits = {
      () -> client.acquire("job"),
      () -> client.withLock("job", lease -> expect(false)),
      lock::lockInterruptibly,
      () -> lock.tryLock(1, TimeUnit.HOURS),
    };
    for (Step wait : waits) {
      var waiter =
          waiting(() -> {
            fails(InterruptedException.class, "", wait);
            long end = System.nanoTime();
            expect(!Thread.interrupted());
            return end;
          });
      long start = System.nanoTime();
      waiter.thread().interrupt();
      expect(result(waiter.result()) - start < 200_000_000);
    }
    held.release();
    expectFree("job");
  }

  public void anInterruptedThreadTakesNothingButCanLetGo() throws Exception {
    Lease lease = client.acquire("job");
    client.acquire("other");
    Thread.currentThread().interrupt();
    fails(DlockException.Cancelled.class, "interrupted", () -> client.tryAcquire("free"));
    fails(DlockException.Cancelled.class, "interrupted", Client::connect);
    lease.release();
    fails(InterruptedException.class, "", () -> client.acquire("free"));
    expect(rival.tryAcquire("job").isPresent() && rival.tryAcquire("free").isPresent());
    Thread.currentThread().interrupt();
    client.close();
    expect(Thread.interrupted());
    expect(rival.tryAcquire("other").isPresent());
  }

  public void lockKeepsItsPlaceAndTheFlag() throws Exception {
    Lease held = rival.acquire("job");
    var first =
        waiting(() -> {
          client.getLock("job").lock();
          return Thread.interrupted();
        });
    var second = waiting(() -> rival.acquire("job"));
    first.thread().interrupt();
    Thread.sleep(200);
    held.release();
    expect(result(first.result()));
    expect(!second.result().isDone());
  }

  public void anInterruptAtAnyStepLeavesTheLeaseWithTheCallerOrNobody() throws Exception {
    var dice = new Random(1);
    var outcomes = new HashSet<String>();
    for (int round = 0; round < 1000; round++) {
      Lease held = rival.acquire("job", PATIENCE);
      var waiter = start(() -> client.acquire("job"));
      held.releaseAsync();
      LockSupport.parkNanos(dice.nextInt(2) * dice.nextInt(1 << dice.nextInt(22)));
      waiter.thread().interrupt();
      try {
        result(waiter.result()).release();
        outcomes.add("granted");
      } catch (InterruptedException interrupt) {
        outcomes.add("interrupted");
      }
    }
    expectFree("job");
    equal(Set.of("granted", "interrupted"), outcomes);
  }
}
