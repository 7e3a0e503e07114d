package dev.dlock;

import java.util.concurrent.locks.ReadWriteLock;

/**
 * A fair {@link ReadWriteLock}. A writer downgrades by taking the read lock and then unlocking the
 * write lock: other readers then come in, and no writer before them. A reader that asks for the
 * write lock gets {@link DlockException.InvalidArgument} at once.
 */
public final class DistributedReadWriteLock implements ReadWriteLock {
  private final DistributedLock readLock;
  private final DistributedLock writeLock;

  DistributedReadWriteLock(Client client, String name, AcquireOptions options) {
    if (!Arguments.required("options", options).isExclusive()) {
      throw new DlockException.InvalidArgument("a read-write lock takes neither shared nor limit");
    }
    readLock = new DistributedLock(client, name, options.shared());
    writeLock = new DistributedLock(client, name, options);
  }

  @Override
  public DistributedLock readLock() {
    return readLock;
  }

  @Override
  public DistributedLock writeLock() {
    return writeLock;
  }
}
