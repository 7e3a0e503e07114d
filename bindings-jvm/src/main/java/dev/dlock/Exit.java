package dev.dlock;

import java.util.Map;

/** Decides, as the JVM shuts down, whether leases are released or left to lapse. */
final class Exit {
  private static volatile boolean virtualThreads;

  private Exit() {}

  static void watch() {
    try {
      Runtime.getRuntime()
          .addShutdownHook(new OwnThread("dlock-exit", () -> Native.closeAtExit(threadsRemain())));
    } catch (IllegalStateException shuttingDown) {
      Native.closeAtExit(true);
    }
  }

  /** Virtual threads cannot be listed, so once one has called, one may still be running. */
  static void noteVirtualThread() {
    if (!virtualThreads) {
      virtualThreads = true;
    }
  }

  private static boolean threadsRemain() {
    Map<Thread, StackTraceElement[]> threads = Thread.getAllStackTraces();
    // The launcher's thread runs the hooks once all others but daemons have ended. Any that is not
    // a daemon is then a hook, which ends before the leases are released.
    boolean returned = false;
    for (var entry : threads.entrySet()) {
      returned |= entry.getKey().getName().equals("DestroyJavaVM") && isExiting(entry.getValue());
    }
    for (var entry : threads.entrySet()) {
      Thread thread = entry.getKey();
      // The JDK's helper threads show that virtual ones exist, even if none has called dlock.
      if (thread.getName().startsWith("VirtualThread-")) {
        return true;
      }
      if (isUsers(thread) && !isExiting(entry.getValue()) && (thread.isDaemon() || !returned)) {
        return true;
      }
    }
    return virtualThreads || Workers.areBusy();
  }

  private static boolean isUsers(Thread thread) {
    ThreadGroup group = thread.getThreadGroup();
    boolean ended = group == null;
    return !ended
        && !(thread instanceof OwnThread)
        && group.getParent() != null
        && !group.getName().equals("InnocuousThreadGroup")
        && !thread.getName().equals("DestroyJavaVM")
        && !thread.getClass().getName().startsWith("java.util.logging.");
  }

  /** Whether the thread is inside {@code System.exit} or its like, and so will never return. */
  private static boolean isExiting(StackTraceElement[] stack) {
    for (StackTraceElement frame : stack) {
      if (frame.getClassName().equals("java.lang.Shutdown")) {
        return true;
      }
    }
    return false;
  }
}
