package dev.dlock;

/** A daemon thread of dlock's, which inherits nothing from the caller that happened to start it. */
final class OwnThread extends Thread {
  OwnThread(String name, Runnable task) {
    super(null, task, name, 0, false);
    setDaemon(true);
    setPriority(NORM_PRIORITY);
    setContextClassLoader(OwnThread.class.getClassLoader());
  }
}
