import dev.dlock.AcquireOptions;
import dev.dlock.Client;
import dev.dlock.ClientOptions;
import dev.dlock.DlockException;
import dev.dlock.Lease;
import dev.dlock.Owner;
import dev.dlock.Panics;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** Leases, their loss, and their handles. */
final class LeaseChecks extends Checks {
  public void aReleasedLeaseKeepsItsFactsAndIsNoLoss() throws Exception {
    var losses = new AtomicInteger();
    Lease lease = client.acquire("job");
    lease.onLost(losses::incrementAndGet);
    expect(lease.remaining().compareTo(Duration.ofMinutes(4)) > 0);
    equal("Lease[job, token " + lease.token() + ", valid]", lease.toString());
    lease.close();
    lease.release();
    result(lease.releaseAsync());
    lease.onLost(losses::incrementAndGet);
    equal(Duration.ZERO, lease.remaining());
    fails(DlockException.LockLost.class, "has been released", lease::check);
    expect(rival.tryAcquire("job").orElseThrow().token() > lease.token());
    Thread.sleep(100);
    equal(0, losses.get());
  }

  public void aLossIsStillToldAfterTheRelease() throws Exception {
    Lease lease = client.acquire("job", BRIEF);
    until(() -> !lease.valid());
    fails(DlockException.LockLost.class, "max_hold", lease::release);
    fails(DlockException.LockLost.class, "max_hold", lease::check);
    var told = new CompletableFuture<Void>();
    lease.onLost(() -> told.complete(null));
    result(told);
  }

  public void aDetachedLeaseReentersOnlyByItsOwner() throws Exception {
    Owner owner = Owner.create();
    Lease lease = client.acquire("job", new AcquireOptions().owner(owner));
    equal(owner, lease.owner());
    expect(client.tryAcquire("job").isEmpty());
    Lease again = elsewhere(() -> client.acquire("job", new AcquireOptions().owner(owner)));
    equal(lease.token(), again.token());
    lease.release();
    expectBusy("job");
    again.release();
    expectFree("job");
  }

  public void aLossCallbackMayBlockThrowOrCallTheClient() throws Exception {
    var options = new ClientOptions().ttl(Duration.ofSeconds(1));
    try (var quick = Client.connect(null, options);
        var kept = quick.acquire("kept")) {
      var taken = new CompletableFuture<Lease>();
      Lease lease = quick.acquire("job", BRIEF);
      for (int count = 0; count < 20; count++) {
        lease.onLost(Checks::hang);
        lease.onLost(() -> Integer.parseInt("throws"));
      }
      lease.onLost(() -> taken.complete(quick.acquireAsync("other").join()));
      expect(result(taken).valid());
      Thread.sleep(1500);
      kept.check();
    }
  }

  public void aLeaseStaysHeldWhenItAndItsClientAreCollected() throws Exception {
    var options = new ClientOptions().ttl(Duration.ofSeconds(1));
    var lease = new WeakReference<>(Client.connect(null, options).acquire("job"));
    System.gc();
    equal(null, lease.get());
    Thread.sleep(2000);
    expectBusy("job");
  }

  public void threadsAndTheCollectorMayRaceOnALease() throws Exception {
    var lease = new AtomicReference<Lease>();
    var turn = new CyclicBarrier(4, () -> lease.set(client.acquireAsync("job").join()));
    Step[] uses = {
      () -> lease.get().release(),
      () -> lease.get().releaseAsync().join(),
      () -> lease.get().onLost(() -> System.out.println("a release is no loss")),
      () -> expect(lease.get().remaining().toMinutes() < 5),
    };
    var threads = new ArrayList<Running<Void>>();
    for (Step use : uses) {
      threads.add(
          start(() -> {
            for (int round = 0; round < 2000; round++) {
              turn.await();
              use.run();
              if (round % 100 == 0) {
                System.gc();
              }
            }
            return null;
          }));
    }
    for (var thread : threads) {
      thread.result().get();
    }
    expectFree("job");
  }

  public void closeEndsLeasesAndEveryWait() throws Exception {
    rival.acquire("busy");
    Lease lease = client.acquire("job");
    var threads = new ArrayList<Running<Lease>>();
    for (int count = 0; count < 20; count++) {
      threads.add(start(() -> client.acquire("busy")));
    }
    Thread.sleep(200);
    client.close();
    client.close();
    for (var thread : threads) {
      fails(DlockException.Closed.class, "closed", () -> result(thread.result()));
    }
    fails(DlockException.LockLost.class, "closed", lease::check);
    fails(DlockException.Closed.class, "closed", () -> client.tryAcquire("job"));
    expectFree("job");
  }

  public void aPanicIsInternalAndLosesTheLeases() throws Exception {
    rival.acquire("busy");
    Lease lease = client.acquire("job");
    var told = new CompletableFuture<Void>();
    lease.onLost(() -> told.complete(null));
    var future = client.acquireAsync("busy");
    var thread = waiting(() -> client.acquire("busy"));
    fails(DlockException.Internal.class, "forced", () -> Panics.force(client));
    expect(!lease.valid());
    result(told);
    fails(DlockException.Internal.class, "forced", () -> result(future));
    fails(DlockException.Internal.class, "forced", () -> result(thread.result()));
    expect(client.acquire("afresh").valid());
  }
}
