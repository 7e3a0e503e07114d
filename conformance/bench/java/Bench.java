import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/**
 * The Java worker for the benchmark: {@code Bench CONTENDER URL}. worker.py has its lines. With a
 * name after those, it takes that one lock for start.py.
 */
record Bench(
    Contender contender, String feature, int callers, long hold, long pause, List<String> names) {
  private static final ExecutorService THREADS = Executors.newCachedThreadPool();

  public static void main(String[] arguments) {
    int status = 0;
    try (var lines = new BufferedReader(new InputStreamReader(System.in))) {
      Contender contender = Contender.connect(arguments[0], arguments[1]);
      if (arguments.length > 2) {
        contender.cycle("wait", arguments[2]).begin();
        System.out.println("locked");
      }
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        obey(contender, line.split(" ", 6));
      }
    } catch (Exception error) {
      error.printStackTrace();
      status = 1;
    }
    // The peers' threads would keep the JVM alive.
    Runtime.getRuntime().halt(status);
  }

  private static void obey(Contender contender, String[] words) throws IOException {
    int[] numbers = IntStream.range(1, 5).map(at -> Integer.parseInt(words[at])).toArray();
    var names = Files.readAllLines(Path.of(words[5]));
    var job = new Bench(contender, words[0], numbers[0], numbers[2], numbers[3], names);
    System.out.println("started");
    long end = System.nanoTime() + numbers[1] * 1_000_000L;
    var running = IntStream.range(0, job.callers).mapToObj(it -> job.start(it, end)).toList();
    running.forEach(CompletableFuture::join);
    System.out.println("finished");
    System.out.println(running.stream().flatMap(it -> it.join().stream()).toList());
  }

  private CompletableFuture<List<Long>> start(int caller, long end) {
    var result = new CompletableFuture<List<Long>>();
    if (feature.equals("futures")) {
      chain(caller, end, new ArrayList<>(), result);
    } else {
      result.completeAsync(() -> loop(caller, end), THREADS);
    }
    return result;
  }

  private String name(int caller, List<Long> times) {
    return names.get((caller + times.size() * callers) % names.size());
  }

  private List<Long> loop(int caller, long end) {
    var times = new ArrayList<Long>();
    var cycles = new HashMap<String, Contender.Cycle>();
    try {
      while (System.nanoTime() < end) {
        rest(pause);
        long began = System.nanoTime();
        var cycle = cycles.computeIfAbsent(name(caller, times), it -> contender.cycle(feature, it));
        try (AutoCloseable held = cycle.begin()) {
          rest(held == null ? 0 : hold);
        }
        times.add(System.nanoTime() - began);
      }
    } catch (Exception error) {
      throw new IllegalStateException(error);
    }
    return times;
  }

  private void chain(int caller, long end, List<Long> times, CompletableFuture<List<Long>> result) {
    while (System.nanoTime() < end) {
      long began = System.nanoTime();
      var cycle = contender.future(name(caller, times), caller).toCompletableFuture();
      var timed = cycle.thenRun(() -> times.add(System.nanoTime() - began));
      // A cycle that is already over is followed in this loop, so that the stack does not grow.
      if (!timed.isDone() || timed.isCompletedExceptionally()) {
        var next = timed.thenRun(() -> chain(caller, end, times, result));
        next.exceptionally(error -> fail(result, error));
        return;
      }
    }
    result.complete(times);
  }

  private static Void fail(CompletableFuture<?> result, Throwable error) {
    result.completeExceptionally(error);
    return null;
  }

  private static void rest(long millis) throws InterruptedException {
    if (millis > 0) {
      Thread.sleep(millis);
    }
  }
}
