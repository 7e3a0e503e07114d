import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.dlock.AcquireOptions;
import dev.dlock.Client;
import dev.dlock.ClientOptions;
import dev.dlock.DlockException;
import dev.dlock.Lease;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;

/** The {@code CompletableFuture} forms. */
final class FutureChecks extends Checks {
  public void aChainRunsFromConnectToClose() throws Exception {
    Client other = result(Client.connectAsync(null, new ClientOptions()));
    Lease lease = result(other.acquireAsync("job"));
    expect(result(other.tryAcquireAsync("job")).isEmpty());
    result(lease.releaseAsync().thenCompose(done -> other.tryAcquireAsync("job"))).orElseThrow();
    result(other.closeAsync());
    expect(rival.tryAcquire("job").isPresent());
  }

  public void everyWayOfCompletingAFutureWithdrawsItsClaim() throws Exception {
    List<Consumer<CompletableFuture<Lease>>> ways =
        List.of(
            future -> future.cancel(false),
            future -> future.complete(null),
            future -> future.completeExceptionally(new IllegalStateException()),
            future -> future.orTimeout(1, MILLISECONDS),
            future -> future.completeOnTimeout(null, 1, MILLISECONDS),
            future -> future.completeAsync(() -> null),
            future -> future.obtrudeValue(null),
            future -> future.obtrudeException(new IllegalStateException()));
    // A reader joins the one who holds only if no writer is queued between them.
    var reader = new AcquireOptions().shared();
    rival.acquire("job", reader);
    for (var way : ways) {
      var future = client.acquireAsync("job");
      var behind = client.acquireAsync("job", reader);
      Thread.sleep(50);
      expect(!behind.isDone());
      way.accept(future);
      result(behind).release();
    }
  }

  public void givingUpOnAStageWithdrawsTheClaim() throws Exception {
    List<Function<CompletableFuture<Lease>, CompletableFuture<?>>> stages =
        List.of(
            future -> future.thenApply(Lease::token),
            future -> future.thenAcceptAsync(Lease::release),
            future -> future.thenCompose(Lease::releaseAsync),
            future -> future.handle((lease, error) -> lease),
            future -> future.whenCompleteAsync((lease, error) -> {}, Runnable::run));
    for (var stage : stages) {
      Lease held = rival.acquire("job", PATIENCE);
      var timed = stage.apply(client.acquireAsync("job")).orTimeout(20, MILLISECONDS);
      fails(TimeoutException.class, "", () -> result(timed));
      held.release();
    }
    expectFree("job");
  }

  public void aStageThatIsCancelledAfterTheGrantStillGetsTheLease() throws Exception {
    var queued = new CompletableFuture<Runnable>();
    var stage = client.acquireAsync("job").thenAcceptAsync(Lease::release, queued::complete);
    Runnable task = result(queued);
    expect(stage.cancel(false));
    task.run();
    expectFree("job");
  }

  public void aStageFailsAsAnyOtherDoes() throws Exception {
    var failed = client.acquireAsync("").thenApply(Lease::token);
    var error = fails(CompletionException.class, "empty", failed::join);
    expect(error.getCause() instanceof DlockException.InvalidArgument);
  }

  public void aStageMayRetryAfterATimeout() throws Exception {
    var reader = new AcquireOptions().shared();
    rival.acquire("job", reader);
    var future = client.acquireAsync("job");
    var retried = future.exceptionally(error -> client.tryAcquire("job", reader).orElseThrow());
    future.orTimeout(50, MILLISECONDS);
    expect(result(retried).valid());
  }

  public void aCancelAtAnyStepLeavesTheLeaseWithTheCallerOrNobody() throws Exception {
    var dice = new Random(1);
    var outcomes = new HashSet<Boolean>();
    for (int round = 0; round < 200; round++) {
      // Many at once, so that cancels also fall between a batch's collection and its delivery.
      var futures = new ArrayList<CompletableFuture<Lease>>();
      for (int name = 0; name < 50; name++) {
        futures.add(client.acquireAsync("job" + name));
      }
      LockSupport.parkNanos(dice.nextInt(1_000_000));
      for (var future : futures) {
        outcomes.add(future.cancel(false));
      }
      futures.stream().filter(it -> !it.isCancelled()).forEach(it -> it.join().releaseAsync());
    }
    for (int name = 0; name < 50; name++) {
      expectFree("job" + name);
    }
    equal(Set.of(true, false), outcomes);
  }

  public void aCancelledReleaseGoesOn() throws Exception {
    client.acquire("job").releaseAsync().cancel(true);
    expectFree("job");
  }

  public void stagesThatBlockHoldUpNoOtherInTheirBatch() throws Exception {
    Lease writer = client.acquire("job");
    var reached = new CountDownLatch(100);
    for (int count = 0; count < 100; count++) {
      client
          .acquireAsync("job", new AcquireOptions().shared())
          .thenRun(() -> {
            reached.countDown();
            hang();
          });
    }
    writer.release();
    until(() -> reached.getCount() == 0);
    expect(result(client.acquireAsync("other")).valid());
  }
}
