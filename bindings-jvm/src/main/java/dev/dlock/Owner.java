package dev.dlock;

/** Who holds a lease. An owner that asks again for a name that it holds gets the same token. */
public final class Owner {
  /** Boxed numbers, so that a pool thread does not keep this class loader alive. */
  private static final ThreadLocal<Long> OF_THREAD = ThreadLocal.withInitial(Native::ownerNew);

  final long id;

  Owner(long id) {
    this.id = id;
  }

  /** {@return an owner that holds nothing yet} */
  public static Owner create() {
    Library.load();
    return new Owner(Native.ownerNew());
  }

  static Long ofThisThread() {
    return OF_THREAD.get();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Owner owner && owner.id == id;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(id);
  }
}
