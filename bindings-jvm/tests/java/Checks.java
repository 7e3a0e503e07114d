import dev.dlock.AcquireOptions;
import dev.dlock.Client;
import dev.dlock.ClientOptions;
import dev.dlock.DlockException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/**
 * {@code Checks CLASS METHOD} runs one public method of a subclass. With {@code -Dvirtual=true}, it
 * and the threads that it starts are virtual.
 */
abstract class Checks {
  static final Duration PATIENCE = Duration.ofSeconds(10);
  static final AcquireOptions BRIEF = new AcquireOptions().maxHold(Duration.ofMillis(50));

  /** The {@code ttl} is so long that nothing passes a check by lapsing. */
  final Client client = Client.connect(null, new ClientOptions().ttl(Duration.ofMinutes(5)));

  final Client rival = Client.connect();

  interface Step {
    void run() throws Exception;
  }

  record Running<T>(Thread thread, Future<T> result) {}

  public static void main(String[] arguments) throws Exception {
    Class<?> type = Class.forName(arguments[0]);
    var check = type.getMethod(arguments[1]);
    start(() -> check.invoke(type.getDeclaredConstructor().newInstance())).result().get();
  }

  static <T> Running<T> start(Callable<T> work) {
    var result = new FutureTask<>(work);
    var threads = Boolean.getBoolean("virtual") ? Thread.ofVirtual() : Thread.ofPlatform().daemon();
    return new Running<>(threads.start(result), result);
  }

  /** Starts {@code work}, and checks that it is still waiting a while later. */
  static <T> Running<T> waiting(Callable<T> work) throws Exception {
    Running<T> running = start(work);
    Thread.sleep(200);
    expect(!running.result().isDone());
    return running;
  }

  static <T> T elsewhere(Callable<T> work) throws Exception {
    return result(start(work).result());
  }

  /** Like {@code get}, but throws the cause itself. */
  static <T> T result(Future<T> future) throws Exception {
    try {
      return future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    } catch (ExecutionException error) {
      throw error.getCause() instanceof Exception cause ? cause : error;
    }
  }

  static void expect(boolean condition) {
    equal(true, condition);
  }

  static void equal(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + ", not " + actual);
    }
  }

  static <E extends Exception> E fails(Class<E> type, String text, Step step) {
    try {
      step.run();
    } catch (Exception error) {
      if (type.isInstance(error) && String.valueOf(error.getMessage()).contains(text)) {
        return type.cast(error);
      }
      throw new AssertionError("expected " + type + " with \"" + text + "\"", error);
    }
    throw new AssertionError("expected " + type);
  }

  static void invalid(String text, Step step) {
    fails(DlockException.InvalidArgument.class, text, step);
  }

  static void until(Callable<Boolean> condition) throws Exception {
    for (long end = System.nanoTime() + PATIENCE.toNanos(); !condition.call(); Thread.sleep(5)) {
      expect(System.nanoTime() < end);
    }
  }

  /** Blocks for good, as careless user code might. */
  static void hang() {
    new CompletableFuture<Void>().join();
  }

  void expectBusy(String name) {
    expect(rival.tryAcquire(name).isEmpty());
  }

  void expectFree(String name) throws InterruptedException {
    rival.acquire(name, PATIENCE).release();
  }
}
