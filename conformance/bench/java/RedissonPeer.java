import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

final class RedissonPeer implements Contender {
  private final Config config = new Config();
  private final RedissonClient client;
  private final boolean isFenced;
  private final Map<String, RLock> locks = new ConcurrentHashMap<>();

  RedissonPeer(String url, boolean isFenced) {
    config.useSingleServer().setAddress(url).setConnectionMinimumIdleSize(1);
    // A lone server has no replica to wait for.
    config.setCheckLockSyncedSlaves(false);
    this.client = Redisson.create(config);
    this.isFenced = isFenced;
  }

  @Override
  public Cycle cycle(String feature, String name) {
    return switch (feature) {
      case "shared" -> Contender.of("wait", client.getReadWriteLock(name).readLock());
      case "connect" -> () -> Redisson.create(config)::shutdown;
      case "lock_all" -> {
        var three = Contender.three(name).stream().map(client::getLock).toArray(RLock[]::new);
        yield Contender.of("wait", client.getMultiLock(three));
      }
      case "permits" -> {
        // Its plain semaphore loses a dead holder's permit for good.
        var semaphore = client.getPermitExpirableSemaphore(name);
        semaphore.trySetPermits(PERMITS);
        yield () -> {
          String permit = semaphore.acquire(10, TimeUnit.SECONDS);
          return () -> semaphore.release(permit);
        };
      }
      case "cell" -> {
        var bucket = client.<String>getBucket(name, StringCodec.INSTANCE);
        yield () -> {
          String old = bucket.get();
          bucket.compareAndSet(old, Contender.next(old));
          return null;
        };
      }
      case "latch" -> {
        var latch = client.getCountDownLatch(name);
        yield Contender.steps(() -> latch.trySetCount(1), latch::countDown, latch::await);
      }
      default -> Contender.of(feature, lock(name));
    };
  }

  /** A fenced lock draws a token in each of its forms, though not all of them return it. */
  private RLock lock(String name) {
    return isFenced ? client.getFencedLock(name) : client.getLock(name);
  }

  @Override
  public CompletionStage<?> future(String name, long owner) {
    RLock lock = locks.computeIfAbsent(name, this::lock);
    return lock.lockAsync(owner).thenCompose(held -> lock.unlockAsync(owner));
  }
}
