import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** {@code Bench WORKLOAD CONTENDER URL SECONDS CALLERS} prints its rate as JSON. */
final class Bench {
  /** Well past the number of calls at which HotSpot's optimizing compiler takes a method. */
  private static final int LEAST_WARM_UP_CYCLES = 40_000;

  private static final int MOST_WARM_UP_SECONDS = 20;

  /** Where each cycle waits for a disk, the compiler matters less and never gets its count. */
  private static final int DISK_WARM_UP_SECONDS = 8;

  /** The JIT counts as settled once it works for less than this in a second. */
  private static final int SETTLED_MILLIS = 100;

  private static final LongAdder CYCLES = new LongAdder();

  private Bench() {}

  public static void main(String[] arguments) {
    try {
      int count = Integer.parseInt(arguments[4]);
      var connected = Contender.connect(arguments[1], arguments[2], count);
      start(arguments[0], IntStream.range(0, count).mapToObj(connected).toList());
      warmUp(arguments[2].startsWith("redis") ? MOST_WARM_UP_SECONDS : DISK_WARM_UP_SECONDS);
      System.out.println("{\"rate\": " + rate(Double.parseDouble(arguments[3])) + "}");
      // The callers are still at work, and Redisson's threads would keep the JVM alive.
      Runtime.getRuntime().halt(0);
    } catch (InterruptedException | RuntimeException error) {
      fail(error);
    }
  }

  private static void start(String workload, List<Contender> callers) {
    for (Contender caller : callers) {
      switch (workload) {
        case "threads" ->
            CompletableFuture.runAsync(() -> loop(caller), task -> new Thread(task).start())
                .exceptionally(Bench::fail);
        case "async" -> chain(caller);
        default -> throw new IllegalArgumentException("unknown workload " + workload);
      }
    }
  }

  private static void loop(Contender caller) {
    while (true) {
      caller.cycle().run();
      CYCLES.increment();
    }
  }

  private static void chain(Contender caller) {
    while (true) {
      CompletableFuture<?> cycle = caller.asyncCycle().get().toCompletableFuture();
      CYCLES.increment();
      // A cycle that is already over is followed in this loop, so that the stack does not grow.
      if (!cycle.isDone() || cycle.isCompletedExceptionally()) {
        cycle.thenRun(() -> chain(caller)).exceptionally(Bench::fail);
        return;
      }
    }
  }

  /** Lasts until the JIT has settled, which takes longer for a contender with more Java in it. */
  private static void warmUp(int mostSeconds) throws InterruptedException {
    var jit = ManagementFactory.getCompilationMXBean();
    for (int second = 1; second <= mostSeconds; second++) {
      long before = jit.getTotalCompilationTime();
      Thread.sleep(1000);
      long compiling = jit.getTotalCompilationTime() - before;
      if (CYCLES.sum() >= LEAST_WARM_UP_CYCLES && compiling < SETTLED_MILLIS) {
        return;
      }
    }
  }

  private static double rate(double seconds) throws InterruptedException {
    long cycles = CYCLES.sum();
    long start = System.nanoTime();
    Thread.sleep(Math.round(seconds * 1000));
    return (CYCLES.sum() - cycles) * 1e9 / (System.nanoTime() - start);
  }

  private static Void fail(Throwable error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
    return null;
  }
}
