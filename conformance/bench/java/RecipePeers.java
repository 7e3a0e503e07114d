import dev.dlock.AcquireOptions;
import dev.dlock.Client;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMultiLock;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.retry.RetryOneTime;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;

/**
 * One caller's cycle of each recipe, in each library. All callers share the read lock and the
 * semaphore; the other names are their own.
 */
final class RecipePeers {
  private static final int PERMITS = 64;

  interface Cycle {
    void run() throws Exception;
  }

  private RecipePeers() {}

  private static List<String> three(String name) {
    return List.of(name + "a", name + "b", name + "c");
  }

  static Cycle dlock(Client client, String recipe, int caller) {
    String name = "bench:" + caller;
    var cell = client.cell(name);
    var latch = client.latch(name, 1);
    var reading = new AcquireOptions().shared();
    var permit = new AcquireOptions().limit(PERMITS);
    return switch (recipe) {
      case "lock_all" -> () -> client.lockAll(three(name)).close();
      case "read" -> () -> client.acquire("bench", reading).close();
      case "semaphore" -> () -> client.acquire("bench", permit).close();
      case "update" -> () -> cell.updateText(old -> next(old.orElse(null)));
      case "election" -> () -> client.election(name).campaign("me").close();
      case "latch" ->
          () -> {
            latch.countDown();
            latch.await();
            latch.delete();
          };
      default -> throw new IllegalArgumentException("unknown recipe " + recipe);
    };
  }

  static Cycle redisson(RedissonClient client, String recipe, int caller) {
    String name = "bench:" + caller;
    switch (recipe) {
      case "lock_all":
        return cycle(
            client.getMultiLock(three(name).stream().map(client::getLock).toArray(RLock[]::new)));
      case "read":
        return cycle(client.getReadWriteLock("bench").readLock());
      case "semaphore":
        // Its plain semaphore loses a dead holder's permit for good.
        var semaphore = client.getPermitExpirableSemaphore("bench");
        semaphore.trySetPermits(PERMITS);
        return () -> semaphore.release(semaphore.acquire(10, TimeUnit.SECONDS));
      case "update":
        var bucket = client.<String>getBucket(name, StringCodec.INSTANCE);
        return () -> {
          String old = bucket.get();
          bucket.compareAndSet(old, next(old));
        };
      case "latch":
        var latch = client.getCountDownLatch(name);
        return () -> {
          latch.trySetCount(1);
          latch.countDown();
          latch.await();
        };
      default:
        throw new IllegalArgumentException("unknown recipe " + recipe);
    }
  }

  static Cycle curator(CuratorFramework client, String recipe, int caller) {
    String path = "/bench/" + caller;
    switch (recipe) {
      case "lock_all":
        return cycle(new InterProcessMultiLock(client, three(path)));
      case "read":
        return cycle(new InterProcessReadWriteLock(client, "/bench/all").readLock());
      case "semaphore":
        var semaphore = new InterProcessSemaphoreV2(client, "/bench/all", PERMITS);
        return () -> semaphore.acquire().close();
      case "update":
        return new DistributedAtomicLong(client, path, new RetryOneTime(1))::increment;
      case "election":
        return () -> {
          try (var latch = new LeaderLatch(client, path, "me")) {
            latch.start();
            latch.await();
          }
        };
      case "latch":
        var barrier = new DistributedBarrier(client, path);
        return () -> {
          barrier.setBarrier();
          barrier.removeBarrier();
          barrier.waitOnBarrier();
        };
      default:
        throw new IllegalArgumentException("unknown recipe " + recipe);
    }
  }

  private static String next(String old) {
    return Long.toString(old == null ? 1 : Long.parseLong(old) + 1);
  }

  private static Cycle cycle(Lock lock) {
    return Contender.cycleOf(lock)::run;
  }

  static Cycle cycle(InterProcessLock lock) {
    return () -> {
      lock.acquire();
      lock.release();
    };
  }
}
