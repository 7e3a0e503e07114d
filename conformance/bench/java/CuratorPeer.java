import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMultiLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.retry.RetryOneTime;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;

record CuratorPeer(String url, CuratorFramework client) implements Contender {
  CuratorPeer(String url) {
    this(url, start(url));
  }

  private static CuratorFramework start(String url) {
    var client = CuratorFrameworkFactory.newClient(url.replace("zk://", ""), new RetryOneTime(1));
    client.start();
    return client;
  }

  @Override
  public Cycle cycle(String feature, String name) {
    String path = "/curator/" + name;
    return switch (feature) {
      case "wait" -> of(new InterProcessMutex(client, path));
      case "re-entry" -> Contender.twice(cycle("wait", name));
      case "shared" -> of(new InterProcessReadWriteLock(client, path).readLock());
      case "lock_all" -> of(new InterProcessMultiLock(client, Contender.three(path)));
      case "permits" -> new InterProcessSemaphoreV2(client, path, PERMITS)::acquire;
      case "cell" ->
          Contender.steps(new DistributedAtomicLong(client, path, new RetryOneTime(1))::increment);
      case "try" -> {
        var mutex = new InterProcessMutex(client, path);
        yield () -> mutex.acquire(0, TimeUnit.SECONDS) ? mutex::release : null;
      }
      case "latch" -> {
        var barrier = new DistributedBarrier(client, path);
        yield Contender.steps(barrier::setBarrier, barrier::removeBarrier, barrier::waitOnBarrier);
      }
      case "election" ->
          () -> {
            var latch = new LeaderLatch(client, path, "me");
            latch.start();
            latch.await();
            return latch;
          };
      case "connect" ->
          () -> {
            var other = start(url);
            other.blockUntilConnected();
            return other;
          };
      default -> throw new IllegalArgumentException("unknown feature " + feature);
    };
  }

  /** The least that any ZooKeeper lock does, whatever the feature. */
  Cycle bare(String feature, String name) {
    return () -> {
      var session = client.getZookeeperClient().getZooKeeper();
      session.create("/" + name, new byte[0], ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL);
      return () -> session.delete("/" + name, -1);
    };
  }

  private static Cycle of(InterProcessLock lock) {
    return Contender.holding(lock::acquire, lock::release);
  }
}
