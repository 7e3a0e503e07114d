import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.locks.Lock;

/** A connected library. */
interface Contender {
  int PERMITS = 64;

  /** One caller's use of one name. */
  interface Cycle {
    /** Returns what there is to release, or null. */
    AutoCloseable begin() throws Exception;
  }

  interface Step {
    void run() throws Exception;
  }

  Cycle cycle(String feature, String name);

  /** Takes and releases a lock without blocking. */
  default CompletionStage<?> future(String name, long owner) {
    throw new UnsupportedOperationException("no asynchronous form");
  }

  static Contender connect(String contender, String url) {
    return switch (contender) {
      case "dlock" -> new Dlock(url);
      case "Redisson", "RFencedLock" -> new RedissonPeer(url, contender.equals("RFencedLock"));
      case "Curator" -> new CuratorPeer(url);
      case "ShedLock" -> SqlPeers.shedLock(url);
      case "JdbcLockRegistry" -> SqlPeers.spring(url);
      case "bare" -> url.startsWith("zk") ? new CuratorPeer(url)::bare : SqlPeers.bare(url);
      default -> throw new IllegalArgumentException("unknown contender " + contender);
    };
  }

  /** The features of any lock. */
  static Cycle of(String feature, Lock lock) {
    return switch (feature) {
      case "wait" -> holding(lock::lock, lock::unlock);
      case "try" -> () -> lock.tryLock() ? lock::unlock : null;
      case "re-entry" -> twice(of("wait", lock));
      default -> throw new IllegalArgumentException("unknown feature " + feature);
    };
  }

  static Cycle holding(Step take, AutoCloseable release) {
    return () -> {
      take.run();
      return release;
    };
  }

  static Cycle steps(Step... steps) {
    return () -> {
      for (Step step : steps) {
        step.run();
      }
      return null;
    };
  }

  static Cycle twice(Cycle cycle) {
    return () -> {
      AutoCloseable outer = cycle.begin();
      cycle.begin().close();
      return outer;
    };
  }

  static List<String> three(String name) {
    return List.of(name + "a", name + "b", name + "c");
  }

  static String next(String old) {
    return Long.toString(old == null ? 1 : Long.parseLong(old) + 1);
  }
}
