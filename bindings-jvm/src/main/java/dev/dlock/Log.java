package dev.dlock;

import java.lang.System.Logger.Level;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.logging.ConsoleHandler;
import java.util.logging.Handler;
import java.util.logging.Logger;

/** Passes messages to {@link System.Logger}, in order, on a thread that nothing else waits for. */
final class Log {
  private static final String NAME = "dev.dlock";

  /** Behind a logger that is stuck, messages beyond this many are dropped. */
  private static final int BACKLOG = 10_000;

  private static final Executor THREAD =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          TimeUnit.MINUTES,
          new ArrayBlockingQueue<>(BACKLOG),
          task -> new OwnThread("dlock-logger", task),
          new ThreadPoolExecutor.DiscardPolicy());

  private Log() {}

  static void error(String text, Throwable cause) {
    write(Level.ERROR, text, cause);
  }

  static void write(Level level, String text, Throwable cause) {
    try {
      THREAD.execute(() -> deliver(level, text, cause));
    } catch (OutOfMemoryError noRoom) {
      // A message is not worth the calling thread.
    }
  }

  private static void deliver(Level level, String text, Throwable cause) {
    try {
      if (isConfigured()) {
        System.getLogger(NAME).log(level, text, cause);
      }
    } catch (Throwable broken) {
      // There is nowhere else to report that the logger failed.
    }
  }

  /** The JDK's own backends print to stderr unasked, and dlock has no output of its own. */
  private static boolean isConfigured() {
    String backend = System.LoggerFinder.getLoggerFinder().getClass().getModule().getName();
    if ("java.base".equals(backend)) {
      return System.getProperty("jdk.system.logger.level") != null;
    }
    return !"java.logging".equals(backend) || JavaLogging.isConfigured();
  }

  /** A class apart, because the module {@code java.logging} may be absent. */
  private static final class JavaLogging {
    static boolean isConfigured() {
      Logger logger = Logger.getLogger(NAME);
      for (; logger.getParent() != null; logger = logger.getParent()) {
        if (logger.getLevel() != null || logger.getHandlers().length > 0) {
          return true;
        }
      }
      Handler[] handlers = logger.getHandlers();
      return handlers.length != 1
          || handlers[0].getClass() != ConsoleHandler.class
          || logger.getLevel() != java.util.logging.Level.INFO
          || System.getProperty("java.util.logging.config.file") != null
          || System.getProperty("java.util.logging.config.class") != null;
    }
  }
}
