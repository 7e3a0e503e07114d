package dev.dlock;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** The one thread that fetches outcomes and log messages, in batches. It runs no user code. */
final class Dispatcher {
  private static final Map<Long, Consumer<Native.Outcome>> RECEIVERS = new ConcurrentHashMap<>();

  private Dispatcher() {}

  static void start() {
    new OwnThread("dlock-dispatcher", Dispatcher::run).start();
  }

  /** Starts {@code call}. {@code receiver} must not block, and leaves user code to the workers. */
  static void submit(long call, Consumer<Native.Outcome> receiver) {
    RECEIVERS.put(call, receiver);
    Native.callSubmit(call);
  }

  /** Withdraws {@code call}. False if its receiver has, or is about to get, the outcome. */
  static boolean cancel(long call) {
    boolean withdrawn = Native.callCancel(call);
    if (withdrawn) {
      RECEIVERS.remove(call);
    }
    return withdrawn;
  }

  private static void run() {
    while (true) {
      try {
        dispatch(Native.nextNews());
      } catch (RuntimeException | VirtualMachineError error) {
        // Every later future depends on this thread, so it outlives even a full heap.
        Log.error("a batch of outcomes was not delivered", error);
      }
    }
  }

  private static void dispatch(Native.News news) {
    for (Native.Outcome outcome : news.outcomes()) {
      RECEIVERS.remove(outcome.call()).accept(outcome);
    }
    Workers.start();
    for (Native.Message message : news.messages()) {
      Log.write(System.Logger.Level.valueOf(message.level()), message.text(), null);
    }
  }
}
