import dev.dlock.Client;
import dev.dlock.Lease;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.locks.Lock;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryOneTime;
import org.redisson.Redisson;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** One caller's cycle on a name of its own, in both styles. Every contender renews its locks. */
record Contender(Runnable cycle, Supplier<CompletionStage<?>> asyncCycle) {
  /** Connects, and returns what makes each caller's contender. A recipe may follow a colon. */
  static IntFunction<Contender> connect(String contender, String url, int callers) {
    String[] parts = contender.split(":");
    String kind = parts[0];
    if (kind.equals("dlock")) {
      Client client = Client.connect(url);
      return parts.length > 1
          ? caller -> blocking(RecipePeers.dlock(client, parts[1], caller))
          : caller -> dlock(client, "bench:" + caller);
    }
    if (kind.equals("ShedLock")) {
      return SqlPeers.shedLock(url, callers);
    }
    if (kind.equals("JdbcLockRegistry")) {
      return SqlPeers.spring(url, callers);
    }
    if (kind.equals("Curator")) {
      var curator =
          CuratorFrameworkFactory.newClient(url.replace("zk://", ""), new RetryOneTime(1));
      curator.start();
      return parts.length > 1
          ? caller -> blocking(RecipePeers.curator(curator, parts[1], caller))
          : caller ->
              blocking(RecipePeers.cycle(new InterProcessMutex(curator, "/bench/" + caller)));
    }
    var config = new Config();
    // No caller waits for a connection, and a lone server has no replica to wait for.
    config.useSingleServer().setAddress(url).setConnectionPoolSize(Math.max(64, callers));
    config.setCheckLockSyncedSlaves(false);
    RedissonClient redisson = Redisson.create(config);
    return switch (kind) {
      case "Redisson" -> caller -> blocking(RecipePeers.redisson(redisson, parts[1], caller));
      case "RLock" -> caller -> plain(redisson.getLock("bench:" + caller), caller);
      case "RFencedLock" -> caller -> fenced(redisson.getFencedLock("bench:" + caller), caller);
      default -> throw new IllegalArgumentException("unknown contender " + kind);
    };
  }

  private static Contender dlock(Client client, String name) {
    return new Contender(
        cycleOf(client.getLock(name)),
        () -> client.acquireAsync(name).thenCompose(Lease::releaseAsync));
  }

  /** For what has no asynchronous form. */
  private static Contender blocking(RecipePeers.Cycle cycle) {
    Runnable unchecked =
        () -> {
          try {
            cycle.run();
          } catch (Exception error) {
            throw new IllegalStateException(error);
          }
        };
    return new Contender(unchecked, null);
  }

  private static Contender plain(RLock lock, long owner) {
    return new Contender(
        cycleOf(lock), () -> lock.lockAsync(owner).thenCompose(held -> lock.unlockAsync(owner)));
  }

  private static Contender fenced(RFencedLock lock, long owner) {
    return new Contender(
        () -> {
          lock.lockAndGetToken();
          lock.unlock();
        },
        // This draws a token too. The form that returns it cannot be given an owner.
        plain(lock, owner).asyncCycle());
  }

  static Runnable cycleOf(Lock lock) {
    return () -> {
      lock.lock();
      lock.unlock();
    };
  }
}
