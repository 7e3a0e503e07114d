package dev.dlock;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs user code: loss callbacks, and whatever depends on a future.
 *
 * <p>Before a worker runs a task, it makes sure that another is on its way to the rest. So a task
 * that blocks holds up no other, and yet a batch of quick ones costs a wake-up or two, not one
 * each.
 */
final class Workers {
  private static final Queue<Runnable> TASKS = new ConcurrentLinkedQueue<>();
  private static final AtomicBoolean ON_ITS_WAY = new AtomicBoolean();
  private static final AtomicInteger AT_WORK = new AtomicInteger();
  private static final Executor THREADS =
      Executors.newCachedThreadPool(task -> new OwnThread("dlock-worker", task));

  private Workers() {}

  /** Queues {@code task}. Call {@link #start} after the last of a batch. */
  static void add(Runnable task) {
    TASKS.add(task);
  }

  static void start() {
    if (!recruit()) {
      work();
    }
  }

  static boolean areBusy() {
    return AT_WORK.get() > 0;
  }

  /** False if a worker is needed, and the process can have no more threads. */
  private static boolean recruit() {
    if (ON_ITS_WAY.get() || TASKS.isEmpty() || !ON_ITS_WAY.compareAndSet(false, true)) {
      return true;
    }
    try {
      THREADS.execute(() -> {
        ON_ITS_WAY.set(false);
        work();
      });
      return true;
    } catch (OutOfMemoryError noThread) {
      ON_ITS_WAY.set(false);
      return false;
    }
  }

  private static void work() {
    AT_WORK.incrementAndGet();
    try {
      for (Runnable task; (task = TASKS.poll()) != null; ) {
        recruit();
        try {
          task.run();
        } catch (Throwable error) {
          Log.error("a callback threw", error);
        }
        // An interrupt that one task left behind is not meant for the next.
        Thread.interrupted();
      }
    } finally {
      AT_WORK.decrementAndGet();
    }
  }
}
